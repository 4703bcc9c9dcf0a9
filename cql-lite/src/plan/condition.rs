//! What the IF of a write asks.

use quoit_model::value::Type;

use super::{Choice, Term};

/// The write names one partition, and one row or none. With none, in a table that has clustering
/// columns, it is the static row that must exist or not, and only static columns are tested.
#[derive(Debug)]
pub enum Condition {
    NotExists,
    Exists,
    /// All must hold. They are in the order of the text, and a column may have several.
    Columns(Vec<ColumnCondition>),
}

#[derive(Debug)]
pub struct ColumnCondition {
    /// A static or a regular one.
    pub column: usize,
    pub part: Part,
    /// The type of that part.
    pub kind: Type,
    pub test: Test,
}

/// What is tested of a column, which may be frozen or not.
#[derive(Debug)]
pub enum Part {
    Whole,
    /// A map's value.
    AtKey(Term),
    /// A list's element.
    AtIndex(Term),
    Field(usize),
}

#[derive(Debug)]
pub enum Test {
    Compare(Comparator, Term),
    /// Never of [`Choice::Tuples`].
    In(Choice),
    /// An element of a list or a set, or a value of a map.
    Contains(Term),
    ContainsKey(Term),
}

/// How the stored value must stand to the given one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Below,
    AtMost,
    Above,
    AtLeast,
}
