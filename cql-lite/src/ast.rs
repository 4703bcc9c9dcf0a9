//! A statement as it was written. Nothing here has been checked against a schema.

mod definition;
mod select;
mod term;
mod write;

use quoit_model::Chore;

use crate::Describe;
pub(crate) use definition::{
    Alteration, CreateIndex, CreateTable, Declaration, Definition, Edit, Options, PrimaryKey,
    Properties,
};
pub(crate) use select::{Comparison, Relation, Select, Test};
pub(crate) use term::{Constant, Expr, Form, STAMP_FUNCTIONS, TypeName};
pub(crate) use write::{
    Batch, ColumnCondition, Condition, ConditionTest, Operation, Subscript, Using, Verb, Write,
};

#[derive(Clone, Debug)]
pub struct Statement {
    pub(crate) body: Body,
    /// The name of each marker that has one, in the order of the text.
    pub(crate) markers: Vec<Option<String>>,
    pub length: Length,
}

/// How much text there is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Length {
    pub bytes: usize,
    /// Words and symbols.
    pub tokens: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Select(Select),
    Inspect(Select),
    Write(Write),
    Batch(Batch),
    Use(String),
    Define(Definition),
    Describe(Describe),
    Access(crate::Access),
    Backup(crate::Backup),
    Ring(crate::RingOrder),
    Maintain { chore: Chore, keyspace: Option<String>, table: Option<String> },
}
