//! INSERT, UPDATE, DELETE and BATCH.

use super::{Expr, Relation};
use crate::QualifiedName;

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub table: QualifiedName,
    pub verb: Verb,
    pub using: Using,
}

#[derive(Clone, Debug)]
pub(crate) enum Verb {
    Insert(Vec<(String, Expr)>),
    InsertJson {
        text: Expr,
        omitted_are_unset: bool,
    },
    /// An UPDATE, or a DELETE of columns.
    Change(Vec<(String, Operation)>, Vec<Relation>),
    Delete(Vec<Relation>),
}

/// What is done to one column.
#[derive(Clone, Debug)]
pub(crate) enum Operation {
    Set(Expr),
    Delete,
    /// `c = c + value`, or `c += value`
    Add(Expr),
    /// `c = c - value`, or `c -= value`
    Subtract(Expr),
    /// `c = value + c`
    Prepend(Expr),
    /// `c[key] = value`. Without a value, it is deleted.
    Element(Expr, Option<Expr>),
    /// `c.name = value`. Without a value, it is deleted.
    Field(String, Option<Expr>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Using {
    pub timestamp: Option<Expr>,
    pub ttl: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub is_logged: bool,
    pub using: Using,
    pub writes: Vec<Write>,
}
