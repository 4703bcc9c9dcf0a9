//! Copies roles, with their hashed passwords, memberships and grants.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use quoit_model::access::{ADMIN, Permission, Permissions, Resource};
use quoit_model::value::quote_name;
use serde::Deserialize;
use serde_json::Value;

use super::report::Report;
use super::schema::{optional, text};
use super::side::{Side, refusal};
use crate::client::{Failure, quote_text};

/// Every Cassandra has it, and many with the password that it came with.
const DEFAULT_ROLE: &str = "cassandra";

/// Each table of `system_auth` that confines a role, with its column and what that lists.
const CONFINEMENTS: [(&str, &str, &str); 2] =
    [("network_permissions", "dcs", "datacentres"), ("cidr_permissions", "cidr_groups", "CIDRs")];

#[derive(Deserialize)]
struct RoleEntry {
    role: String,
    can_login: Option<bool>,
    is_superuser: Option<bool>,
    member_of: Option<Vec<String>>,
    salted_hash: Option<String>,
}

#[derive(Deserialize)]
struct GrantEntry {
    role: String,
    resource: String,
    permissions: Option<Vec<String>>,
}

/// For an import that was not asked to copy them.
pub async fn name(source: &Side<'_>, report: &Report) -> Result<()> {
    let roles = optional(source, "role FROM system_auth.roles").await?;
    for role in
        roles.iter().map(|it| text(it, "role")).filter(|it| ![DEFAULT_ROLE, ADMIN].contains(it))
    {
        report.not_kept(format_args!("the role {role}, and its permissions: --roles copies them"));
    }
    Ok(())
}

/// A role that Quoit has is left alone, so a second run gives back nothing that was revoked there.
pub async fn copy(source: &Side<'_>, quoit: &Side<'_>, report: &Report) -> Result<()> {
    let advice = "--roles needs a superuser on both sides";
    let roles: Vec<RoleEntry> = source.json("* FROM system_auth.roles").await.context(advice)?;
    let grants = source.json("* FROM system_auth.role_permissions").await;
    let grants: Vec<GrantEntry> = grants.context(advice)?;
    let present: Vec<Value> = quoit.system("role FROM system_auth.roles").await.context(advice)?;
    let confined = confined_roles(source).await.context(advice)?;

    let mut created = BTreeSet::new();
    for entry @ RoleEntry { role, .. } in &roles {
        let what = format!("the role {role}");
        let limit = confined.get(role).filter(|_| entry.can_login == Some(true));
        if role == DEFAULT_ROLE {
            report.not_kept(format_args!("{what}: Quoit's own superuser is admin"));
        } else if present.iter().any(|it| text(it, "role") == role) {
            report.not_kept(format_args!("{what}: Quoit has one, which is left as it is"));
        } else if attempt(quoit, &entry.creation(limit.is_some()), &what, report).await? {
            created.insert(&role[..]);
            if let Some(places) = limit {
                report.not_kept(format_args!(
                    "the login of {role}, which the source limits to some {places}. To allow it \
                     from anywhere: ALTER ROLE {} WITH LOGIN = true",
                    quote_text(role)
                ));
            }
        }
    }
    for entry in roles.iter().filter(|it| created.contains(&it.role[..])) {
        entry.complete(quoit, report).await?;
    }
    for entry in grants.iter().filter(|it| created.contains(&it.role[..])) {
        entry.grant(quoit, report).await?;
    }
    report.say(format_args!("Created roles: {}", created.len()));
    Ok(())
}

