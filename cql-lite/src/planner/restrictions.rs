//! Sorts a WHERE clause into what keys can answer and what is left over.

use std::collections::BTreeMap;

use quoit_model::schema::Column;
use quoit_model::value::Type;

use super::terms::Scope;
use crate::ast::{Relation, Subject, Test};
use crate::error::{Result, invalid, unsupported};
use crate::plan::{Bound, Bounds, Choice, Restriction, Slices};

pub(super) struct Restrictions {
    /// Empty unless every column of the partition key has its values.
    pub partitions: Vec<Choice>,
    pub tokens: Bounds,
    /// Only ever within given partitions.
    pub rows: Slices,
    /// In the order of the columns.
    pub rest: Vec<(usize, Restriction)>,
}

impl Restrictions {
    pub fn plan(relations: &[Relation], scope: &mut Scope) -> Result<Self> {
        let table = scope.table;
        let (mut by_column, mut token) = (BTreeMap::new(), None);
        for Relation { subject, test } in relations {
            match subject {
                Subject::Column(name) => {
                    let index = scope.column(name)?;
                    let earlier = by_column.remove(&index);
                    by_column.insert(
                        index,
                        restrict(earlier, test, name, &table.columns[index].kind, scope)?,
                    );
                }
                Subject::Token(names) => {
                    if !names.iter().eq(table.partition_key().iter().map(|column| &column.name)) {
                        invalid!(
                            "token() must name the partition key: ({})",
                            names_of(table.partition_key())
                        );
                    }
                    token =
                        Some(restrict(token, test, "partition key token", &Type::BigInt, scope)?);
                }
            }
        }
        let tokens = match token {
            None => Bounds::default(),
            Some(Restriction::Within(bounds)) => bounds,
            Some(Restriction::Among(Choice::One(value))) => {
                let bound = Some(Bound { value, inclusive: true });
                Bounds { lower: bound.clone(), upper: bound }
            }
            Some(Restriction::Among(_)) => invalid!("token() cannot be restricted by IN"),
        };
        Ok(Self::sort(by_column, tokens, scope))
    }

    pub fn sort(
        mut by_column: BTreeMap<usize, Restriction>,
        tokens: Bounds,
        scope: &Scope,
    ) -> Self {
        let key_length = scope.table.partition_key().len();
        let (mut partitions, mut rows) = (Vec::new(), Slices::default());
        if (0..key_length).all(|index| matches!(by_column.get(&index), Some(Restriction::Among(_))))
        {
            for index in 0..key_length + scope.table.clustering().len() {
                match by_column.remove(&index) {
                    Some(Restriction::Among(choice)) if index < key_length => {
                        partitions.push(choice)
                    }
                    Some(Restriction::Among(choice)) => rows.prefix.push(choice),
                    Some(Restriction::Within(bounds)) => {
                        rows.bounds = bounds;
                        break;
                    }
                    None => break,
                }
            }
        }
        Self { partitions, tokens, rows, rest: by_column.into_iter().collect() }
    }

    pub fn names_rows(&self) -> bool {
        !self.rows.prefix.is_empty() || !self.rows.bounds.is_open()
    }
}

/// Adds a test to what is already asked of one column.
fn restrict(
    earlier: Option<Restriction>,
    test: &Test,
    name: &str,
    kind: &Type,
    scope: &mut Scope,
) -> Result<Restriction> {
    if kind.is_collection() {
        return unsupported("restrictions on collections");
    }
    let choice = match (test, earlier) {
        (
            Test::Above { value, inclusive } | Test::Below { value, inclusive },
            earlier @ (None | Some(Restriction::Within(_))),
        ) => {
            if *kind == Type::Duration {
                invalid!("{name} cannot be compared, because durations have no order");
            }
            let mut bounds = if let Some(Restriction::Within(bounds)) = earlier {
                bounds
            } else {
                Bounds::default()
            };
            let side =
                if let Test::Above { .. } = test { &mut bounds.lower } else { &mut bounds.upper };
            if side
                .replace(Bound { value: scope.term(value, name, kind)?, inclusive: *inclusive })
                .is_some()
            {
                invalid!("{name} has two bounds on the same side");
            }
            return Ok(Restriction::Within(bounds));
        }
        (Test::Equal(value), None) => Choice::One(scope.term(value, name, kind)?),
        (Test::In(values), None) => match &values[..] {
            [only] => Choice::One(scope.term(only, name, kind)?),
            _ => Choice::Several(
                values.iter().map(|value| scope.term(value, name, kind)).collect::<Result<_>>()?,
            ),
        },
        (Test::InList(marker), None) => {
            let list = Type::List { element: kind.clone().into(), frozen: false };
            Choice::List(scope.term(marker, &format!("in({name})"), &list)?)
        }
        (_, Some(_)) => {
            invalid!("{name} is restricted by = or IN, so it can have no other restriction")
        }
    };
    Ok(Restriction::Among(choice))
}

pub(super) fn names_of(columns: &[Column]) -> String {
    columns.iter().map(|column| &column.name[..]).collect::<Vec<_>>().join(", ")
}
