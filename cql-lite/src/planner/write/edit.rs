//! What a write does to the elements of a collection or a user type.

use quoit_model::schema::Column;
use quoit_model::value::Type;

use crate::ast::Subscript::{Element, Field};
use crate::ast::{Expr, Operation};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Edit, Term};
use crate::planner::terms::Scope;

/// Markers get the names that Cassandra gives them, since drivers bind by name.
pub(super) fn plan(operation: &Operation, column: &Column, scope: &mut Scope) -> Result<Edit> {
    let Column { name, kind, .. } = column;
    if !kind.is_multi_cell() {
        return refuse(operation, column);
    }
    let part = |scope: &mut Scope, expr: Option<&Expr>, part: &str, kind: &Type| {
        expr.map_or(Ok(Term::Null), |expr| scope.term(expr, &format!("{part}({name})"), kind))
    };
    Ok(match (operation, kind) {
        (Operation::Set(value), _) => Edit::Replace(scope.term(value, name, kind)?),
        (Operation::Add(value), _) if kind.is_collection() => {
            Edit::Add(scope.term(value, name, kind)?)
        }
        (Operation::Prepend(value), Type::List { .. }) => {
            Edit::Prepend(scope.term(value, name, kind)?)
        }
        (Operation::Subtract(value), Type::List { .. }) => {
            Edit::RemoveValues(scope.term(value, name, kind)?)
        }
        (Operation::Subtract(value), Type::Set { element: key, .. } | Type::Map { key, .. }) => {
            Edit::RemoveKeys(scope.term(value, name, &Type::set(Type::clone(key)))?)
        }
        (Operation::Part(Element(index), value), Type::List { element, .. }) => {
            let index = part(scope, Some(index), "idx", &Type::Int)?;
            match value {
                None => Edit::RemoveIndex(index),
                value => {
                    Edit::AtIndex { index, value: part(scope, value.as_ref(), "value", element)? }
                }
            }
        }
        (Operation::Part(Element(member), None), Type::Set { element, .. }) => {
            Edit::AtKey { key: part(scope, Some(member), "value", element)?, value: Term::Null }
        }
        (Operation::Part(Element(key), value), Type::Map { key: keys, value: values, .. }) => {
            Edit::AtKey {
                key: part(scope, Some(key), "key", keys)?,
                value: part(scope, value.as_ref(), "value", values)?,
            }
        }
        (Operation::Part(Field(field), value), Type::User { .. }) => {
            let ((position, kind), place) = (field_of(column, field)?, format!("{name}.{field}"));
            let value = scope.optional_term(value, &place, kind)?.unwrap_or(Term::Null);
            Edit::Field { position, value }
        }
        _ => return refuse(operation, column),
    })
}

/// The position and the type of a field of the column's user type.
pub(super) fn field_of<'c>(
    Column { name, kind, .. }: &'c Column,
    field: &str,
) -> Result<(usize, &'c Type)> {
    if let Type::User { definition, .. } = kind
        && let Some(position) = definition.position(field)
    {
        return Ok((position, &definition.fields[position].kind));
    }
    invalid!("{name} has the type {kind}, which has no field {}", excerpt(field))
}

fn refuse(operation: &Operation, Column { name, kind, .. }: &Column) -> Result<Edit> {
    let need = match operation {
        Operation::Prepend(_) => "only a list can be prepended to",
        Operation::Part(Element(_), Some(_)) => "only a list or a map has elements to set",
        Operation::Part(Element(_), None) => "only a list, a set or a map has elements to delete",
        Operation::Part(Field(_), _) => "only a user type has fields",
        _ if kind.is_number() => "of numbers, only counters can be added to",
        _ => "only a list, a set or a map can be added to or taken from",
    };
    if kind.is_composite() && !kind.is_multi_cell() {
        invalid!("{name} has the type {kind}, which is frozen, so it can only be set as a whole");
    }
    invalid!("{name} has the type {kind}: {need}")
}
