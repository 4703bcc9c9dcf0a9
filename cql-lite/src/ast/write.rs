//! INSERT, UPDATE, DELETE and BATCH.

use super::{Expr, Relation};
use crate::QualifiedName;
use crate::plan::{BatchKind, Comparator};

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub table: QualifiedName,
    pub verb: Verb,
    pub using: Using,
    pub condition: Option<Condition>,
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
    /// `c[key] = value` or `c.name = value`. Without a value, it is deleted.
    Part(Subscript, Option<Expr>),
}

#[derive(Clone, Debug)]
pub(crate) enum Subscript {
    /// `[key]`
    Element(Expr),
    /// `.name`
    Field(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Condition {
    NotExists,
    Exists,
    Columns(Vec<ColumnCondition>),
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnCondition {
    pub column: String,
    pub part: Option<Subscript>,
    pub test: ConditionTest,
}

#[derive(Clone, Debug)]
pub(crate) enum ConditionTest {
    Compare(Comparator, Expr),
    In(Vec<Expr>),
    /// `IN ?`
    InList(Expr),
    Contains(Expr),
    ContainsKey(Expr),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Using {
    pub timestamp: Option<Expr>,
    pub ttl: Option<Expr>,
    pub context: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Batch {
    pub kind: BatchKind,
    pub using: Using,
    pub writes: Vec<Write>,
}
