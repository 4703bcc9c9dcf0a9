//! The rows of `system_auth`.

use std::collections::BTreeSet;

use quoit_model::access::{Permission, Role, RoleId, Roles};
use quoit_model::value::serialize_list;

use super::contents::{Contents, Datum, present};

/// Only a superuser is shown hashes, whatever else the reader was granted.
pub(super) fn fill(contents: &mut Contents, roles: &Roles, reader: RoleId) {
    let shows_hashes = roles.is_superuser(reader);
    for role in roles.iter() {
        let parents = role.member_of.iter().filter_map(|id| Some(roles.get(*id)?.name.as_str()));
        match contents.table.name.as_str() {
            "roles" => add_role(contents, role, parents.collect(), shows_hashes),
            "role_members" => {
                parents.for_each(|parent| contents.add(&[parent.into(), (&role.name).into()], []))
            }
            _ => add_grants(contents, role),
        }
    }
}

fn add_role(contents: &mut Contents, role: &Role, parents: BTreeSet<&str>, shows_hash: bool) {
    let hash = role.password.as_ref().filter(|_| shows_hash);
    let values = [
        ("can_login", Some(role.can_login.into())),
        ("is_superuser", Some(role.is_superuser.into())),
        ("member_of", (!parents.is_empty()).then(|| Datum(serialize_list(parents)))),
        ("salted_hash", hash.map(|hash| hash.as_str().into())),
    ];
    contents.add(&[(&role.name).into()], present(values));
}

fn add_grants(contents: &mut Contents, role: &Role) {
    for (resource, permissions) in role.grants() {
        let mut key = [(&role.name).into(), (&resource.borrowed().path()).into()];
        if contents.table.name == "resource_role_permissons_index" {
            key.reverse();
        }
        let names = BTreeSet::from_iter(permissions.iter().map(Permission::name));
        contents.add(&key, [("permissions", Datum(serialize_list(names)))]);
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::access::SYSTEM_KEYSPACES;

    #[test]
    fn every_system_keyspace_can_be_granted_on() {
        assert_eq!(Vec::from_iter(crate::system::schema().keyspaces.keys()), SYSTEM_KEYSPACES);
    }
}
