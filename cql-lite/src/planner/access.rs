//! Completes the resource in a statement about permissions. Unless it is the system's, whether it
//! exists is decided when the statement runs, and only for one who may know.

use quoit_model::access::{Permission, Resource, RoleChange};

use super::Context;
use crate::error::{Result, invalid};
use crate::{Access, CqlError, QualifiedName};

pub(super) fn plan(written: &Access, context: &Context) -> Result<Access> {
    let mut statement = written.clone();
    match &mut statement {
        Access::Change { change: RoleChange::Grant { permissions, resource, .. }, .. } => {
            complete(resource, context)?;
            let only_reads = permissions.iter().all(|it| it == Permission::Select);
            if resource.borrowed().is_system() && !only_reads {
                let cause = "only SELECT can be granted in a system keyspace";
                return Err(CqlError::Unauthorized(cause.into()));
            }
        }
        Access::Change { change: RoleChange::Revoke { resource, .. }, .. }
        | Access::ListPermissions { on: Some(resource), .. } => complete(resource, context)?,
        _ => {}
    }
    Ok(statement)
}

fn complete(resource: &mut Resource, context: &Context) -> Result<()> {
    if let Resource::Table(keyspace, table) | Resource::Family(keyspace, table, _) = resource
        && keyspace.is_empty()
    {
        let table = QualifiedName { keyspace: None, name: table.clone() };
        *keyspace = context.keyspace_of(&table)?.into();
    }
    let resource = resource.borrowed();
    if resource.is_system() && resource.is_missing_from(context.system) {
        invalid!("{resource} doesn't exist");
    }
    Ok(())
}
