//! A statement as it was written. Nothing here has been checked against a schema.

use std::collections::BTreeMap;
use std::fmt;

use quoit_model::schema::{Hint, Order};
use quoit_model::value::Type;

use crate::{Describe, QualifiedName};
use quoit_model::Chore;

#[derive(Clone, Debug)]
pub struct Statement {
    pub(crate) body: Body,
    /// The name of each marker that has one, in the order of the text.
    pub(crate) markers: Vec<Option<String>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Select(Select),
    Write(Write),
    Use(String),
    CreateKeyspace(CreateKeyspace),
    CreateTable(CreateTable),
    DropKeyspace { name: String, if_exists: bool },
    DropTable { name: QualifiedName, if_exists: bool },
    Truncate(QualifiedName),
    Describe(Describe),
    Maintain { chore: Chore, keyspace: Option<String>, table: Option<String> },
}

#[derive(Clone, Debug)]
pub(crate) struct Select {
    pub distinct: bool,
    /// Each with its alias. None at all stands for `*`.
    pub selectors: Vec<(Expr, Option<String>)>,
    pub table: QualifiedName,
    pub relations: Vec<Relation>,
    pub order_by: Vec<(String, Order)>,
    pub limit: Option<Expr>,
    pub allow_filtering: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Write {
    pub verb: Verb,
    pub table: QualifiedName,
    /// A DELETE of columns assigns null to them.
    pub assignments: Vec<(String, Expr)>,
    pub relations: Vec<Relation>,
    pub using: Using,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Insert,
    Update,
    Delete,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Using {
    pub timestamp: Option<Expr>,
    pub ttl: Option<Expr>,
}

#[derive(Clone, Debug)]
pub(crate) struct Relation {
    pub subject: Subject,
    pub test: Test,
}

#[derive(Clone, Debug)]
pub(crate) enum Subject {
    Column(String),
    Token(Vec<String>),
}

#[derive(Clone, Debug)]
pub(crate) enum Test {
    Equal(Expr),
    Above {
        value: Expr,
        inclusive: bool,
    },
    Below {
        value: Expr,
        inclusive: bool,
    },
    In(Vec<Expr>),
    /// `IN ?`
    InList(Expr),
}

/// A value or a selector. Only a selector may name columns.
#[derive(Clone, Debug)]
pub(crate) enum Expr {
    Constant(Constant),
    Null,
    Marker(usize),
    Column(String),
    Call {
        function: String,
        arguments: Vec<Expr>,
    },
    CountRows,
    /// `(type) value`
    Typed(Type, Box<Expr>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    pub form: Form,
    /// Without quotes or escapes.
    pub text: String,
}

/// What a constant looks like, which limits the types that it can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    String,
    Integer,
    Float,
    Boolean,
    Uuid,
    Hex,
    Duration,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateKeyspace {
    pub name: String,
    pub if_not_exists: bool,
    pub options: Options,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateTable {
    pub name: QualifiedName,
    pub if_not_exists: bool,
    pub columns: Vec<ColumnDefinition>,
    /// Every one that was declared.
    pub primary_keys: Vec<PrimaryKey>,
    pub clustering_order: Vec<(String, Order)>,
    pub options: Options,
}

#[derive(Clone, Debug)]
pub(crate) struct ColumnDefinition {
    pub name: String,
    pub kind: Type,
    pub is_static: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct PrimaryKey {
    pub partition: Vec<String>,
    pub clustering: Vec<String>,
}

pub(crate) type Options = BTreeMap<String, Hint>;

/// The name that Cassandra gives a selector's column.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Constant(Constant { form: Form::String, text }) => {
                write!(f, "'{}'", text.replace('\'', "''"))
            }
            Self::Constant(Constant { text, .. }) | Self::Column(text) => f.write_str(text),
            Self::Null => f.write_str("NULL"),
            Self::Marker(_) => f.write_str("?"),
            Self::CountRows => f.write_str("count"),
            Self::Typed(kind, value) => write!(f, "({kind}){value}"),
            Self::Call { function, arguments } => {
                let keyspace =
                    if matches!(&function[..], "writetime" | "ttl") { "" } else { "system." };
                let arguments: Vec<_> = arguments.iter().map(Self::to_string).collect();
                write!(f, "{keyspace}{function}({})", arguments.join(", "))
            }
        }
    }
}
