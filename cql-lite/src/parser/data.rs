//! SELECT, INSERT, UPDATE and DELETE, from their second word on.

use std::collections::BTreeSet;

use quoit_model::schema::Order;

use super::Parser;
use super::expression::PARTS;
use crate::ast::{Expr, Select, Using, Verb, Write};
use crate::error::{Result, invalid, unsupported};

const CONDITIONS: &[(&str, &str)] = &[("IF", "conditional writes (IF)")];

impl Parser<'_> {
    pub(super) fn select(&mut self) -> Result<Select> {
        if self.eat_modifier("JSON") {
            return unsupported("SELECT JSON");
        }
        let distinct = self.eat_modifier("DISTINCT");
        let selectors =
            if self.eat("*") { Vec::new() } else { self.separated(",", Self::aliased_selector)? };
        self.expect("FROM")?;
        let table = self.qualified_name()?;
        let relations = if self.eat("WHERE") { self.relations()? } else { Vec::new() };
        self.refuse(&[("GROUP", "GROUP BY")])?;
        let is_ordered = self.eat_phrase(&["ORDER", "BY"])?;
        let order_by = if is_ordered { self.separated(",", Self::ordering)? } else { Vec::new() };
        self.refuse(&[("PER", "PER PARTITION LIMIT"), ("ANN", "vector search")])?;
        let limit = self.eat("LIMIT").then(|| self.integer_or_marker()).transpose()?;
        let allow_filtering = self.eat_phrase(&["ALLOW", "FILTERING"])?;
        Ok(Select { distinct, selectors, table, relations, order_by, limit, allow_filtering })
    }

    /// Takes a word that follows SELECT, unless it is the name of a column there.
    fn eat_modifier(&mut self, word: &str) -> bool {
        !["FROM", ",", "AS"].iter().any(|next| self.sees(1, next)) && self.eat_synonym(word)
    }

    fn aliased_selector(&mut self) -> Result<(Expr, Option<String>)> {
        Ok((self.selector()?, self.eat("AS").then(|| self.name()).transpose()?))
    }

    pub(super) fn ordering(&mut self) -> Result<(String, Order)> {
        let name = self.name()?;
        let is_descending = !self.eat("ASC") && self.eat("DESC");
        Ok((name, if is_descending { Order::Descending } else { Order::Ascending }))
    }

    pub(super) fn insert(&mut self) -> Result<Write> {
        self.expect("INTO")?;
        let table = self.qualified_name()?;
        self.refuse(&[("JSON", "INSERT JSON")])?;
        let columns = self.parenthesized(Self::name)?;
        self.expect("VALUES")?;
        let values = self.parenthesized(Self::value)?;
        if columns.len() != values.len() {
            invalid!("INSERT names {} columns and gives {} values", columns.len(), values.len());
        }
        self.refuse(CONDITIONS)?;
        let assignments = columns.into_iter().zip(values).collect();
        let verb = Verb::Insert;
        Ok(Write { verb, table, assignments, relations: Vec::new(), using: self.using(verb)? })
    }

    pub(super) fn update(&mut self) -> Result<Write> {
        let (verb, table) = (Verb::Update, self.qualified_name()?);
        let using = self.using(verb)?;
        self.expect("SET")?;
        let mut assigned = BTreeSet::new();
        let assignments = self.separated(",", |parser| {
            let is_new =
                |name: &String| (!assigned.insert(name.clone())).then_some("a column not yet set");
            let column = parser.checked(Self::whole_column, is_new)?;
            parser.expect("=")?;
            Ok((column, parser.value()?))
        })?;
        self.restricted(Write { verb, table, assignments, relations: Vec::new(), using })
    }

    pub(super) fn delete(&mut self) -> Result<Write> {
        let mut columns = Vec::new();
        if !self.eat("FROM") {
            columns = self.separated(",", Self::whole_column)?;
            self.expect("FROM")?;
        }
        columns.sort_unstable();
        columns.dedup();
        let assignments = columns.into_iter().map(|column| (column, Expr::Null)).collect();
        let (verb, table) = (Verb::Delete, self.qualified_name()?);
        let using = self.using(verb)?;
        self.restricted(Write { verb, table, assignments, relations: Vec::new(), using })
    }

    fn whole_column(&mut self) -> Result<String> {
        let name = self.name()?;
        self.refuse(PARTS)?;
        self.refuse(&[
            ("+=", "counters or collections (+=)"),
            ("-=", "counters or collections (-=)"),
        ])?;
        Ok(name)
    }

    fn restricted(&mut self, write: Write) -> Result<Write> {
        self.expect("WHERE")?;
        let relations = self.relations()?;
        self.refuse(CONDITIONS)?;
        Ok(Write { relations, ..write })
    }

    fn using(&mut self, verb: Verb) -> Result<Using> {
        let mut using = Using::default();
        if self.eat("USING") {
            self.separated("AND", |parser| {
                parser.refuse(&[("CONTEXT", "causal tables (USING CONTEXT)")])?;
                let option = if verb != Verb::Delete && parser.eat("TTL") {
                    &mut using.ttl
                } else {
                    parser.expect("TIMESTAMP")?;
                    &mut using.timestamp
                };
                match option.replace(parser.integer_or_marker()?) {
                    Some(Expr::Marker(_)) => invalid!("USING gives one option twice"),
                    _ => Ok(()),
                }
            })?;
        }
        Ok(using)
    }
}
