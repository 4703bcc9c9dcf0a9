//! Writes the CQL that would create a keyspace, a type, a table or an index again.

use quoit_model::schema::{
    Column, Compression, Family, Hint, Index, Keyspace, Order, Role, SyncMode, Table,
};
use quoit_model::value::{Type, UserType, quote_name, quote_text, quote_type_name};

use crate::system;

pub(super) fn create_keyspace(keyspace: &Keyspace) -> String {
    let (strategy, options) = system::replication_of(keyspace);
    let options = options.iter().map(|(name, value)| (*name, value.as_str()));
    let replication = map(std::iter::once(("class", strategy)).chain(options));
    let name = quote_name(&keyspace.name);
    let sloppy = if keyspace.sloppy_quorum { " AND sloppy_quorum = true" } else { "" };
    let statement = format!(
        "CREATE KEYSPACE {name} WITH replication = {replication} AND durable_writes = {}{sloppy};",
        keyspace.durable_writes
    );
    for_reference_if_built_in(&keyspace.name, statement)
}

pub(super) fn create_type(UserType { keyspace, name, fields }: &UserType) -> String {
    let fields = fields.iter().map(|field| declaration(&field.name, &field.kind, false));
    let fields = Vec::from_iter(fields).join(",\n    ");
    format!("CREATE TYPE {}.{} (\n    {fields}\n);", quote_name(keyspace), quote_type_name(name))
}

fn declaration(name: &str, kind: &Type, is_static: bool) -> String {
    format!("{} {kind}{}", quote_name(name), if is_static { " static" } else { "" })
}

pub(super) fn create_table(table: &Table, internals: bool) -> String {
    let (partition_key, clustering) = (table.partition_key(), table.clustering());
    let has_one_key = partition_key.len() + clustering.len() == 1;
    let definition = |column: &Column| {
        let suffix = if has_one_key && column.role.is_key() { " PRIMARY KEY" } else { "" };
        match column.kind.part(1).filter(|_| table.is_family(column.id)) {
            Some(values) => format!("{} family<{values}>", quote_name(&column.name)),
            None => declaration(&column.name, &column.kind, column.role == Role::Static) + suffix,
        }
    };
    // Cassandra lists the columns that are not frozen after the others of their role.
    let mut columns = Vec::from_iter(&table.columns);
    columns.sort_by_key(|it| (it.role == Role::Regular, it.kind.is_multi_cell()));
    let mut lines: Vec<_> = columns.into_iter().map(definition).collect();
    if !has_one_key {
        let name = |column: &Column| quote_name(&column.name).into_owned();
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
        quote_name(&table.keyspace),
        quote_name(&table.name),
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
            format!("{} {order}", quote_name(&column.name))
        });
        properties.push(format!("CLUSTERING ORDER BY ({})", commas(orders)));
    }
    let options = &table.options;
    if options.is_causal {
        properties.push("conflict_resolution = 'causal'".into());
    }
    for Column { id, name, .. } in &table.columns {
        let options = table.families.get(id).map(family_options).filter(|it| !it.is_empty());
        properties.extend(options.map(|it| format!("FAMILY {} = {{{it}}}", quote_name(name))));
    }
    properties.push(format!("comment = {}", quote_text(&options.comment)));
    properties.push(format!("default_time_to_live = {}", options.default_time_to_live));
    properties.push(format!("gc_grace_seconds = {}", options.gc_grace_seconds));
    if options.sync == SyncMode::Periodic {
        properties.push("sync = 'periodic'".into());
    }
    properties.extend(options.hints.iter().map(|(name, hint)| match hint {
        Hint::Text(text) if is_bare_constant(text) => format!("{name} = {text}"),
        Hint::Text(text) => format!("{name} = {}", quote_text(text)),
        Hint::Map(pairs) => {
            format!("{name} = {}", map(pairs.iter().map(|(key, value)| (&key[..], &value[..]))))
        }
    }));
    properties
}

fn family_options(family: &Family) -> String {
    let rule = family.rule_in_force();
    let compression = family.compression.map(|compression| match compression {
        Compression::None => quote_text("none"),
        Compression::Zstd(level) => level.to_string(),
    });
    let options = [
        ("max_versions", rule.max_versions.map(|count| count.to_string())),
        ("max_age", rule.max_age_seconds.map(|seconds| quote_text(&age(seconds)))),
        ("locality_group", family.locality_group.as_deref().map(quote_text)),
        ("compression", compression),
    ];
    commas(options.into_iter().filter_map(|(name, value)| Some(format!("'{name}': {}", value?))))
}

/// In the largest unit that it is a whole number of.
fn age(seconds: u32) -> String {
    let mut units = [("d", 24 * 3600), ("h", 3600), ("m", 60)].into_iter();
    let (unit, size) = units.find(|(_, size)| seconds.is_multiple_of(*size)).unwrap_or(("s", 1));
    format!("{}{unit}", seconds / size)
}

pub(super) fn create_index(table: &Table, index: &Index) -> String {
    let (custom, using) = match &index.sai_class {
        Some(class) => ("CUSTOM ", format!(" USING {}", quote_text(class))),
        None => ("", String::new()),
    };
    format!(
        "CREATE {custom}INDEX {} ON {}.{} ({}){using};",
        quote_name(&index.name),
        quote_name(&table.keyspace),
        quote_name(&table.name),
        system::target_of(table, index),
    )
}

/// Keeps the output of `DESCRIBE FULL SCHEMA` runnable.
fn for_reference_if_built_in(keyspace: &str, statement: String) -> String {
    if system::is_system(keyspace) {
        format!("/* Built in, and shown for reference:\n{statement}\n*/")
    } else {
        statement
    }
}

fn is_bare_constant(text: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    matches!(text, "true" | "false") || text.splitn(2, '.').all(is_digits)
}

fn map<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    format!(
        "{{{}}}",
        commas(pairs.map(|(key, value)| format!("{}: {}", quote_text(key), quote_text(value))))
    )
}

fn commas(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}
