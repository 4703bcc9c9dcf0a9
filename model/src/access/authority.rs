//! Who may change which role.
//!
//! The rules are Cassandra's, with one more: only a superuser may alter or grant a role that has a
//! superuser's powers. Otherwise ALTER or AUTHORIZE on all roles would be a way to become one.

use super::Permission::{Alter, Authorize, Create, Drop};
use super::error::{Result, refuse, unauthorized};
use super::{Attributes, Resource, RoleChange, RoleId, Roles};

impl Roles {
    pub fn authorize(&self, change: &RoleChange, by: RoleId) -> Result {
        let asker = self.asker(by)?;
        match change {
            RoleChange::Create { attributes, .. } => {
                self.check(by, Create, Resource::AllRoles)?;
                if attributes.is_superuser == Some(true) && !self.is_superuser(by) {
                    unauthorized!("Only superusers can create a role with superuser status");
                }
                Ok(())
            }
            RoleChange::Alter { name, attributes } => self.authorize_alter(name, attributes, by),
            RoleChange::Drop { name } => {
                if asker.name == *name && by != RoleId::ADMIN {
                    refuse!("the role that is logged in cannot drop itself");
                }
                self.check(by, Drop, Resource::Role(name))?;
                self.protect_superuser(name, "drop", by)
            }
            RoleChange::GrantRole { role, .. } => {
                self.check(by, Authorize, Resource::Role(role))?;
                self.protect_superuser(role, "grant", by)
            }
            RoleChange::RevokeRole { role, .. } => {
                self.check(by, Authorize, Resource::Role(role))?;
                self.protect_superuser(role, "revoke", by)
            }
            RoleChange::Grant { permissions, resource, .. }
            | RoleChange::Revoke { permissions, resource, .. } => {
                let mut needed = [Authorize].into_iter().chain(permissions.iter());
                needed.try_for_each(|permission| self.check(by, permission, resource.borrowed()))
            }
            RoleChange::Restore { .. } if self.is_superuser(by) => Ok(()),
            RoleChange::Restore { .. } => unauthorized!("Only superusers can restore roles"),
        }
    }

    fn authorize_alter(&self, name: &str, attributes: &Attributes, by: RoleId) -> Result {
        let target = self.named(name).map(|role| role.id);
        if attributes.is_superuser.is_some() {
            if by != RoleId::ADMIN && target.is_some_and(|target| self.acts_as(by, target)) {
                unauthorized!(
                    "You aren't allowed to alter your own superuser status or that of a role \
                     granted to you"
                );
            }
            if !self.is_superuser(by) {
                unauthorized!("Only superusers are allowed to alter superuser status");
            }
        }
        if target != Some(by) {
            self.check(by, Alter, Resource::Role(name))?;
            return self.protect_superuser(name, "alter", by);
        }
        if attributes.can_login.is_some() && !self.is_superuser(by) {
            unauthorized!("You aren't allowed to alter LOGIN");
        }
        Ok(())
    }

    fn protect_superuser(&self, name: &str, verb: &str, by: RoleId) -> Result {
        if self.named(name).is_some_and(|it| self.is_superuser(it.id)) && !self.is_superuser(by) {
            unauthorized!("Only superusers can {verb} a role with superuser status");
        }
        Ok(())
    }
}
