//! Brings roles back from a snapshot.
//!
//! A snapshot knows nothing of what was revoked, dropped or changed after it. So a restore never
//! touches a role that exists, and adds one unasked only in a cluster that has never had any.

use std::sync::Arc;

use quoit_model::access::{RoleChange, RoleId, Roles};

use crate::error::{Result, invalid};
use crate::repository::Repository;
use crate::{Backups, Location};

impl Backups {
    /// Adds the snapshot's roles that the cluster lacks. Returns the snapshot's name, and theirs.
    pub async fn restore_roles(
        &self,
        location: &Location,
        name: Option<String>,
    ) -> Result<(String, Vec<String>)> {
        let repository = Repository::open(self.platform(), location).await?;
        let name = crate::restore::or_newest(name, &repository, location).await?;
        let Some(saved) = repository.load(&name).await?.roles else {
            invalid!("snapshot {name} is of some keyspaces only, so it has no roles")
        };
        Ok((name, self.add_roles(saved, false).await?))
    }

    /// After a whole snapshot's tables are back. Says what became of its roles, if it has any.
    pub(crate) async fn offer_roles(&self, saved: Arc<Roles>) -> Option<String> {
        if saved.iter().all(|role| role.id == RoleId::ADMIN) {
            return None;
        }
        Some(match self.add_roles(saved, true).await {
            Ok(names) => format!(
                "the snapshot's {} roles are back, with the passwords and grants that they had then",
                names.len()
            ),
            Err(cause) => format!(
                "the snapshot's roles and grants were not restored ({cause}): GRANT what is \
                 needed, or see RESTORE MISSING ROLES"
            ),
        })
    }

    async fn add_roles(&self, saved: Arc<Roles>, only_if_pristine: bool) -> Result<Vec<String>> {
        let before = self.metadata().state().roles.clone();
        let missing = saved.iter().filter(|role| before.named(&role.name).is_none());
        let names = missing.map(|role| role.name.clone()).collect();
        let change = RoleChange::Restore { saved, only_if_pristine };
        self.coordinator.change_roles(change, RoleId::ADMIN).await?;
        Ok(names)
    }
}
