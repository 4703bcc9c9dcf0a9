//! Grants that come and go with what they are on, and roles that come back from a snapshot.

use std::sync::Arc;

use super::error::Result;
use super::{Resource, Role, RoleId, Roles};
use crate::schema::Schema;

impl Roles {
    /// Gives a role every permission on what it has just created. The limit on grants does not
    /// hold this up, since there is only one for each thing.
    pub fn reward(&mut self, creator: RoleId, created: Resource<&str>) {
        if creator != RoleId::ADMIN && self.get(creator).is_some() {
            self.edit(creator).set_granted(created, created.applicable());
        }
    }

    /// Ends the grants on whatever a change of the schema has removed.
    pub fn follow_schema(&mut self, schema: &Schema) {
        self.drop_grants(|resource| resource.is_missing_from(schema) && !resource.is_system());
    }

    pub(super) fn drop_grants(&mut self, is_over: impl Fn(Resource<&str>) -> bool) {
        let is_affected = |role: &Role| role.grants.iter().any(|(it, _)| is_over(it.borrowed()));
        for role in self.by_id.values_mut().filter(|role| is_affected(role)) {
            Arc::make_mut(role).grants.retain(|(it, _)| !is_over(it.borrowed()));
        }
    }

    /// With each of `saved` whose name is free: its password, its memberships, and its grants on
    /// what exists. No role that is here already changes.
    pub(super) fn with_missing(&self, saved: &Self, schema: &Schema) -> Result<Self> {
        let mut next = self.clone();
        let missing = saved.iter().filter(|role| self.named(&role.name).is_none());
        let added = missing.map(|role| Ok((next.add(&role.name)?, role)));
        let added = added.collect::<Result<Vec<_>>>()?;
        for (id, old) in &added {
            let parents = old.member_of.iter().filter_map(|id| next.named(&saved.get(*id)?.name));
            let member_of = parents.map(|role| role.id).collect();
            let exists = |it: &Resource| next.check_exists(it.borrowed(), schema).is_ok();
            let grants = old.grants.iter().filter(|(it, _)| exists(it)).cloned().collect();
            let holds = Default::default();
            *next.edit(*id) = Role { id: *id, member_of, holds, grants, ..Role::clone(old) };
        }
        added.iter().try_for_each(|(id, _)| next.trace_holdings(*id))?;
        if !self.is_pristine() {
            next.check_grant_count()?;
        }
        Ok(next)
    }
}
