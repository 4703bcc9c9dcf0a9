//! The relations of a WHERE clause.

use super::Parser;
use crate::ast::{Comparison, Expr, Relation, Test};
use crate::error::{Result, unsupported};

const COMPARISONS: [(&str, Comparison); 5] = [
    ("=", Comparison::Equal),
    ("<", Comparison::Below { inclusive: false }),
    ("<=", Comparison::Below { inclusive: true }),
    (">", Comparison::Above { inclusive: false }),
    (">=", Comparison::Above { inclusive: true }),
];

impl Parser<'_> {
    pub(super) fn relations(&mut self) -> Result<Vec<Relation>> {
        self.separated("AND", Self::relation)
    }

    fn relation(&mut self) -> Result<Relation> {
        if self.at("(") && (self.sees(2, ",") || self.sees(2, ")")) {
            let names = self.parenthesized(Self::name)?;
            Ok(Relation::Columns(names, self.test(Self::tuple_or_marker)?))
        } else if self.eat_synonym("(") {
            let inner = self.nested(Self::relation)?;
            self.expect(")").map(|()| inner)
        } else if self.at("EXPR") && self.sees(1, "(") {
            unsupported("custom index expressions (expr)")
        } else if self.eat_synonym("TOKEN") {
            Ok(Relation::Token(self.parenthesized(Self::name)?, self.comparison()?, self.value()?))
        } else {
            self.column_relation()
        }
    }

    fn column_relation(&mut self) -> Result<Relation> {
        let name = self.name()?;
        let null_test = if self.sees(1, "NOT") { "IS NOT NULL" } else { "IS NULL" };
        self.refuse(&[("LIKE", "LIKE"), ("IS", null_test)])?;
        if self.eat_synonym("[") {
            let key = self.value()?;
            self.expect("]")?;
            let comparison = self.comparison()?;
            Ok(Relation::Entry { map: name, key, comparison, value: self.value()? })
        } else if !self.eat("CONTAINS") {
            Ok(Relation::Column(name, self.test(Self::value)?))
        } else if self.eat("KEY") {
            Ok(Relation::ContainsKey(name, self.value()?))
        } else {
            Ok(Relation::Contains(name, self.value()?))
        }
    }

    fn test(&mut self, operand: fn(&mut Self) -> Result<Expr>) -> Result<Test> {
        if !self.eat("IN") {
            return Ok(Test::Compare(self.comparison()?, operand(self)?));
        }
        match self.optional_marker()? {
            Some(list) => Ok(Test::InList(list)),
            None => self.arguments(operand).map(Test::In),
        }
    }

    fn comparison(&mut self) -> Result<Comparison> {
        self.refuse(&[("!=", "the != operator")])?;
        let found = COMPARISONS.into_iter().find(|(symbol, _)| self.eat(symbol));
        found.map(|(_, comparison)| comparison).ok_or_else(|| self.unexpected())
    }

    fn tuple_or_marker(&mut self) -> Result<Expr> {
        match self.optional_marker()? {
            Some(marker) => Ok(marker),
            None => self.parenthesized(Self::value).map(Expr::Tuple),
        }
    }
}
