//! Roles in the agreed state. Grants begin and end in the same epoch as what they are on.

use std::sync::Arc;

use quoit_model::access::{AccessError, Resource, RoleChange, RoleId};
use quoit_model::schema::{SchemaChange, SchemaError};

use crate::ClusterState;

impl ClusterState {
    /// The state of the next epoch, if the role `by` makes this change.
    pub fn with_role_change(&self, change: &RoleChange, by: RoleId) -> Result<Self, AccessError> {
        let mut next = self.successor();
        next.roles = self.roles.changed(change, by, &self.schema)?.into();
        Ok(next)
    }

    /// The role `by` gets every permission on a keyspace or a table that the change creates.
    pub(crate) fn with_schema_change_by(
        &self,
        change: SchemaChange,
        by: RoleId,
        now: u32,
    ) -> Result<Self, SchemaError> {
        let created = match &change {
            SchemaChange::CreateKeyspace { name, .. } => Some(Resource::Keyspace(name.clone())),
            SchemaChange::CreateTable(table) => {
                Some(Resource::Table(table.keyspace.clone(), table.name.clone()))
            }
            _ => None,
        };
        let mut next = self.with_schema_change_at(change, now)?;
        if let Some(created) = created {
            Arc::make_mut(&mut next.roles).reward(by, created.borrowed());
        }
        Ok(next)
    }

    /// Follows every change of the schema.
    pub(crate) fn end_orphaned_grants(&mut self) {
        Arc::make_mut(&mut self.roles).follow_schema(&self.schema);
    }
}
