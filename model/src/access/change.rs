//! Changes to roles. As with the schema, each is judged by what it meets in the agreed order.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};
use super::{
    ADMIN, AccessError, MAX_GRANTS, MAX_HELD_ROLES, MAX_NAME_BYTES, MAX_ROLES, PasswordHash,
    Permissions, Resource, Role, RoleId, Roles,
};
use crate::schema::Schema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RoleChange {
    Create {
        name: String,
        attributes: Attributes,
    },
    Alter {
        name: String,
        attributes: Attributes,
    },
    Drop {
        name: String,
    },
    GrantRole {
        role: String,
        member: String,
    },
    RevokeRole {
        role: String,
        member: String,
    },
    Grant {
        permissions: Permissions,
        resource: Resource,
        role: String,
    },
    Revoke {
        permissions: Permissions,
        resource: Resource,
        role: String,
    },
    /// Adds a snapshot's roles, but for those whose names are taken.
    Restore {
        saved: Arc<Roles>,
        only_if_pristine: bool,
    },
}

/// What is `None` stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attributes {
    pub password: Option<PasswordHash>,
    pub can_login: Option<bool>,
    pub is_superuser: Option<bool>,
}

impl Roles {
    /// What they become, if the role `by` may make this change.
    pub fn changed(&self, change: &RoleChange, by: RoleId, schema: &Schema) -> Result<Self> {
        self.authorize(change, by)?;
        let mut next = self.clone();
        match change {
            RoleChange::Create { name, attributes } => {
                let id = next.add(name)?;
                next.edit(id).set(attributes);
                next.reward(by, Resource::Role(name));
            }
            RoleChange::Alter { name, attributes } => {
                next.edit(self.changeable(name)?).set(attributes)
            }
            RoleChange::Drop { name } => next.remove(name)?,
            RoleChange::GrantRole { role, member } => next.enrol(role, member)?,
            RoleChange::RevokeRole { role, member } => {
                let (role_id, member_id) = (self.changeable(role)?, self.changeable(member)?);
                if !next.edit(member_id).member_of.remove(&role_id) {
                    refuse!("{member} is not a member of {role}");
                }
                next.trace_holdings(member_id)?;
            }
            RoleChange::Grant { permissions, resource, role } => {
                let (id, resource) = (self.changeable(role)?, resource.borrowed());
                self.check_grantable(resource, schema)?;
                let role = next.edit(id);
                role.set_granted(resource, role.granted(resource) | *permissions);
                if next.grant_count() > self.grant_count() {
                    next.check_grant_count()?;
                }
            }
            RoleChange::Revoke { permissions, resource, role } => {
                let (id, resource) = (self.changeable(role)?, resource.borrowed());
                self.check_exists(resource, schema)?;
                let role = next.edit(id);
                role.set_granted(resource, role.granted(resource) - *permissions);
            }
            RoleChange::Restore { only_if_pristine: true, .. } if !self.is_pristine() => {
                refuse!("this cluster has had roles of its own")
            }
            RoleChange::Restore { saved, .. } => return self.with_missing(saved, schema),
        }
        Ok(next)
    }

    pub fn check_exists(&self, resource: Resource<&str>, schema: &Schema) -> Result {
        match resource {
            Resource::Role(name) => self.find(name).map(drop),
            _ if resource.is_missing_from(schema) && !resource.is_system() => {
                refuse!("{resource} doesn't exist")
            }
            _ => Ok(()),
        }
    }

    fn check_grantable(&self, resource: Resource<&str>, schema: &Schema) -> Result {
        match resource {
            Resource::Role(name) => self.changeable(name).map(drop),
            Resource::Family(_, _, name) if name.len() > MAX_NAME_BYTES => {
                refuse!("a grant can name a family whose name has {MAX_NAME_BYTES} bytes at most")
            }
            _ => self.check_exists(resource, schema),
        }
    }

    fn grant_count(&self) -> usize {
        self.by_id.values().map(|role| role.grants.len()).sum()
    }

    pub(super) fn check_grant_count(&self) -> Result {
        if self.grant_count() > MAX_GRANTS {
            refuse!("a cluster may have {MAX_GRANTS} grants: let roles share them through a role");
        }
        Ok(())
    }

    fn changeable(&self, name: &str) -> Result<RoleId> {
        if name == ADMIN {
            refuse!(
                "the role {ADMIN} is built in, and cannot be created, changed, granted or \
                 dropped: to change its password, edit each node's --admin-password-file"
            );
        }
        self.find(name).map(|role| role.id)
    }

    pub(super) fn add(&mut self, name: &str) -> Result<RoleId> {
        match self.changeable(name) {
            Ok(_) => return Err(AccessError::RoleExists(name.into())),
            Err(AccessError::NoRole(_)) => {}
            Err(error) => return Err(error),
        }
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
            refuse!("a role's name must be 1 to {MAX_NAME_BYTES} bytes, with no control character");
        }
        if self.ids.len() > MAX_ROLES {
            refuse!("a cluster may have {MAX_ROLES} roles");
        }
        self.last_id.0 += 1;
        self.ids.insert(name.into(), self.last_id);
        self.by_id.insert(self.last_id, Role::new(self.last_id, name.into()).into());
        Ok(self.last_id)
    }

    fn remove(&mut self, name: &str) -> Result {
        let id = self.changeable(name)?;
        self.ids.remove(name);
        self.by_id.remove(&id);
        for holder in self.holders_of(id) {
            self.edit(holder).member_of.remove(&id);
        }
        self.drop_grants(|resource| resource == Resource::Role(name));
        self.trace_holdings(id)
    }

    fn enrol(&mut self, role: &str, member: &str) -> Result {
        let (role_id, member_id) = (self.changeable(role)?, self.changeable(member)?);
        if self.acts_as(member_id, role_id) {
            refuse!("{member} is a member of {role}");
        }
        if self.acts_as(role_id, member_id) {
            refuse!("{role} is a member of {member}");
        }
        self.edit(member_id).member_of.insert(role_id);
        self.trace_holdings(member_id)
    }

    /// The role, if it still exists, and all that hold it.
    fn holders_of(&self, id: RoleId) -> Vec<RoleId> {
        let holders = self.by_id.values().filter(|it| it.id == id || it.holds.contains(&id));
        holders.map(|role| role.id).collect()
    }

    /// Works out anew what a role and its holders hold, after its memberships have changed.
    pub(super) fn trace_holdings(&mut self, changed: RoleId) -> Result {
        for id in self.holders_of(changed) {
            let (mut holds, mut unvisited) = (BTreeSet::new(), vec![id]);
            while let Some(role) = unvisited.pop().and_then(|id| self.get(id)) {
                unvisited.extend(role.member_of.iter().filter(|it| holds.insert(**it)));
            }
            let role = self.edit(id);
            if holds.len() > MAX_HELD_ROLES {
                refuse!("{} would hold more than the limit of {MAX_HELD_ROLES} roles", role.name);
            }
            role.holds = holds;
        }
        Ok(())
    }
}

impl Role {
    fn set(&mut self, attributes: &Attributes) {
        self.password = attributes.password.clone().or(self.password.take());
        self.can_login = attributes.can_login.unwrap_or(self.can_login);
        self.is_superuser = attributes.is_superuser.unwrap_or(self.is_superuser);
    }
}