/// Each role that may log in only from some places, with what those are.
async fn confined_roles(source: &Side<'_>) -> Result<BTreeMap<String, &'static str>> {
    let mut roles = BTreeMap::new();
    for (table, column, places) in CONFINEMENTS {
        let entries: Vec<Value> = match source.json(&format!("* FROM system_auth.{table}")).await {
            // An older version lacks the table. Any other refusal could hide a limit.
            Err(error)
                if matches!(
                    error.downcast_ref::<Failure>(),
                    Some(Failure::Refused { class: "Invalid", .. })
                ) =>
            {
                continue;
            }
            entries => entries?,
        };
        for entry in &entries {
            if entry[column].as_array().is_some_and(|it| !it.is_empty()) {
                roles.insert(text(entry, "role").to_owned(), places);
            }
        }
    }
    Ok(roles)
}

impl RoleEntry {
    /// Quoit cannot confine a role, so it keeps a confined one out.
    fn creation(&self, is_confined: bool) -> String {
        let login = self.can_login == Some(true) && !is_confined;
        let superuser = self.is_superuser == Some(true);
        let name = quote_text(&self.role);
        format!("CREATE ROLE IF NOT EXISTS {name} WITH LOGIN = {login} AND SUPERUSER = {superuser}")
    }

    async fn complete(&self, quoit: &Side<'_>, report: &Report) -> Result<()> {
        let (name, password) = (quote_text(&self.role), format!("the password of {}", self.role));
        if let Some(hash) = &self.salted_hash {
            let cql = format!("ALTER ROLE {name} WITH HASHED PASSWORD = {}", quote_text(hash));
            attempt(quoit, &cql, &password, report).await?;
        } else if self.can_login == Some(true) {
            report.not_kept(format_args!("{password}: the source shows none"));
        }
        for parent in self.member_of.iter().flatten() {
            let what = format!("the grant of {parent} to {}", self.role);
            attempt(quoit, &format!("GRANT {} TO {name}", quote_text(parent)), &what, report)
                .await?;
        }
        Ok(())
    }
}

impl GrantEntry {
    async fn grant(&self, quoit: &Side<'_>, report: &Report) -> Result<()> {
        let names = self.permissions.as_deref().unwrap_or_default();
        let what = |names: &str| format!("{names} on {} for {}", self.resource, self.role);
        let resource = Resource::from_path(&self.resource);
        let applicable = resource.map_or(Permissions::NONE, |it| it.applicable());
        let is_named = |it: &Permission| names.iter().any(|name| name == it.name());
        let kept = Permissions::from_iter(applicable.iter().filter(is_named));
        if let Some(resource) = resource.filter(|_| !kept.is_empty()) {
            let cql =
                format!("GRANT {kept} ON {} TO {}", written(resource), quote_text(&self.role));
            attempt(quoit, &cql, &what(&kept.to_string()), report).await?;
        }
        let others = names.iter().filter(|name| kept.iter().all(|it| it.name() != *name));
        let others = Vec::from_iter(others.map(String::as_str)).join(", ");
        if !others.is_empty() {
            report.not_kept(format_args!("{}: Quoit has no such thing", what(&others)));
        }
        Ok(())
    }
}

/// Whether Quoit took the statement. Its text is never shown, since it may hold a hash.
async fn attempt(quoit: &Side<'_>, cql: &str, what: &str, report: &Report) -> Result<bool> {
    let cause = quoit.define(cql).await.err().map(refusal).transpose()?;
    Ok(cause.inspect(|cause| report.not_kept(format_args!("{what}: {cause}"))).is_none())
}

fn written(resource: Resource<&str>) -> String {
    let dotted = |names: &[&str]| Vec::from_iter(names.iter().map(|it| quote_name(it))).join(".");
    match resource {
        Resource::AllKeyspaces => "ALL KEYSPACES".into(),
        Resource::Keyspace(name) => format!("KEYSPACE {}", quote_name(name)),
        Resource::AllTables(name) => format!("ALL TABLES IN KEYSPACE {}", quote_name(name)),
        Resource::Table(keyspace, table) => format!("TABLE {}", dotted(&[keyspace, table])),
        Resource::Family(keyspace, table, name) => {
            format!("FAMILY {}", dotted(&[keyspace, table, name]))
        }
        Resource::AllRoles => "ALL ROLES".into(),
        Resource::Role(name) => format!("ROLE {}", quote_text(name)),
    }
}
