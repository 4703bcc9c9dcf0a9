//! The statements that give Quoit the source's schema.

use std::collections::BTreeMap;

use quoit_model::value::{quote_name, quote_type_name};
use serde_json::Value;

use super::catalog::{IndexEntry, TableEntry, TypeEntry};
use super::kind::Kind;
use super::table::{Table, commas};
use crate::client::quote_text;

pub const OPTIONS: [&str; 2] = ["comment", "gc_grace_seconds"];
/// Quoit only keeps these to show them.
pub const TUNING: [&str; 11] = [
    "additional_write_policy",
    "bloom_filter_fp_chance",
    "caching",
    "compaction",
    "compression",
    "crc_check_chance",
    "max_index_interval",
    "memtable_flush_period_in_ms",
    "min_index_interval",
    "read_repair",
    "speculative_retry",
];

/// The source's datacentres if Quoit has them all, or else its largest factor in each of Quoit's.
/// No factor is above the number of `nodes` in its datacentre.
pub fn replication(source: &BTreeMap<String, String>, nodes: &BTreeMap<String, usize>) -> String {
    // Transient replicas are written as "3/1".
    let factor = |text: &str| text.split('/').next()?.parse::<usize>().ok();
    let factors = source.iter().filter_map(|(name, text)| Some((name, factor(text)?)));
    let mut factors: BTreeMap<_, _> = factors.filter(|(_, factor)| *factor > 0).collect();
    if factors.is_empty() || !factors.keys().all(|name| nodes.contains_key(*name)) {
        let largest = factors.values().copied().max().unwrap_or(3);
        factors = nodes.keys().map(|name| (name, largest)).collect();
    }
    let factors =
        factors.iter().map(|(it, n)| format!("{}: {}", quote_text(it), nodes[*it].min(*n)));
    format!("{{'class': 'NetworkTopologyStrategy', {}}}", commas(factors))
}

/// `None` if one has a custom type.
pub fn fields(entry: &TypeEntry) -> Option<Vec<(&String, Kind)>> {
    let fields = entry.field_names.iter().zip(&entry.field_types);
    fields.map(|(name, kind)| Some((name, Kind::parse(kind)?))).collect()
}

pub fn user_type(keyspace: &str, entry: &TypeEntry) -> Option<String> {
    let fields = fields(entry)?.into_iter().map(|(it, kind)| format!("{} {kind}", quote_name(it)));
    let (keyspace, name) = (quote_name(keyspace), quote_type_name(&entry.type_name));
    Some(format!("CREATE TYPE IF NOT EXISTS {keyspace}.{name} ({})", commas(fields)))
}

pub fn table(table: &Table, entry: &TableEntry, options: &[&str]) -> String {
    let columns = table.columns().map(|column| {
        format!("{column} {}{}", column.kind, if column.is_static() { " STATIC" } else { "" })
    });
    let (partition, clustering) = table.key.split_at(table.partition_key().len());
    let mut key = format!("({})", commas(partition));
    let mut with = vec![format!("default_time_to_live = {}", table.default_ttl)];
    if !clustering.is_empty() {
        key = format!("{key}, {}", commas(clustering));
        let order = clustering
            .iter()
            .map(|it| format!("{it} {}", if it.is_descending { "DESC" } else { "ASC" }));
        with.insert(0, format!("CLUSTERING ORDER BY ({})", commas(order)));
    }
    let given = |name: &&str| Some(format!("{name} = {}", option(entry.options.get(*name)?)?));
    with.extend(options.iter().filter_map(given));
    let (columns, with) = (commas(columns), with.join(" AND "));
    format!("CREATE TABLE IF NOT EXISTS {table} ({columns}, PRIMARY KEY ({key})) WITH {with}")
}

fn option(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        Value::String(text) => Some(quote_text(text)),
        Value::Object(map) => {
            Some(map_literal(map.iter().filter_map(|(key, it)| Some((&key[..], it.as_str()?)))))
        }
        _ => None,
    }
}

fn map_literal<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    format!(
        "{{{}}}",
        commas(entries.map(|(key, it)| format!("{}: {}", quote_text(key), quote_text(it))))
    )
}

/// `None` unless it is on one column.
pub fn index(table: &Table, entry: &IndexEntry) -> Option<String> {
    let target = entry.options.get("target")?;
    let of_parts = ["keys", "values", "entries", "full"].into_iter().find_map(|part| {
        Some((part, target.strip_prefix(part)?.strip_prefix('(')?.strip_suffix(')')?))
    });
    let name = of_parts.map_or(&target[..], |(_, name)| name);
    let unquoted = name.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
    let name = unquoted.map_or(name.into(), |it| it.replace("\"\"", "\""));
    let column = table.columns().find(|it| it.name == name)?;
    let target = of_parts.map_or(column.to_string(), |(part, _)| format!("{part}({column})"));

    let (name, class) = (quote_name(&entry.index_name), entry.options.get("class_name"));
    let custom = if class.is_some() { "CUSTOM " } else { "" };
    let mut cql = format!("CREATE {custom}INDEX IF NOT EXISTS {name} ON {table} ({target})");
    cql.extend(class.map(|class| format!(" USING {}", quote_text(class))));
    let options = entry.options.iter().map(|(key, value)| (&key[..], &value[..]));
    let mut options = options.filter(|(key, _)| !["target", "class_name"].contains(key)).peekable();
    if options.peek().is_some() {
        cql += &format!(" WITH OPTIONS = {}", map_literal(options));
    }
    Some(cql)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replication_fits_quoits_datacentres() {
        let nodes = BTreeMap::from([("east".into(), 5), ("west".into(), 2)]);
        let mapped = |source: &[(&str, &str)]| {
            let source = source.iter().map(|&(key, value)| (key.into(), value.into())).collect();
            replication(&source, &nodes).replace("'class': 'NetworkTopologyStrategy', ", "")
        };
        assert_eq!(mapped(&[("class", "N"), ("east", "3/1"), ("old", "0")]), "{'east': 3}");
        assert_eq!(mapped(&[("east", "1"), ("north", "3")]), "{'east': 3, 'west': 2}");
        assert_eq!(mapped(&[("replication_factor", "1")]), "{'east': 1, 'west': 1}");
    }
}
