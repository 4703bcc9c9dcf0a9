//! INSERT, UPDATE, DELETE and BATCH.

use std::collections::{BTreeMap, BTreeSet};

use super::Parser;
use crate::ast::{
    Batch, Condition, Expr, Form, Operation, Relation, Subscript, Using, Verb, Write,
};
use crate::error::{Result, invalid};
use crate::lexer::{Kind, unquote};
use crate::plan::BatchKind;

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
        self.refuse(&[("TRANSACTION", "transactions")])?;
        let kinds = [("UNLOGGED", BatchKind::Unlogged), ("COUNTER", BatchKind::Counter)];
        let named = kinds.into_iter().find(|(word, _)| self.eat(word));
        let kind = named.map_or(BatchKind::Logged, |(_, kind)| kind);
        self.expect("BATCH")?;
        let (using, mut writes) = (self.using(true)?, Vec::new());
        while let Some(write) = self.optional_write()? {
            writes.push(write);
            self.eat_synonym(";");
        }
        self.expect("APPLY")?;
        self.expect("BATCH").map(|()| Batch { kind, using, writes })
    }

    fn insert(&mut self) -> Result<Write> {
        self.expect("INTO")?;
        let table = self.qualified_name()?;
        let verb = if self.eat("JSON") { self.json()? } else { self.columns_and_values()? };
        let condition = self.eat_phrase(&["IF", "NOT", "EXISTS"])?.then_some(Condition::NotExists);
        Ok(Write { table, verb, condition, using: self.using(true)? })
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
        let verb = Verb::Change(operations, self.restrictions()?);
        Ok(Write { table, verb, using, condition: self.optional_condition()? })
    }

    fn assignment(&mut self) -> Result<(String, Operation)> {
        let column = self.name()?;
        let operation = if let Some(part) = self.optional_subscript()? {
            self.expect("=")?;
            Operation::Part(part, Some(self.value()?))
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

    fn delete(&mut self) -> Result<Write> {
        let mut operations = Vec::new();
        if !self.eat("FROM") {
            operations = self.separated(",", |parser| {
                let (column, part) = (parser.name()?, parser.optional_subscript()?);
                Ok((column, part.map_or(Operation::Delete, |part| Operation::Part(part, None))))
            })?;
            self.expect("FROM")?;
        }
        let (table, using) = (self.qualified_name()?, self.using(false)?);
        let verb = match self.restrictions()? {
            relations if operations.is_empty() => Verb::Delete(relations),
            relations => Verb::Change(operations, relations),
        };
        Ok(Write { table, verb, using, condition: self.optional_condition()? })
    }

    fn restrictions(&mut self) -> Result<Vec<Relation>> {
        self.expect("WHERE")?;
        self.relations()
    }

    fn using(&mut self, takes_ttl: bool) -> Result<Using> {
        let mut using = Using::default();
        if self.eat("USING") {
            self.separated("AND", |parser| {
                if parser.eat("CONTEXT") {
                    return match using.context.replace(parser.value()?) {
                        Some(_) => invalid!("USING gives two contexts"),
                        None => Ok(()),
                    };
                }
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
        let Operation::Part(Subscript::Field(field), _) = operation else { return None };
        (!self.fields.insert((column.into(), field.clone()))).then_some("a field not yet set")
    }
}
