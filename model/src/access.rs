//! Roles, and what each may do.
//!
//! A role has what was granted to it and to every role that it holds, on a resource or on any that
//! contains it. Nothing can be denied, so a check stops at the first grant that it finds.

mod authority;
mod change;
mod error;
mod lifetime;
mod password;
mod permission;
mod resource;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use change::{Attributes, RoleChange};
pub use error::AccessError;
pub use password::{Password, PasswordHash};
pub use permission::{Permission, Permissions};
pub use resource::{Resource, SYSTEM_KEYSPACES};

/// The superuser that every cluster has. Each node reads its password from a file.
pub const ADMIN: &str = "admin";

pub const MAX_ROLES: usize = 2000;
pub const MAX_NAME_BYTES: usize = 256;
/// By one role, directly or through others. A check may look at each.
pub const MAX_HELD_ROLES: usize = 64;
/// Pairs of a role and a resource.
pub const MAX_GRANTS: usize = 20_000;

/// Tells a role from any other that had its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RoleId(pub u64);

impl RoleId {
    pub const ADMIN: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub id: RoleId,
    pub name: String,
    pub password: Option<PasswordHash>,
    pub can_login: bool,
    /// In its own right. See [`Roles::is_superuser`].
    pub is_superuser: bool,
    /// The roles that were granted to it.
    pub member_of: BTreeSet<RoleId>,
    /// Those, and all that they hold in turn.
    holds: BTreeSet<RoleId>,
    /// Sorted, and none is empty.
    grants: Vec<(Resource, Permissions)>,
}

impl Role {
    fn new(id: RoleId, name: String) -> Self {
        Self {
            id,
            name,
            password: None,
            can_login: false,
            is_superuser: false,
            member_of: BTreeSet::new(),
            holds: BTreeSet::new(),
            grants: Vec::new(),
        }
    }

    /// Its own, in order.
    pub fn grants(&self) -> &[(Resource, Permissions)] {
        &self.grants
    }

    /// What it was itself granted on exactly this resource.
    pub fn granted(&self, resource: Resource<&str>) -> Permissions {
        self.position(resource).map_or(Permissions::NONE, |index| self.grants[index].1)
    }

    fn set_granted(&mut self, resource: Resource<&str>, permissions: Permissions) {
        match (self.position(resource), permissions.is_empty()) {
            (Ok(index), true) => drop(self.grants.remove(index)),
            (Ok(index), false) => self.grants[index].1 = permissions,
            (Err(index), false) => self.grants.insert(index, (resource.owned(), permissions)),
            (Err(_), true) => {}
        }
    }

    fn position(&self, resource: Resource<&str>) -> Result<usize, usize> {
        self.grants.binary_search_by(|(it, _)| it.borrowed().cmp(&resource))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Roles {
    by_id: BTreeMap<RoleId, Arc<Role>>,
    ids: BTreeMap<String, RoleId>,
    last_id: RoleId,
}

impl Default for Roles {
    fn default() -> Self {
        let id = RoleId::ADMIN;
        let admin = Role { can_login: true, is_superuser: true, ..Role::new(id, ADMIN.into()) };
        Self { by_id: [(id, admin.into())].into(), ids: [(ADMIN.into(), id)].into(), last_id: id }
    }
}

impl Roles {
    #[inline]
    pub fn get(&self, id: RoleId) -> Option<&Role> {
        self.by_id.get(&id).map(|role| &**role)
    }

    pub fn named(&self, name: &str) -> Option<&Role> {
        self.get(*self.ids.get(name)?)
    }

    pub fn find(&self, name: &str) -> Result<&Role, AccessError> {
        self.named(name).ok_or_else(|| AccessError::NoRole(name.into()))
    }

    /// In the order of their names.
    pub fn iter(&self) -> impl Iterator<Item = &Role> {
        self.ids.values().filter_map(|id| self.get(*id))
    }

    /// Whether no role has ever been created.
    pub fn is_pristine(&self) -> bool {
        self.last_id == RoleId::ADMIN
    }

    /// A role and all that it holds, or nothing once it has been dropped.
    #[inline]
    pub fn lineage(&self, id: RoleId) -> impl Iterator<Item = &Role> {
        let role = self.get(id);
        let held = role.into_iter().flat_map(|role| &role.holds);
        role.into_iter().chain(held.filter_map(|id| self.get(*id)))
    }

    /// Whether it is the other role, or holds it.
    pub fn acts_as(&self, id: RoleId, other: RoleId) -> bool {
        self.lineage(id).any(|role| role.id == other)
    }

    /// In its own right, or through a role that it holds.
    #[inline]
    pub fn is_superuser(&self, id: RoleId) -> bool {
        id == RoleId::ADMIN || self.lineage(id).any(|role| role.is_superuser)
    }

    #[inline]
    pub fn permits(&self, id: RoleId, permission: Permission, resource: Resource<&str>) -> bool {
        let suffices = |role: &Role| {
            role.is_superuser || resource.chain().any(|it| role.granted(it).contains(permission))
        };
        id == RoleId::ADMIN || self.lineage(id).any(suffices)
    }

    /// As [`Self::permits`], with a refusal that says what is lacking.
    #[inline]
    pub fn check(
        &self,
        id: RoleId,
        permission: Permission,
        resource: Resource<&str>,
    ) -> Result<(), AccessError> {
        if self.permits(id, permission, resource) {
            return Ok(());
        }
        let name = &self.asker(id)?.name;
        Err(AccessError::Unauthorized(format!(
            "User {name} has no {permission} permission on {resource} or any of its parents"
        )))
    }

    /// Refuses one that has been dropped.
    pub fn asker(&self, id: RoleId) -> Result<&Role, AccessError> {
        let dropped = || "the role that logged in has since been dropped".into();
        self.get(id).ok_or_else(|| AccessError::Unauthorized(dropped()))
    }

    fn edit(&mut self, id: RoleId) -> &mut Role {
        Arc::make_mut(self.by_id.get_mut(&id).expect("a role that was just found"))
    }
}
