//! Completes the names in a statement about backups. What they name is looked for when it runs.

use super::Context;
use super::definition::{MAX_TABLE_NAME_LENGTH, name_fault};
use super::keyspace::MAX_NAME_LENGTH;
use crate::error::{Result, invalid};
use crate::{Backup, DroppedName, QualifiedName, Restored};

pub(super) fn plan(written: &Backup, context: &Context) -> Result<Backup> {
    let mut statement = written.clone();
    match &mut statement {
        Backup::Snapshot { keyspaces, .. } => {
            for name in keyspaces {
                context.find_keyspace(&context.changeable(name)?)?;
            }
        }
        Backup::Restore { what: Restored::Table { table, new_name }, .. }
        | Backup::Undrop { table: DroppedName { table, .. }, new_name, .. } => {
            complete(table, context)?;
            if let Some(QualifiedName { keyspace, name }) = new_name {
                let keyspace = keyspace.get_or_insert(context.keyspace_of(table)?.into());
                let fault = name_fault(&context.changeable(keyspace)?, MAX_NAME_LENGTH);
                if let Some(fault) = fault.or_else(|| name_fault(name, MAX_TABLE_NAME_LENGTH)) {
                    invalid!("{fault}");
                }
            }
        }
        Backup::Purge(DroppedName { table, .. }) => complete(table, context)?,
        _ => {}
    }
    Ok(statement)
}

fn complete(name: &mut QualifiedName, context: &Context) -> Result<()> {
    name.keyspace = Some(context.changeable(context.keyspace_of(name)?)?);
    Ok(())
}
