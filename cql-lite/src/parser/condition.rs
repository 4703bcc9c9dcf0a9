//! The IF of an UPDATE or a DELETE.

use super::Parser;
use crate::ast::{ColumnCondition, Condition, ConditionTest, Subscript};
use crate::error::Result;
use crate::plan::Comparator;

const COMPARATORS: [(&str, Comparator); 6] = [
    ("=", Comparator::Equal),
    ("!=", Comparator::NotEqual),
    ("<", Comparator::Below),
    ("<=", Comparator::AtMost),
    (">", Comparator::Above),
    (">=", Comparator::AtLeast),
];

impl Parser<'_> {
    pub(super) fn optional_condition(&mut self) -> Result<Option<Condition>> {
        if !self.eat("IF") {
            return Ok(None);
        }
        // A column may be named `exists`.
        let symbols = COMPARATORS.iter().map(|(symbol, _)| symbol);
        let is_tested = symbols.chain(&["[", ".", "IN", "CONTAINS"]).any(|it| self.sees(1, it));
        if !is_tested && self.eat("EXISTS") {
            return Ok(Some(Condition::Exists));
        }
        if self.at("NOT") {
            return Err(self.expecting("EXISTS or a column (only INSERT takes IF NOT EXISTS)"));
        }
        self.separated("AND", Self::column_condition).map(|all| Some(Condition::Columns(all)))
    }

    fn column_condition(&mut self) -> Result<ColumnCondition> {
        let (column, part) = (self.name()?, self.optional_subscript()?);
        let test = if let Some((_, comparator)) = COMPARATORS.iter().find(|it| self.eat(it.0)) {
            ConditionTest::Compare(*comparator, self.value()?)
        } else if part.is_none() && self.eat("CONTAINS") {
            let test =
                if self.eat("KEY") { ConditionTest::ContainsKey } else { ConditionTest::Contains };
            test(self.value()?)
        } else {
            self.expect("IN")?;
            match self.optional_marker()? {
                Some(list) => ConditionTest::InList(list),
                None => ConditionTest::In(self.arguments(Self::value)?),
            }
        };
        Ok(ColumnCondition { column, part, test })
    }

    pub(super) fn optional_subscript(&mut self) -> Result<Option<Subscript>> {
        if self.eat_synonym("[") {
            let key = self.value()?;
            self.expect("]").map(|()| Some(Subscript::Element(key)))
        } else if self.eat_synonym(".") {
            Ok(Some(Subscript::Field(self.name()?)))
        } else {
            Ok(None)
        }
    }
}
