//! INSERT, UPDATE, DELETE and BATCH.

use std::collections::{BTreeMap, BTreeSet};

use super::Parser;
use crate::ast::{Batch, Expr, Form, Operation, Relation, Using, Verb, Write};
use crate::error::{Result, invalid};
use crate::lexer::{Kind, unquote};

const CONDITIONS: &[(&str, &str)] = &[("IF", "conditional writes (IF)")];

impl Parser<'_> {
    pub(super) fn optional_write(&mut self) -> Result<Option<Write>> {
        if self.eat("INSERT") {
            self.insert().map(Some)
        } else if self.eat("UPDATE") {
            self.update().map(Some)
        } else if self.eat("DELETE") {
            self.delete().map(Some)
        } else {
            Ok(None)
        }
    }

    /// From the word after BEGIN.
    pub(super) fn batch(&mut self) -> Result<Batch> {
        self.refuse(&[("COUNTER", "counters (COUNTER BATCH)"), ("TRANSACTION", "transactions")])?;
        let is_logged = !self.eat("UNLOGGED");
        self.expect("BATCH")?;
        let (using, mut writes) = (self.using(true)?, Vec::new());
        while let Some(write) = self.optional_write()? {
            writes.push(write);
            self.eat_synonym(";");
        }
        self.expect("APPLY")?;
        self.expect("BATCH").map(|()| Batch { is_logged, using, writes })
    }

    fn insert(&mut self) -> Result<Write> {
        self.expect("INTO")?;
        let table = self.qualified_name()?;
        let verb = if self.eat("JSON") { self.json()? } else { self.columns_and_values()? };
        self.refuse(CONDITIONS)?;
        Ok(Write { table, verb, using: self.using(true)? })
    }

    fn columns_and_values(&mut self) -> Result<Verb> {
        let columns = self.parenthesized(Self::name)?;
        self.expect("VALUES")?;
        let values = self.parenthesized(Self::value)?;
        if columns.len() != values.len() {
            invalid!("INSERT names {} columns and gives {} values", columns.len(), values.len());
        }
        Ok(Verb::Insert(columns.into_iter().zip(values).collect()))
    }

    fn json(&mut self) -> Result<Verb> {
        let text = match self.peek(0) {
            (Kind::Constant(Form::String), _) => self.optional_constant().map(Expr::Constant),
            _ => self.optional_marker()?,
        };
        let text = text.ok_or_else(|| self.missing_value("a string or a marker"))?;
        let omitted_are_unset = self.eat("DEFAULT") && !self.eat("NULL");
        if omitted_are_unset {
            self.expect("UNSET")?;
        }
        Ok(Verb::InsertJson { text, omitted_are_unset })
    }

    fn update(&mut self) -> Result<Write> {
        let (table, using) = (self.qualified_name()?, self.using(true)?);
        self.expect("SET")?;
        let mut assigned = Assigned::default();
        let operations = self.separated(",", |parser| {
            parser.checked(Self::assignment, |(column, it)| assigned.conflict(column, it))
        })?;
        Ok(Write { table, verb: Verb::Change(operations, self.restrictions()?), using })
    }

    fn assignment(&mut self) -> Result<(String, Operation)> {
        let column = self.name()?;
        let operation = if let Some(mut part) = self.optional_part()? {
            self.expect("=")?;
            if let Operation::Element(_, value) | Operation::Field(_, value) = &mut part {
                *value = Some(self.value()?);
            }
            part
        } else if self.eat_synonym("+=") {
            Operation::Add(self.value()?)
        } else if self.eat_synonym("-=") {
            Operation::Subtract(self.value()?)
        } else {
            self.expect("=")?;
            self.right_side(&column)?
        };
        Ok((column, operation))
    }

    fn right_side(&mut self, column: &str) -> Result<Operation> {
        // In `c -1` the minus has been read as a part of the number.
        if self.peek(1).1.starts_with(['+', '-']) && self.eat_name(column) {
            let is_addition = !self.eat("-");
            self.eat_synonym("+");
            let value = self.value()?;
            return Ok(if is_addition {
                Operation::Add(value)
            } else {
                Operation::Subtract(value)
            });
        }
        let value = self.value()?;
        if !self.eat_synonym("+") {
            Ok(Operation::Set(value))
        } else if self.eat_name(column) {
            Ok(Operation::Prepend(value))
        } else {
            Err(self.missing("the column that is being set"))
        }
    }

    fn eat_name(&mut self, name: &str) -> bool {
        let is_next = match self.peek(0) {
            (Kind::Word, word) => word.to_ascii_lowercase() == name,
            (Kind::QuotedName, quoted) => unquote(quoted) == name,
            _ => false,
        };
        is_next && self.optional_name().is_some()
    }

    /// `[key]` or `.field`, as its deletion.
    fn optional_part(&mut self) -> Result<Option<Operation>> {
        if self.eat_synonym("[") {
            let key = self.value()?;
            self.expect("]").map(|()| Some(Operation::Element(key, None)))
        } else if self.eat_synonym(".") {
            Ok(Some(Operation::Field(self.name()?, None)))
        } else {
            Ok(None)
        }
    }

    fn delete(&mut self) -> Result<Write> {
        let mut operations = Vec::new();
        if !self.eat("FROM") {
            operations = self.separated(",", |parser| {
                Ok((parser.name()?, parser.optional_part()?.unwrap_or(Operation::Delete)))
            })?;
            self.expect("FROM")?;
        }
        let (table, using) = (self.qualified_name()?, self.using(false)?);
        let verb = match self.restrictions()? {
            relations if operations.is_empty() => Verb::Delete(relations),
            relations => Verb::Change(operations, relations),
        };
        Ok(Write { table, verb, using })
    }

    fn restrictions(&mut self) -> Result<Vec<Relation>> {
        self.expect("WHERE")?;
        let relations = self.relations()?;
        self.refuse(CONDITIONS).map(|()| relations)
    }

    fn using(&mut self, takes_ttl: bool) -> Result<Using> {
        let mut using = Using::default();
        if self.eat("USING") {
            self.separated("AND", |parser| {
                parser.refuse(&[("CONTEXT", "causal tables (USING CONTEXT)")])?;
                let option = if takes_ttl && parser.eat("TTL") {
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

/// What an UPDATE has set so far.
#[derive(Default)]
struct Assigned {
    /// Each with whether it was set as a whole.
    columns: BTreeMap<String, bool>,
    fields: BTreeSet<(String, String)>,
}

impl Assigned {
    /// Notes an operation, and says what should be there instead if it contradicts an earlier one.
    fn conflict(&mut self, column: &str, operation: &Operation) -> Option<&'static str> {
        let is_whole = matches!(operation, Operation::Set(_));
        if self.columns.insert(column.into(), is_whole).is_some_and(|was| was || is_whole) {
            return Some("a column not yet set");
        }
        let Operation::Field(field, _) = operation else { return None };
        (!self.fields.insert((column.into(), field.clone()))).then_some("a field not yet set")
    }
}
