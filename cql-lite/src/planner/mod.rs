//! Checks a statement against a schema.

mod access;
mod backup;
mod definition;
mod family_options;
mod index;
mod keyspace;
mod restrictions;
mod select;
mod table;
mod table_options;
mod terms;
mod types;
mod write;

use std::sync::Arc;

use quoit_model::Generation;
use quoit_model::schema::{Keyspace, Schema, SchemaError, Table};

use crate::ast::{Body, Statement};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Action, Plan};
use crate::{CqlError, QualifiedName, explain};
use terms::Scope;

/// All that a statement's meaning depends on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub schema: &'a Schema,
    /// The keyspaces that can be read but not changed.
    pub system: &'a Schema,
    /// For names that do not say theirs.
    pub keyspace: Option<&'a str>,
    /// The datacentre of each node.
    pub datacenters: &'a [&'a str],
}

pub fn plan(statement: &Statement, context: &Context<'_>) -> std::result::Result<Plan, CqlError> {
    let action = match &statement.body {
        Body::Select(select) | Body::Inspect(select) => {
            let mut scope = Scope::new(context.table(&select.table)?, statement, context.schema);
            let is_system = context.is_system(&scope.table.keyspace);
            let select = select::plan(select, &mut scope, is_system)?;
            let action = match statement.body {
                Body::Select(_) => Action::Select(select),
                _ if is_system => invalid!("a system table has no replicas to INSPECT"),
                _ if select.partitions.is_empty() => {
                    invalid!("INSPECT must name exactly one partition")
                }
                _ => Action::Inspect(select),
            };
            return Ok(Plan { action, markers: scope.into_markers() });
        }
        Body::Write(write) => {
            let mut scope = Scope::new(context.table(&write.table)?, statement, context.schema);
            context.changeable(&scope.table.keyspace)?;
            let action = Action::Write(write::plan(write, &mut scope)?);
            return Ok(Plan { action, markers: scope.into_markers() });
        }
        Body::Batch(batch) => return write::batch::plan(batch, statement, context),
        Body::Use(name) => Action::Use(context.find_keyspace(name)?.name.clone()),
        Body::Define(written) => Action::Define(definition::plan(written, context)?),
        Body::Access(written) => Action::Access(access::plan(written, context)?),
        Body::Backup(written) => Action::Backup(backup::plan(written, context)?),
        Body::Describe(describe) => Action::Describe(describe.clone()),
        Body::Ring(order) => Action::Ring(order.clone()),
        Body::Maintain { chore, keyspace, table } => {
            Action::Maintain(*chore, context.generations(keyspace, table)?)
        }
    };
    Ok(Plan { action, markers: Vec::new() })
}

impl<'a> Context<'a> {
    fn is_system(&self, keyspace: &str) -> bool {
        self.system.keyspaces.contains_key(keyspace)
    }

    fn changeable(&self, keyspace: &str) -> Result<String> {
        if self.is_system(keyspace) {
            return Err(CqlError::Unauthorized(format!(
                "the system keyspace {keyspace} cannot be changed"
            )));
        }
        Ok(keyspace.into())
    }

    fn keyspace_of<'n>(&'n self, name: &'n QualifiedName) -> Result<&'n str> {
        match name.keyspace.as_deref().or(self.keyspace) {
            Some(keyspace) => Ok(keyspace),
            None => invalid!(
                "no keyspace is in use: USE one, or write keyspace.{}",
                excerpt(&name.name)
            ),
        }
    }

    fn find_keyspace(&self, name: &str) -> Result<&'a Keyspace> {
        match self.schema.keyspaces.get(name).or_else(|| self.system.keyspaces.get(name)) {
            Some(keyspace) => Ok(keyspace),
            None => Err(self.missing(SchemaError::NoKeyspace(excerpt(name)))),
        }
    }

    fn table(&self, name: &QualifiedName) -> Result<&'a Arc<Table>> {
        let keyspace = self.find_keyspace(self.keyspace_of(name)?)?;
        match keyspace.tables.get(&name.name) {
            Some(table) => Ok(table),
            None => Err(self.missing(SchemaError::NoTable {
                keyspace: keyspace.name.clone(),
                name: excerpt(&name.name),
            })),
        }
    }

    fn missing(&self, error: SchemaError) -> CqlError {
        explain(&error, &[self.schema, self.system])
    }

    /// Of one table, of a keyspace's tables, or of all.
    fn generations(
        &self,
        keyspace: &Option<String>,
        table: &Option<String>,
    ) -> Result<Vec<Generation>> {
        let tables: Vec<_> = match (keyspace, table) {
            (None, _) => self.schema.tables().collect(),
            (Some(keyspace), None) => {
                self.find_keyspace(&self.changeable(keyspace)?)?.tables.values().collect()
            }
            (Some(keyspace), Some(name)) => {
                vec![self.table(&QualifiedName {
                    keyspace: Some(self.changeable(keyspace)?),
                    name: name.clone(),
                })?]
            }
        };
        Ok(tables.iter().map(|table| table.generation).collect())
    }
}
