//! Expressions and types, as they were written.

use std::fmt;

use quoit_model::value::{Type, quote_name};

use crate::QualifiedName;
use crate::plan::Operator;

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
}

fn joined<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    items.iter().map(show).collect::<Vec<_>>().join(", ")
}

/// The name that Cassandra gives a selector's column.
impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let all = |items| joined(items, Self::to_string);
        match self {
            Self::Constant(constant) => write!(f, "{constant}"),
            Self::Column(name) => f.write_str(name),
            Self::Null => f.write_str("NULL"),
            Self::Marker(_) => f.write_str("?"),
            Self::CountRows => f.write_str("count"),
            Self::Typed(kind, value) => write!(f, "({kind}){value}"),
            Self::Cast(value, kind) => write!(f, "cast({value} as {kind})"),
            Self::Call { function, arguments } => {
                let is_syntax = matches!(&function[..], "writetime" | "maxwritetime" | "ttl");
                let keyspace = if is_syntax { "" } else { "system." };
                write!(f, "{keyspace}{function}({})", all(arguments))
            }
            Self::List(items) => write!(f, "[{}]", all(items)),
            Self::Set(items) => write!(f, "{{{}}}", all(items)),
            Self::Tuple(items) => write!(f, "({})", all(items)),
            Self::Map(pairs) => {
                write!(f, "{{{}}}", joined(pairs, |(key, value)| format!("{key}: {value}")))
            }
            Self::Arithmetic(first, rest) => {
                write!(f, "{first}")?;
                rest.iter().try_for_each(|(operator, operand)| write!(f, " {operator} {operand}"))
            }
            Self::Negate(value) => write!(f, "-{value}"),
            Self::Element(value, key) => write!(f, "{value}[{key}]"),
            Self::Slice(value, bounds) => {
                let [from, to] =
                    bounds.each_ref().map(|it| it.as_ref().map_or(String::new(), Box::to_string));
                write!(f, "{value}[{from}..{to}]")
            }
            Self::Field(value, name) => write!(f, "{value}.{name}"),
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.form {
            Form::String => write!(f, "'{}'", self.text.replace('\'', "''")),
            _ => f.write_str(&self.text),
        }
    }
}

impl fmt::Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(kind) => write!(f, "{kind}"),
            Self::List(element) => write!(f, "list<{element}>"),
            Self::Set(element) => write!(f, "set<{element}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Tuple(fields) => write!(f, "tuple<{}>", joined(fields, Self::to_string)),
            Self::Vector(element, dimension) => write!(f, "vector<{element}, {dimension}>"),
            Self::User(name) => f.write_str(&quote_name(&name.name)),
            Self::Frozen(kind) => write!(f, "frozen<{kind}>"),
        }
    }
}
