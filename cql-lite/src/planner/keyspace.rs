//! CREATE KEYSPACE.

use std::collections::BTreeMap;

use quoit_model::schema::{Hint, Replication, SchemaChange};

use super::{Context, name_fault};
use crate::CqlError;
use crate::ast::CreateKeyspace;
use crate::error::{Result, excerpt, invalid, unsupported};
use crate::plan::Definition;

const MAX_NAME_LENGTH: usize = 48;
const FACTOR: &str = "replication_factor";

pub(super) fn plan(create: &CreateKeyspace, context: &Context) -> Result<Definition> {
    let name = create.name.clone();
    if let Some(fault) = name_fault(&name, MAX_NAME_LENGTH) {
        invalid!("{fault}");
    }
    if context.is_system(&name) {
        invalid!("{name} is a system keyspace");
    }
    let Some(Hint::Map(options)) = create.options.get("replication") else {
        invalid!("a keyspace needs the option replication");
    };
    let replication = replication(options.clone(), context.datacenters)?;
    let warnings = shortages(&name, &replication, context.datacenters);
    let change = SchemaChange::CreateKeyspace { name, replication, sloppy_quorum: false };
    Ok(Definition { change, is_conditional: create.if_not_exists, warnings })
}

fn replication(mut options: BTreeMap<String, String>, datacenters: &[&str]) -> Result<Replication> {
    let refuse = |message: String| Err(CqlError::Config(message));
    let class = options.remove("class").unwrap_or_default();
    let default = options.remove(FACTOR).map(|text| factor(&text)).transpose()?;
    match class.strip_prefix("org.apache.cassandra.locator.").unwrap_or(&class) {
        "SimpleStrategy" => match options.keys().next() {
            Some(other) => {
                refuse(format!("SimpleStrategy takes only {FACTOR}, not {}", excerpt(other)))
            }
            None => Ok(Replication::Simple(default.unwrap_or(1))),
        },
        "NetworkTopologyStrategy" => {
            let mut factors = BTreeMap::new();
            if let Some(default) = default.or(options.is_empty().then_some(1)) {
                factors.extend(datacenters.iter().map(|&name| (name.to_owned(), default)));
            }
            for (name, text) in options {
                if !datacenters.contains(&&name[..]) {
                    let mut known = datacenters.to_vec();
                    known.sort_unstable();
                    known.dedup();
                    let (name, known) = (excerpt(&name), known.join(", "));
                    return refuse(format!(
                        "there is no datacentre {name}: the cluster has {known}"
                    ));
                }
                factors.insert(name, factor(&text)?);
            }
            factors.retain(|_, factor| *factor > 0);
            Ok(Replication::ByDatacenter(factors))
        }
        _ => {
            refuse("the replication class must be SimpleStrategy or NetworkTopologyStrategy".into())
        }
    }
}

fn factor(text: &str) -> Result<u16> {
    if text.contains('/') {
        return unsupported("transient replication");
    }
    let refusal = |_| {
        format!("a replication factor is a number from 0 to {}, not {}", u16::MAX, excerpt(text))
    };
    text.parse().map_err(refusal).map_err(CqlError::Config)
}

fn shortages(keyspace: &str, replication: &Replication, datacenters: &[&str]) -> Vec<String> {
    let shortage = |place: &str, factor: u16, nodes: usize| {
        (usize::from(factor) > nodes).then(|| {
            format!("keyspace {keyspace} has replication factor {factor}, but {place} has only {nodes} node(s)")
        })
    };
    match replication {
        Replication::Simple(factor) => {
            Vec::from_iter(shortage("the cluster", *factor, datacenters.len()))
        }
        Replication::ByDatacenter(factors) => factors
            .iter()
            .filter_map(|(name, factor)| {
                shortage(name, *factor, datacenters.iter().filter(|&other| other == name).count())
            })
            .collect(),
    }
}
