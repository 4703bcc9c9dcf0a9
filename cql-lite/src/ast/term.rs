//! Expressions and types, as they were written.

use std::fmt;

use quoit_model::schema::{Order, Role, Table};
use quoit_model::value::{Type, quote_name};

use crate::QualifiedName;
use crate::plan::Operator;

/// These are part of the grammar, and belong to no keyspace.
pub(crate) const STAMP_FUNCTIONS: [&str; 3] = ["writetime", "maxwritetime", "ttl"];

/// Cassandra lacks these, so they belong to no keyspace either.
const OWN_FUNCTIONS: [&str; 4] = ["siblings", "context", "versions", "page"];

/// A value or a selector. Only a selector may name columns, or take parts of a value.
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
    Typed(TypeName, Box<Expr>),
    Cast(Box<Expr>, Type),
    /// `[a, b]`, which is a list or a vector.
    List(Vec<Expr>),
    /// `{a, b}`. With nothing in it, it is also a map.
    Set(Vec<Expr>),
    /// `{a: b}`. Keys that are columns also stand for the fields of a user type.
    Map(Vec<(Expr, Expr)>),
    /// `(a, b)`. With one item it is a tuple only where one is expected.
    Tuple(Vec<Expr>),
    /// Operations of one precedence, from left to right.
    Arithmetic(Box<Expr>, Vec<(Operator, Expr)>),
    Negate(Box<Expr>),
    /// `a[key]`
    Element(Box<Expr>, Box<Expr>),
    /// `a[from..to]`
    Slice(Box<Expr>, [Option<Box<Expr>>; 2]),
    /// `a.name`
    Field(Box<Expr>, String),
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
pub(crate) enum TypeName {
    Scalar(Type),
    List(Box<TypeName>),
    Set(Box<TypeName>),
    Map(Box<TypeName>, Box<TypeName>),
    Tuple(Vec<TypeName>),
    Vector(Box<TypeName>, usize),
    User(QualifiedName),
    Frozen(Box<TypeName>),
    Family(Box<TypeName>),
}

fn joined<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(", ")
}

impl Expr {
    /// With the table, it is the name that Cassandra gives a selector's column.
    pub fn spelled(&self, table: Option<&Table>) -> String {
        let one = |expr: &Self| expr.spelled(table);
        let all = |items| joined(items, one);
        match self {
            Self::Constant(constant) => constant.to_string(),
            Self::Column(name) => name.clone(),
            Self::Null => "NULL".into(),
            Self::Marker(_) => "?".into(),
            Self::CountRows => "count".into(),
            Self::Typed(kind, value) => format!("({}){}", kind.spelled(table), one(value)),
            Self::Cast(value, kind) if value.is_column_of(kind, table) => one(value),
            Self::Cast(value, kind) => format!("cast({} as {kind})", one(value)),
            Self::Call { function, arguments } => {
                let is_bare = STAMP_FUNCTIONS.iter().chain(&OWN_FUNCTIONS).any(|it| it == function);
                let keyspace = if is_bare { "" } else { "system." };
                format!("{keyspace}{function}({})", all(arguments))
            }
            Self::List(items) => format!("[{}]", all(items)),
            Self::Set(items) => format!("{{{}}}", all(items)),
            Self::Tuple(items) => format!("({})", all(items)),
            Self::Map(pairs) => {
                let pair = |(key, value): &_| format!("{}: {}", one(key), one(value));
                format!("{{{}}}", joined(pairs, pair))
            }
            Self::Arithmetic(first, rest) => {
                rest.iter().fold(one(first), |text, (operator, next)| {
                    text + " " + operator.symbol() + " " + &one(next)
                })
            }
            Self::Negate(value) => format!("-{}", one(value)),
            Self::Element(value, key) => format!("{}[{}]", one(value), one(key)),
            Self::Slice(value, bounds) => {
                let [from, to] =
                    bounds.each_ref().map(|it| it.as_deref().map(one).unwrap_or_default());
                format!("{}[{from}..{to}]", one(value))
            }
            Self::Field(value, name) => format!("{}.{name}", one(value)),
        }
    }

    fn is_column_of(&self, kind: &Type, table: Option<&Table>) -> bool {
        let (Self::Column(name), Some(table)) = (self, table) else { return false };
        // To Cassandra, descending order is part of a column's type.
        let column = table.column(name).filter(|it| it.role != Role::Clustering(Order::Descending));
        column.is_some_and(|column| column.kind == *kind)
    }
}

impl TypeName {
    fn spelled(&self, table: Option<&Table>) -> String {
        let one = |kind: &Self| kind.spelled(table);
        match self {
            Self::Scalar(kind) => kind.to_string(),
            Self::List(element) => format!("list<{}>", one(element)),
            Self::Set(element) => format!("set<{}>", one(element)),
            Self::Map(key, value) => format!("map<{}, {}>", one(key), one(value)),
            Self::Tuple(fields) => format!("tuple<{}>", joined(fields, one)),
            Self::Vector(element, dimension) => format!("vector<{}, {dimension}>", one(element)),
            Self::User(QualifiedName { name, .. }) => match table {
                Some(table) => format!("{}.{}", table.keyspace, quote_name(name)),
                None => quote_name(name).into(),
            },
            Self::Frozen(kind) => format!("frozen<{}>", one(kind)),
            Self::Family(kind) => format!("family<{}>", one(kind)),
        }
    }
}

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(None))
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.spelled(None))
    }
}

/// Cassandra does not double the quotes within a string here.
impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = if self.form == Form::String { "'" } else { "" };
        write!(f, "{quote}{}{quote}", self.text)
    }
}
