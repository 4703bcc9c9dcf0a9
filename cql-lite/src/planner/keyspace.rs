//! CREATE KEYSPACE and ALTER KEYSPACE.

use std::collections::BTreeMap;

use quoit_model::schema::{Hint, Replication, SchemaChange};
use quoit_model::value::quote_text;

use super::Context;
use super::definition::name_fault;
use crate::ast::Options;
use crate::did_you_mean;
use crate::error::{Result, excerpt, invalid, misconfigured, unsupported};

pub(super) const MAX_NAME_LENGTH: usize = 48;
const FACTOR: &str = "replication_factor";
const CLASSES: [&str; 2] = ["SimpleStrategy", "NetworkTopologyStrategy"];

pub(super) fn create(name: String, options: &Options, context: &Context) -> Result<SchemaChange> {
    if let Some(fault) = name_fault(&name, MAX_NAME_LENGTH) {
        invalid!("{fault}");
    }
    if context.is_system(&name) {
        invalid!("{name} is a system keyspace");
    }
    let Some(Hint::Map(given)) = options.get("replication") else {
        invalid!("a keyspace needs the option replication");
    };
    Ok(SchemaChange::CreateKeyspace {
        name,
        replication: replication(given.clone(), None, context.datacenters)?,
        sloppy_quorum: flag(options, "sloppy_quorum").unwrap_or(false),
        durable_writes: flag(options, "durable_writes").unwrap_or(true),
    })
}

pub(super) fn alter(name: String, options: &Options, context: &Context) -> Result<SchemaChange> {
    let old = context.schema.keyspaces.get(&name).map(|keyspace| &keyspace.replication);
    let replication = match options.get("replication") {
        Some(Hint::Map(given)) if !given.is_empty() => {
            Some(replication(given.clone(), old, context.datacenters)?)
        }
        _ => None,
    };
    Ok(SchemaChange::AlterKeyspace {
        name,
        replication,
        sloppy_quorum: flag(options, "sloppy_quorum"),
        durable_writes: flag(options, "durable_writes"),
    })
}

fn flag(options: &Options, name: &str) -> Option<bool> {
    options.get(name).map(|value| matches!(value, Hint::Text(text) if text == "true"))
}

/// Factors that are not given come from `old`.
fn replication(
    mut given: BTreeMap<String, String>,
    old: Option<&Replication>,
    datacenters: &[&str],
) -> Result<Replication> {
    let class = given.remove("class").unwrap_or_default();
    let class = class.strip_prefix("org.apache.cassandra.locator.").unwrap_or(&class);
    let default = given.remove(FACTOR).map(|text| factor(&text)).transpose()?;
    let (usual, old_factors) = match old {
        Some(Replication::Simple(factor)) => (*factor, None),
        Some(Replication::ByDatacenter(factors)) => (1, Some(factors)),
        None => (1, None),
    };
    if !CLASSES.contains(&class) {
        let hint = did_you_mean(class, CLASSES).replace('"', "'");
        misconfigured!("the replication class must be {}{hint}", CLASSES.join(" or "));
    }
    if class == "SimpleStrategy" {
        if let Some(other) = given.keys().next() {
            misconfigured!("SimpleStrategy takes only {FACTOR}, not {}", excerpt(other));
        }
        return Ok(Replication::Simple(default.unwrap_or(usual)));
    }
    let mut factors = BTreeMap::new();
    if let Some(default) = default.or(given.is_empty().then_some(usual)) {
        factors.extend(datacenters.iter().map(|&name| (name.to_owned(), default)));
        // As in Cassandra, a datacentre's own factor changes only when it is named.
        factors.extend(old_factors.cloned().unwrap_or_default());
    }
    for (name, text) in given {
        if !datacenters.contains(&&name[..]) {
            let mut known = datacenters.to_vec();
            known.sort_unstable();
            known.dedup();
            let (name, known) = (excerpt(&name), known.join(", "));
            misconfigured!("there is no datacentre {name}: the cluster has {known}");
        }
        factors.insert(name, factor(&text)?);
    }
    factors.retain(|_, factor| *factor > 0);
    Ok(Replication::ByDatacenter(factors))
}

fn factor(text: &str) -> Result<u16> {
    if text.contains('/') {
        return unsupported("transient replication");
    }
    let Ok(factor) = text.parse() else {
        let (max, text) = (u16::MAX, excerpt(text));
        misconfigured!("a replication factor is a number from 0 to {max}, not {text}");
    };
    Ok(factor)
}

/// A warning if ALTER KEYSPACE with these options gives factors that its author may not expect.
pub(super) fn surprise(
    options: &Options,
    change: &SchemaChange,
    context: &Context,
) -> Option<String> {
    let SchemaChange::AlterKeyspace { name, replication: Some(new), .. } = change else {
        return None;
    };
    let Hint::Map(given) = options.get("replication")? else { return None };
    let old = &context.schema.keyspaces.get(name)?.replication;
    match (old, new, given.get(FACTOR)) {
        (Replication::ByDatacenter(_), Replication::Simple(usual), None) => Some(format!(
            "no {FACTOR} was given, so keyspace {name} gets {usual}, whatever its datacentres had"
        )),
        (_, Replication::ByDatacenter(factors), Some(wanted)) => {
            let wanted = factor(wanted).ok()?;
            let (kept, cures): (Vec<_>, Vec<_>) = factors
                .iter()
                .filter(|(place, factor)| **factor != wanted && !given.contains_key(*place))
                .map(|(place, factor)| {
                    (format!("{factor} in {place}"), format!("{}: {wanted}", quote_text(place)))
                })
                .unzip();
            (!kept.is_empty()).then(|| {
                format!(
                    "keyspace {name} keeps its factor of {}: {FACTOR} does not change one that a \
                     datacentre already has. To change it, add {} to the replication",
                    kept.join(" and "),
                    cures.join(", ")
                )
            })
        }
        _ => None,
    }
}

/// A warning for each place that has fewer nodes than replicas.
pub(super) fn shortages(
    keyspace: &str,
    replication: &Replication,
    datacenters: &[&str],
) -> Vec<String> {
    let warning = |(place, factor, nodes): (&str, u16, usize)| {
        format!(
            "keyspace {keyspace} has replication factor {factor}, but {place} has only {nodes} node(s)"
        )
    };
    replication.shortages(datacenters).into_iter().map(warning).collect()
}
