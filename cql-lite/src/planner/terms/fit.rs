//! Which expressions and types can stand for which.

use quoit_model::value::Type;

use crate::ast::{Constant, Expr, Form};

/// How well an argument suits a parameter, from the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    Loose,
    Exact,
}

impl Fit {
    pub fn of_type(wanted: &Type, actual: &Type) -> Self {
        Self::new(accepts(wanted, actual), wanted == actual)
    }

    /// For an expression with no type of its own. The parts of a literal are checked later.
    pub fn of_untyped(wanted: &Type, expr: &Expr) -> Self {
        use Type::{List, Map, Set, Tuple, User, Vector};
        match (expr, wanted) {
            (Expr::Constant(constant), _) => Self::new(
                can_spell(constant.form, wanted),
                natural_type(constant).as_ref() == Some(wanted),
            ),
            (Expr::Tuple(_), Tuple(_))
            | (Expr::List(_), List { .. } | Vector { .. })
            | (Expr::Set(_), Set { .. } | Map { .. })
            | (Expr::Map(_), Map { .. } | User { .. }) => Self::Loose,
            (Expr::Tuple(items), _) if items.len() == 1 => Self::of_untyped(wanted, &items[0]),
            (Expr::Tuple(_) | Expr::List(_) | Expr::Set(_) | Expr::Map(_), _) => Self::No,
            _ => Self::Loose,
        }
    }

    fn new(fits: bool, is_exact: bool) -> Self {
        match (fits, is_exact) {
            (false, _) => Self::No,
            (true, false) => Self::Loose,
            (true, true) => Self::Exact,
        }
    }
}

/// Whether the type of an expression can be told without looking at the place where it stands.
pub(super) fn has_own_type(expr: &Expr) -> bool {
    match expr {
        Expr::Constant(_) | Expr::Null | Expr::Marker(_) => false,
        Expr::List(items) | Expr::Set(items) => items.iter().any(has_own_type),
        Expr::Tuple(items) => items.iter().all(has_own_type),
        Expr::Map(pairs) => {
            pairs.iter().any(|(key, _)| has_own_type(key))
                && pairs.iter().any(|(_, value)| has_own_type(value))
        }
        Expr::Call { function, .. } => !matches!(&function[..], "from_json" | "fromjson"),
        _ => true,
    }
}

/// The type that a literal takes where any would do.
pub(super) fn likely_type(expr: &Expr) -> Option<Type> {
    match expr {
        Expr::Constant(constant) => natural_type(constant).or(match constant.form {
            Form::Uuid => Some(Type::Uuid),
            _ => Some(Type::Blob),
        }),
        Expr::List(items) => widest(items.iter()).map(Type::list),
        Expr::Set(items) => widest(items.iter()).map(Type::set),
        Expr::Map(pairs) => {
            let keys = widest(pairs.iter().map(|(key, _)| key))?;
            Some(Type::map(keys, widest(pairs.iter().map(|(_, value)| value))?))
        }
        Expr::Tuple(items) if items.len() == 1 => likely_type(&items[0]),
        Expr::Tuple(items) => items.iter().map(likely_type).collect::<Option<_>>().map(Type::Tuple),
        _ => None,
    }
}

fn widest<'e>(items: impl Iterator<Item = &'e Expr>) -> Option<Type> {
    use Type::{Ascii, BigInt, Decimal, Double, Int, Text, VarInt};
    let rank = |kind: &Type| {
        [Int, BigInt, VarInt, Double, Decimal, Ascii, Text].iter().position(|it| it == kind)
    };
    items.filter_map(likely_type).max_by_key(rank).map(|kind| kind.freeze())
}

/// The type that a constant fits exactly.
fn natural_type(Constant { form, text }: &Constant) -> Option<Type> {
    Some(match form {
        Form::String if text.is_ascii() => Type::Ascii,
        Form::String => Type::Text,
        Form::Integer if text.parse::<i32>().is_ok() => Type::Int,
        Form::Integer if text.parse::<i64>().is_ok() => Type::BigInt,
        Form::Integer => Type::VarInt,
        Form::Float if is_double(text) => Type::Double,
        Form::Float => Type::Decimal,
        Form::Boolean => Type::Boolean,
        Form::Duration => Type::Duration,
        Form::Uuid | Form::Hex => return None,
    })
}

/// Whether a double keeps all the digits of a number.
fn is_double(text: &str) -> bool {
    let digits = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or_default();
        mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    text.ends_with(char::is_alphabetic)
        || text.parse::<f64>().is_ok_and(|number| digits(&format!("{number:e}")) == digits(text))
}

pub(super) fn can_spell(form: Form, kind: &Type) -> bool {
    use Type::*;
    match form {
        _ if matches!(kind, Tuple(_)) => true,
        Form::String => matches!(kind, Ascii | Text | Inet | Date | Time | Timestamp),
        Form::Integer => kind.is_number() || matches!(kind, Date | Time | Timestamp | Duration),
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
    match (wanted, actual) {
        (Blob, _) => true,
        (Uuid, TimeUuid)
        | (BigInt, Timestamp)
        | (Timestamp | Time, BigInt)
        | (Date, Int)
        | (VarInt, Int | BigInt | Timestamp) => true,
        (List { element: wanted, .. }, List { element: actual, .. }) => accepts(wanted, actual),
        (Map { key, value, .. }, Map { key: actual_key, value: actual_value, .. }) => {
            sorts_as(key, actual_key) && accepts(value, actual_value)
        }
        (Tuple(wanted), Tuple(actual)) => {
            wanted.len() >= actual.len() && wanted.iter().zip(&**actual).all(|(a, b)| accepts(a, b))
        }
        _ => sorts_as(wanted, actual),
    }
}

/// Whether values of an `actual` are values of a `wanted`, and in the same order.
fn sorts_as(wanted: &Type, actual: &Type) -> bool {
    use Type::*;
    match (wanted, actual) {
        (Text | Blob, Ascii) | (Blob, Text) => true,
        (User { definition: a, .. }, User { definition: b, .. }) => a.name == b.name,
        (Vector { dimension: a, .. }, Vector { dimension: b, .. }) if a != b => false,
        _ => {
            std::mem::discriminant(wanted) == std::mem::discriminant(actual)
                && wanted.parts().count() == actual.parts().count()
                && wanted.parts().zip(actual.parts()).all(|(a, b)| sorts_as(a, b))
        }
    }
}
