//! LIST ROLES, LIST USERS and LIST PERMISSIONS, with Cassandra's columns.

use quoit_cql_lite::ColumnSpec;
use quoit_model::access::Permission::Describe;
use quoit_model::access::{AccessError, Permissions, Resource, Role, RoleId, Roles};
use quoit_model::value::{Type, serialize_map};

use crate::outcome::put_value;
use crate::{Columns, Outcome, Rows};

/// The datacentres that a role may use.
const EVERYWHERE: &str = "ALL";

type Result<T> = std::result::Result<T, AccessError>;

pub(super) fn roles(
    roles: &Roles,
    by: RoleId,
    of: Option<&str>,
    is_recursive: bool,
) -> Result<Outcome> {
    let options = Type::Map { key: Type::Text.into(), value: Type::Text.into(), frozen: true };
    let columns = [
        ("role", Type::Text),
        ("super", Type::Boolean),
        ("login", Type::Boolean),
        ("options", options),
        ("datacenters", Type::Text),
    ];
    let rows = visible(roles, by, of, is_recursive)?.map(|role| {
        let (name, no_options) = (role.name.clone().into(), serialize_map(None::<(&str, &str)>));
        [name, flag(role.is_superuser), flag(role.can_login), no_options, EVERYWHERE.into()]
    });
    Ok(answer("roles", columns, rows))
}

pub(super) fn users(roles: &Roles, by: RoleId) -> Result<Outcome> {
    let columns = [("name", Type::Text), ("super", Type::Boolean), ("datacenters", Type::Text)];
    let rows = visible(roles, by, None, true)?.filter(|role| role.can_login).map(|role| {
        [role.name.clone().into(), flag(roles.is_superuser(role.id)), EVERYWHERE.into()]
    });
    Ok(answer("users", columns, rows))
}

/// Without DESCRIBE on all roles, a role sees only itself and those that it holds.
fn visible<'a>(
    roles: &'a Roles,
    by: RoleId,
    of: Option<&str>,
    is_recursive: bool,
) -> Result<impl Iterator<Item = &'a Role> + use<'a>> {
    let sees_all = roles.permits(by, Describe, Resource::AllRoles);
    let root = match of {
        None if sees_all => None,
        None => Some(roles.asker(by)?),
        Some(name) if sees_all || holds(roles, by, name) => Some(roles.find(name)?),
        Some(name) => return Err(refusal(format!("roles granted to {name}"))),
    };
    Ok(roles.iter().filter(move |role| match root {
        None => true,
        Some(root) if is_recursive => roles.acts_as(root.id, role.id),
        Some(root) => root.id == role.id || root.member_of.contains(&role.id),
    }))
}

/// The roles whose grants LIST PERMISSIONS shows.
pub(super) fn holders<'a>(roles: &'a Roles, by: RoleId, of: Option<&str>) -> Result<Vec<&'a Role>> {
    match of {
        None if roles.permits(by, Describe, Resource::AllRoles) => Ok(roles.iter().collect()),
        Some(name)
            if holds(roles, by, name) || roles.permits(by, Describe, Resource::Role(name)) =>
        {
            Ok(roles.lineage(roles.find(name)?.id).collect())
        }
        _ => Err(refusal(format!("{}'s permissions", of.unwrap_or("everyone")))),
    }
}

pub(super) fn permissions(
    holders: &[&Role],
    wanted: Permissions,
    on: Option<Resource<&str>>,
    is_recursive: bool,
) -> Outcome {
    let is_shown = |resource: Resource<&str>| match on {
        None => true,
        Some(on) if is_recursive => on.chain().any(|it| it == resource),
        Some(on) => on == resource,
    };
    let grants = holders.iter().flat_map(|role| role.grants().iter().map(|it| (&role.name, it)));
    let mut grants = Vec::from_iter(grants.filter(|(_, (it, _))| is_shown(it.borrowed())));
    grants.sort_by_cached_key(|(role, (resource, _))| (*role, resource.borrowed().path()));
    let rows = grants.into_iter().flat_map(|(role, (resource, granted))| {
        (*granted & wanted).iter().map(move |permission| {
            [role.clone(), role.clone(), resource.to_string(), permission.to_string()]
                .map(Vec::from)
        })
    });
    let columns = ["role", "username", "resource", "permission"].map(|name| (name, Type::Text));
    answer("permissions", columns, rows)
}

fn holds(roles: &Roles, by: RoleId, name: &str) -> bool {
    roles.lineage(by).any(|role| role.name == name)
}

fn refusal(what: String) -> AccessError {
    AccessError::Unauthorized(format!("You are not authorized to view {what}"))
}

fn flag(is_set: bool) -> Vec<u8> {
    vec![is_set.into()]
}

/// As in Cassandra, an empty list is no result at all.
fn answer<const N: usize>(
    table: &str,
    columns: [(&str, Type); N],
    rows: impl Iterator<Item = [Vec<u8>; N]>,
) -> Outcome {
    let (mut values, mut count) = (Vec::new(), 0);
    for row in rows {
        row.iter().for_each(|value| put_value(&mut values, Some(value)));
        count += 1;
    }
    if count == 0 {
        return Outcome::Void;
    }
    let specs = columns.map(|(name, kind)| ColumnSpec { name: name.into(), kind });
    let columns = Columns::new("system_auth", table, specs.into()).into();
    Outcome::Rows(Rows { columns, count, values, paging_state: None })
}
