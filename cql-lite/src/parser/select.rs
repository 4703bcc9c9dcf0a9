//! SELECT, from its second word on.

use quoit_model::schema::Order;

use super::Parser;
use crate::ast::{Expr, Select};
use crate::error::Result;

impl Parser<'_> {
    pub(super) fn select(&mut self) -> Result<Select> {
        let (json, distinct) = (self.eat_modifier("JSON"), self.eat_modifier("DISTINCT"));
        let every_column = self.eat("*");
        Ok(Select {
            json,
            distinct,
            every_column,
            selectors: match every_column {
                true if self.at(",") && self.sees(1, "CONTEXT") && self.sees(2, "(") => {
                    self.advance();
                    vec![self.aliased_selector()?]
                }
                true => Vec::new(),
                false => self.separated(",", Self::aliased_selector)?,
            },
            table: self.expect("FROM").and_then(|()| self.qualified_name())?,
            relations: if self.eat("WHERE") { self.relations()? } else { Vec::new() },
            group_by: self.listed_after(&["GROUP", "BY"], Self::selector)?,
            order_by: self.listed_after(&["ORDER", "BY"], |parser| {
                let ordering = parser.ordering()?;
                parser.refuse(&[("ANN", "vector search")]).map(|()| ordering)
            })?,
            partition_limit: self.number_after(&["PER", "PARTITION", "LIMIT"])?,
            limit: self.number_after(&["LIMIT"])?,
            allow_filtering: self.eat_phrase(&["ALLOW", "FILTERING"])?,
        })
    }

    /// Takes a word that follows SELECT, unless it is the name of a column there.
    fn eat_modifier(&mut self, word: &str) -> bool {
        let is_factor = self.sees(1, "*") && !self.sees(2, "FROM") && !self.sees(2, ",");
        let follows_column = ["FROM", ",", "AS", ".", "+", "/", "%"];
        let is_column = is_factor || follows_column.iter().any(|next| self.sees(1, next));
        !is_column && self.eat_synonym(word)
    }

    fn aliased_selector(&mut self) -> Result<(Expr, Option<String>)> {
        Ok((self.selector()?, self.eat("AS").then(|| self.name()).transpose()?))
    }

    pub(super) fn ordering(&mut self) -> Result<(String, Order)> {
        let name = self.name()?;
        let is_descending = !self.eat("ASC") && self.eat("DESC");
        Ok((name, if is_descending { Order::Descending } else { Order::Ascending }))
    }

    fn listed_after<T>(
        &mut self,
        phrase: &[&'static str],
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.eat_phrase(phrase)? { self.separated(",", item) } else { Ok(Vec::new()) }
    }

    fn number_after(&mut self, phrase: &[&'static str]) -> Result<Option<Expr>> {
        self.eat_phrase(phrase)?.then(|| self.integer_or_marker()).transpose()
    }
}
