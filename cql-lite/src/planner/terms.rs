//! Gives expressions their types. A constant or a marker takes that of the place where it stands.

use std::sync::Arc;

use quoit_model::schema::Table;
use quoit_model::value::Type;

use crate::ast::{Expr, Form, Statement};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{ColumnSpec, Term};

/// Each marker is named after its column, so a short statement can repeat a long name.
const MAX_MARKER_NAME_BYTES: usize = 4 << 20;

/// The table of a statement, and the markers that have been met in it.
pub(super) struct Scope<'a> {
    pub table: &'a Arc<Table>,
    marker_names: &'a [Option<String>],
    markers: Vec<Option<ColumnSpec>>,
    marker_name_bytes: usize,
}

impl<'a> Scope<'a> {
    pub fn new(table: &'a Arc<Table>, statement: &'a Statement) -> Self {
        Self {
            table,
            marker_names: &statement.markers,
            markers: vec![None; statement.markers.len()],
            marker_name_bytes: 0,
        }
    }

    pub fn into_markers(self) -> Vec<ColumnSpec> {
        self.markers.into_iter().map(|marker| marker.expect("every marker is planned")).collect()
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        match self.table.columns.iter().position(|column| column.name == name) {
            Some(index) => Ok(index),
            None => invalid!(
                "table {}.{} has no column {}",
                self.table.keyspace,
                self.table.name,
                excerpt(name)
            ),
        }
    }

    /// Plans a value for the place with this name and type.
    pub fn term(&mut self, expr: &Expr, place: &str, kind: &Type) -> Result<Term> {
        let shown = || excerpt(&expr.to_string());
        match expr {
            Expr::Null => Ok(Term::Null),
            Expr::Marker(index) => {
                let name = self.marker_names[*index].as_deref().unwrap_or(place);
                self.marker_name_bytes += name.len();
                if self.marker_name_bytes > MAX_MARKER_NAME_BYTES {
                    invalid!(
                        "the markers' names may add up to {} MiB",
                        MAX_MARKER_NAME_BYTES >> 20
                    );
                }
                self.markers[*index] = Some(ColumnSpec { name: name.into(), kind: kind.clone() });
                Ok(Term::Marker(*index))
            }
            Expr::Constant(constant) if !can_spell(constant.form, kind) => {
                invalid!("{} cannot be a value for {place}, whose type is {kind}", shown())
            }
            Expr::Constant(constant) => match kind.parse(&constant.text) {
                Ok(value) => Ok(Term::Constant(value)),
                Err(cause) => invalid!("{} is no valid {kind} for {place}: {cause}", shown()),
            },
            _ => match self.typed_term(expr)? {
                (term, actual) if accepts(kind, &actual) => Ok(term),
                (_, actual) => {
                    invalid!("{} has the type {actual}, and {place} needs {kind}", shown())
                }
            },
        }
    }

    pub fn optional_term(
        &mut self,
        expr: &Option<Expr>,
        place: &str,
        kind: &Type,
    ) -> Result<Option<Term>> {
        expr.as_ref().map(|expr| self.term(expr, place, kind)).transpose()
    }

    /// Plans an expression that has a type of its own.
    pub fn typed_term(&mut self, expr: &Expr) -> Result<(Term, Type)> {
        match expr {
            Expr::Column(name) => {
                let index = self.column(name)?;
                Ok((Term::Column(index), self.table.columns[index].kind.clone()))
            }
            Expr::Typed(kind, inner) => {
                Ok((self.term(inner, &excerpt(&expr.to_string()), kind)?, kind.clone()))
            }
            Expr::Call { function, arguments } => self.call(function, arguments),
            Expr::CountRows => invalid!("count can only be a selector of its own"),
            Expr::Constant(_) | Expr::Null | Expr::Marker(_) => {
                invalid!(
                    "the type of {} is not known here: put one before it, as in (int)1",
                    excerpt(&expr.to_string())
                )
            }
        }
    }
}

pub(super) fn can_spell(form: Form, kind: &Type) -> bool {
    use Type::*;
    match form {
        Form::String => matches!(kind, Ascii | Text | Inet | Date | Time | Timestamp),
        Form::Integer => matches!(
            kind,
            TinyInt
                | SmallInt
                | Int
                | BigInt
                | VarInt
                | Float
                | Double
                | Decimal
                | Date
                | Time
                | Timestamp
        ),
        Form::Float => matches!(kind, Float | Double | Decimal),
        Form::Boolean => *kind == Boolean,
        Form::Uuid => matches!(kind, Uuid | TimeUuid),
        Form::Hex => *kind == Blob,
        Form::Duration => *kind == Duration,
    }
}

/// Whether the bytes of an `actual` can stand for a `wanted`.
pub(super) fn accepts(wanted: &Type, actual: &Type) -> bool {
    use Type::*;
    wanted == actual
        || matches!(
            (wanted, actual),
            (Blob, _)
                | (Text, Ascii)
                | (Uuid, TimeUuid)
                | (BigInt, Timestamp)
                | (Timestamp | Time, BigInt)
                | (Date, Int)
                | (VarInt, Int | BigInt | Timestamp)
        )
}
