//! SELECT, and the WHERE clause that UPDATE and DELETE share with it.

use quoit_model::schema::Order;

use super::Expr;
use crate::QualifiedName;

#[derive(Clone, Debug)]
pub(crate) struct Select {
    pub json: bool,
    pub distinct: bool,
    /// `*`, which only `context()` may follow.
    pub every_column: bool,
    /// Each with its alias.
    pub selectors: Vec<(Expr, Option<String>)>,
    pub table: QualifiedName,
    pub relations: Vec<Relation>,
    pub group_by: Vec<Expr>,
    pub order_by: Vec<(String, Order)>,
    pub partition_limit: Option<Expr>,
    pub limit: Option<Expr>,
    pub allow_filtering: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Relation {
    Column(String, Test),
    /// `(a, b)`. Each value of the test is a tuple or a marker.
    Columns(Vec<String>, Test),
    /// `token(a, b)`
    Token(Vec<String>, Comparison, Expr),
    Contains(String, Expr),
    ContainsKey(String, Expr),
    /// `map[key] = value`
    Entry {
        map: String,
        key: Expr,
        comparison: Comparison,
        value: Expr,
    },
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    Compare(Comparison, Expr),
    In(Vec<Expr>),
    /// `IN ?`
    InList(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    Above { inclusive: bool },
    Below { inclusive: bool },
}
