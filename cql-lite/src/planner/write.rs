//! INSERT, UPDATE and DELETE.

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_model::schema::{ColumnId, Role};
use quoit_model::value::Type;

use super::restrictions::{Restrictions, names_of};
use super::terms::Scope;
use crate::ast::{self, Verb};
use crate::error::{Result, invalid};
use crate::plan::{Bounds, Choice, Effect, Restriction, Term, Write};

pub(super) fn plan(write: &ast::Write, scope: &mut Scope) -> Result<Write> {
    let table = scope.table;
    let (mut key, mut cells, mut static_cells) =
        (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
    for (name, value) in &write.assignments {
        let index = scope.column(name)?;
        let column = &table.columns[index];
        let term = scope.term(value, name, &column.kind)?;
        let is_repeated = match column.role {
            Role::Regular => cells.insert(column.id, term).is_some(),
            Role::Static => static_cells.insert(column.id, term).is_some(),
            _ if write.verb == Verb::Insert => {
                key.insert(index, Restriction::Among(Choice::One(term))).is_some()
            }
            _ => invalid!("{name} is in the PRIMARY KEY, so it cannot be set or deleted"),
        };
        if is_repeated {
            invalid!("column {name} is given twice");
        }
    }
    let restrictions = match write.verb {
        Verb::Insert => Restrictions::sort(key, Bounds::default(), scope),
        Verb::Update | Verb::Delete => Restrictions::plan(&write.relations, scope)?,
    };

    if !restrictions.tokens.is_open() {
        invalid!("token() cannot choose what to write or delete");
    }
    if restrictions.partitions.is_empty() {
        invalid!(
            "a write needs values for the whole partition key: ({})",
            names_of(table.partition_key())
        );
    }
    if let Some((index, _)) = restrictions.rest.first() {
        let column = &table.columns[*index];
        match column.role {
            Role::Clustering(_) => {
                invalid!("the clustering columns before {} need values too", column.name)
            }
            _ => invalid!(
                "{} is not in the PRIMARY KEY, so it cannot choose what to write",
                column.name
            ),
        }
    }

    let is_static_only = cells.is_empty() && !static_cells.is_empty();
    let effect = match (write.assignments.is_empty(), restrictions.names_rows()) {
        (true, true) => Effect::DeleteRows,
        (true, false) => Effect::DeletePartitions,
        (false, true) if is_static_only && write.verb != Verb::Insert => {
            invalid!("clustering columns cannot be restricted when only static columns are changed")
        }
        (false, names_rows) => {
            if names_rows || !is_static_only {
                let missing = &table.clustering()[restrictions.rows.prefix.len()..];
                if !missing.is_empty() {
                    invalid!(
                        "changing a row's columns needs values for its clustering columns: ({})",
                        names_of(missing)
                    );
                }
                if write.verb == Verb::Insert {
                    cells.insert(ColumnId::ROW_MARKER, Term::Constant(Vec::new()));
                }
            }
            Effect::Put {
                cells: cells.into_iter().collect(),
                static_cells: static_cells.into_iter().collect(),
            }
        }
    };
    Ok(Write {
        table: Arc::clone(table),
        partitions: restrictions.partitions,
        rows: restrictions.rows,
        effect,
        timestamp: scope.optional_term(&write.using.timestamp, "[timestamp]", &Type::BigInt)?,
        ttl: scope.optional_term(&write.using.ttl, "[ttl]", &Type::Int)?,
    })
}
