//! Statements about roles and permissions. Each decides for itself who may run it.

mod hasher;
mod listing;

use std::sync::Arc;

use quoit_coordinator::Coordinator;
use quoit_cql_lite::{Access, CqlError};
use quoit_metadata::ChangeError;
use quoit_model::access::{AccessError, Password, RoleChange, RoleId, Roles};

use crate::{Error, Outcome};
pub(crate) use hasher::Hasher;

pub(crate) async fn run(
    statement: &Access,
    by: RoleId,
    hasher: &Hasher,
    coordinator: &Coordinator,
) -> Result<Outcome, Error> {
    let state = Arc::clone(&coordinator.metadata().state());
    let roles = &*state.roles;
    Ok(match statement {
        Access::Change { change, password, is_conditional } => {
            // The log judges it again. This keeps work that is sure to be refused out of the log.
            roles.authorize(change, by)?;
            let change = with_password(change.clone(), password, hasher, coordinator).await?;
            let mut warnings = Vec::from_iter(redundancy(&change, roles));
            match coordinator.change_roles(change, by).await {
                Ok(silent) => warnings.extend(unconfirmed(&silent)),
                Err(ChangeError::Access(AccessError::RoleExists(_) | AccessError::NoRole(_)))
                    if *is_conditional => {}
                Err(ChangeError::Access(error)) => return Err(error.into()),
                Err(error) => return Err(Error::Server(error.to_string())),
            }
            Outcome::Void.with_warnings(warnings)
        }
        Access::ListRoles { of, is_recursive } => {
            listing::roles(roles, by, of.as_deref(), *is_recursive)?
        }
        Access::ListUsers => listing::users(roles, by)?,
        Access::ListPermissions { permissions, on, of, is_recursive } => {
            let holders = listing::holders(roles, by, of.as_deref())?;
            let on = on.as_ref().map(|resource| resource.borrowed());
            on.map(|resource| roles.check_exists(resource, &state.schema)).transpose()?;
            listing::permissions(&holders, *permissions, on, *is_recursive)
        }
    })
}

async fn with_password(
    mut change: RoleChange,
    password: &Option<Password>,
    hasher: &Hasher,
    coordinator: &Coordinator,
) -> Result<RoleChange, Error> {
    if let RoleChange::Create { attributes, .. } | RoleChange::Alter { attributes, .. } =
        &mut change
        && let Some(password) = password
    {
        attributes.password = Some(hasher.hash(password.clone(), coordinator.platform()).await?);
    }
    Ok(change)
}

/// Says so if a GRANT or a REVOKE has less to do than its author may think.
fn redundancy(change: &RoleChange, roles: &Roles) -> Option<String> {
    let (RoleChange::Grant { permissions, resource, role }
    | RoleChange::Revoke { permissions, resource, role }) = change
    else {
        return None;
    };
    let granted = roles.named(role)?.granted(resource.borrowed());
    let (state, idle) = match change {
        RoleChange::Grant { .. } => ("already", *permissions & granted),
        _ => ("not", *permissions - granted),
    };
    (!idle.is_empty()).then(|| format!("Role '{role}' was {state} granted {idle} on {resource}"))
}

fn unconfirmed(nodes: &[String]) -> Option<String> {
    (!nodes.is_empty()).then(|| {
        format!(
            "these nodes did not confirm the change, and follow it only once they reach another \
             node: {}",
            nodes.join(", ")
        )
    })
}

impl From<AccessError> for Error {
    fn from(error: AccessError) -> Self {
        CqlError::from(error).into()
    }
}
