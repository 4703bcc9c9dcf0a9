//! The IF of a write. Markers get the names that Cassandra gives them.

use quoit_model::schema::Column;
use quoit_model::value::Type;

use super::edit::field_of;
use crate::ast::{self, ConditionTest, Subscript};
use crate::error::{Result, invalid};
use crate::plan::{Choice, ColumnCondition, Comparator, Condition, Part, Test};
use crate::planner::terms::Scope;

/// Each takes a pass over its column, while others wait for the partition.
const MAX_CONDITIONS: usize = 4096;

pub(super) fn plan(condition: &ast::Condition, scope: &mut Scope) -> Result<Condition> {
    if scope.table.has_counters() {
        invalid!("a write to a table of counters cannot have a condition (IF)");
    }
    if scope.table.options.is_causal {
        invalid!("a write to a causal table cannot have a condition (IF)");
    }
    Ok(match condition {
        ast::Condition::NotExists => Condition::NotExists,
        ast::Condition::Exists => Condition::Exists,
        ast::Condition::Columns(many) if many.len() > MAX_CONDITIONS => {
            invalid!("a statement may have {MAX_CONDITIONS} conditions")
        }
        ast::Condition::Columns(all) => {
            Condition::Columns(all.iter().map(|it| on_column(it, scope)).collect::<Result<_>>()?)
        }
    })
}

fn on_column(condition: &ast::ColumnCondition, scope: &mut Scope) -> Result<ColumnCondition> {
    let index = scope.column(&condition.column)?;
    let column @ Column { id, name, kind, role } = &scope.table.columns[index];
    if role.is_key() {
        invalid!("{name} is in the PRIMARY KEY, so it belongs after WHERE and not after IF");
    }
    if scope.table.is_family(*id) {
        invalid!("{name} is a family, so it cannot be in a condition (IF)");
    }
    let (part, place, kind) = match (&condition.part, kind) {
        (None, _) => (Part::Whole, name.clone(), kind),
        (Some(Subscript::Element(index)), Type::List { element, .. }) => {
            let index = scope.term(index, &format!("idx({name})"), &Type::Int)?;
            (Part::AtIndex(index), format!("value({name})"), &**element)
        }
        (Some(Subscript::Element(key)), Type::Map { key: keys, value, .. }) => {
            let key = scope.term(key, &format!("key({name})"), keys)?;
            (Part::AtKey(key), format!("value({name})"), &**value)
        }
        (Some(Subscript::Element(_)), _) => {
            invalid!("{name} has the type {kind}: only a list or a map has elements to test")
        }
        (Some(Subscript::Field(field)), _) => {
            let (position, kind) = field_of(column, field)?;
            (Part::Field(position), format!("{name}.{field}"), kind)
        }
    };
    let test = test(&condition.test, &place, kind, scope)?;
    Ok(ColumnCondition { column: index, part, kind: kind.clone(), test })
}

fn test(test: &ConditionTest, place: &str, kind: &Type, scope: &mut Scope) -> Result<Test> {
    Ok(match (test, kind) {
        (ConditionTest::Compare(comparator, value), _) => {
            if kind.holds_duration()
                && !matches!(comparator, Comparator::Equal | Comparator::NotEqual)
            {
                invalid!("{place} cannot be compared, because durations have no order");
            }
            Test::Compare(*comparator, scope.term(value, place, kind)?)
        }
        (ConditionTest::In(values), _) => {
            let values = values.iter().map(|value| scope.term(value, place, kind));
            Test::In(Choice::Several(values.collect::<Result<_>>()?))
        }
        (ConditionTest::InList(marker), _) => Test::In(scope.listed(marker, place, kind)?),
        (
            ConditionTest::Contains(value),
            Type::List { element, .. }
            | Type::Set { element, .. }
            | Type::Map { value: element, .. },
        ) => Test::Contains(scope.term(value, &format!("value({place})"), element)?),
        (ConditionTest::ContainsKey(value), Type::Map { key, .. }) => {
            Test::ContainsKey(scope.term(value, &format!("key({place})"), key)?)
        }
        (ConditionTest::Contains(_), _) => {
            invalid!("CONTAINS needs a collection, and {place} is a {kind}")
        }
        (ConditionTest::ContainsKey(_), _) => {
            invalid!("only a map has keys, and {place} is a {kind}")
        }
    })
}
