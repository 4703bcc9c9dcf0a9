//! Writes the CQL that would create a keyspace or a table again.

use quoit_cql_lite::is_reserved;
use quoit_model::schema::{Column, Hint, Keyspace, Order, Role, Table};

use crate::system;

pub(super) fn create_keyspace(keyspace: &Keyspace) -> String {
    let (strategy, options) = system::replication_of(keyspace);
    let options = options.iter().map(|(name, value)| (*name, value.as_str()));
    let replication = map(std::iter::once(("class", strategy)).chain(options));
    let name = identifier(&keyspace.name);
    let statement = format!(
        "CREATE KEYSPACE {name} WITH replication = {replication} AND durable_writes = true;"
    );
    for_reference_if_built_in(&keyspace.name, statement)
}

pub(super) fn create_table(table: &Table, internals: bool) -> String {
    let (partition_key, clustering) = (table.partition_key(), table.clustering());
    let has_one_key = partition_key.len() + clustering.len() == 1;
    let definition = |column: &Column| {
        let suffix = match column.role {
            Role::PartitionKey if has_one_key => " PRIMARY KEY",
            Role::Static => " static",
            _ => "",
        };
        format!("{} {}{suffix}", identifier(&column.name), column.kind)
    };
    let mut lines: Vec<_> = table.columns.iter().map(definition).collect();
    if !has_one_key {
        let name = |column: &Column| identifier(&column.name);
        let first = match partition_key {
            [only] => name(only),
            many => format!("({})", commas(many.iter().map(name))),
        };
        lines.push(format!(
            "PRIMARY KEY ({})",
            commas(std::iter::once(first).chain(clustering.iter().map(name)))
        ));
    }

    let statement = format!(
        "CREATE TABLE {}.{} (\n    {}\n) WITH {};",
        identifier(&table.keyspace),
        identifier(&table.name),
        lines.join(",\n    "),
        properties(table, internals).join("\n    AND "),
    );
    for_reference_if_built_in(&table.keyspace, statement)
}

fn properties(table: &Table, internals: bool) -> Vec<String> {
    let mut properties = Vec::from_iter(internals.then(|| format!("ID = {}", table.id)));
    if !table.clustering().is_empty() {
        let orders = table.clustering().iter().map(|column| {
            let order =
                if column.role == Role::Clustering(Order::Descending) { "DESC" } else { "ASC" };
            format!("{} {order}", identifier(&column.name))
        });
        properties.push(format!("CLUSTERING ORDER BY ({})", commas(orders)));
    }
    let options = &table.options;
    properties.push(format!("comment = {}", string(&options.comment)));
    properties.push(format!("default_time_to_live = {}", options.default_time_to_live));
    properties.push(format!("gc_grace_seconds = {}", options.gc_grace_seconds));
    properties.extend(options.hints.iter().map(|(name, hint)| match hint {
        Hint::Text(text) if is_bare_constant(text) => format!("{name} = {text}"),
        Hint::Text(text) => format!("{name} = {}", string(text)),
        Hint::Map(pairs) => {
            format!("{name} = {}", map(pairs.iter().map(|(key, value)| (&key[..], &value[..]))))
        }
    }));
    properties
}

/// Keeps the output of `DESCRIBE FULL SCHEMA` runnable.
fn for_reference_if_built_in(keyspace: &str, statement: String) -> String {
    if system::is_system(keyspace) {
        format!("/* Built in, and shown for reference:\n{statement}\n*/")
    } else {
        statement
    }
}

/// A name, quoted if it would otherwise be read as something else.
pub(super) fn identifier(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
        && !is_reserved(name);
    if is_plain { name.into() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}

fn is_bare_constant(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    matches!(text, "true" | "false") || text.splitn(2, '.').all(is_digits)
}

fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn map<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    format!(
        "{{{}}}",
        commas(pairs.map(|(key, value)| format!("{}: {}", string(key), string(value))))
    )
}

fn commas(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
