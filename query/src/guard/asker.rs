//! Who is asking.

use quoit_model::access::{Permission, Resource, RoleId, Roles};
use quoit_model::schema::Table;

/// A door only establishes this. It has no default, so that no door can leave it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Asker {
    /// Has not logged in, and may do nothing.
    Nobody,
    /// A client of a node that enforces no accounts, who may do everything.
    Anyone,
    /// The built-in superuser.
    Admin,
    /// Has logged in as a role, which may since have been dropped or lost LOGIN.
    Role(RoleId),
}

impl Asker {
    /// The role whose permissions it has.
    #[inline]
    pub fn role(self) -> Option<RoleId> {
        match self {
            Self::Nobody => None,
            Self::Anyone | Self::Admin => Some(RoleId::ADMIN),
            Self::Role(id) => Some(id),
        }
    }

    /// Whether it may do everything, whatever the roles are.
    #[inline]
    pub fn is_unlimited(self) -> bool {
        self.role() == Some(RoleId::ADMIN)
    }

    #[inline]
    pub fn is_logged_in(self, roles: &Roles) -> bool {
        self.role().and_then(|id| roles.get(id)).is_some_and(|role| role.can_login)
    }

    pub fn is_superuser(self, roles: &Roles) -> bool {
        self.role().is_some_and(|id| roles.is_superuser(id))
    }

    /// Whether it may read all of a table.
    pub(crate) fn may_read(self, table: &Table, roles: &Roles) -> bool {
        let table = Resource::Table(&table.keyspace[..], &table.name);
        self.role().is_some_and(|id| roles.permits(id, Permission::Select, table))
    }

    /// For the audit log. It is empty where no one has logged in.
    pub fn name(self, roles: &Roles) -> String {
        match self.role().filter(|_| self != Self::Anyone) {
            None => String::new(),
            Some(id) => roles.get(id).map_or("(a dropped role)", |role| &role.name).into(),
        }
    }
}
