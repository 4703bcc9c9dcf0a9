//! The rows of `system_schema` and `system_virtual_schema`.

use std::collections::BTreeMap;

use quoit_model::schema::{
    Column, Hint, Index, IndexTarget, Keyspace, Order, Replication, Role, Schema, Table,
};
use quoit_model::value::{Type, UserType, quote_name, serialize_list, serialize_map};

use super::contents::{Contents, Datum};
use super::definitions::{is_system, is_virtual, schema};

const STRATEGY_PACKAGE: &str = "org.apache.cassandra.locator.";

/// What a table shows for the tuning hints that it did not give: Cassandra's defaults.
/// Some drivers fail on a null.
const USUAL_HINTS: [(&str, &str); 10] = [
    ("additional_write_policy", "99p"),
    ("bloom_filter_fp_chance", "0.01"),
    ("crc_check_chance", "1.0"),
    ("dclocal_read_repair_chance", "0.0"),
    ("max_index_interval", "2048"),
    ("memtable_flush_period_in_ms", "0"),
    ("min_index_interval", "128"),
    ("read_repair", "BLOCKING"),
    ("read_repair_chance", "0.0"),
    ("speculative_retry", "99p"),
];

const USUAL_MAP_HINTS: [(&str, &[(&str, &str)]); 4] = [
    ("caching", &[("keys", "ALL"), ("rows_per_partition", "NONE")]),
    ("compaction", &[("class", "org.apache.cassandra.db.compaction.SizeTieredCompactionStrategy")]),
    (
        "compression",
        &[
            ("chunk_length_in_kb", "16"),
            ("class", "org.apache.cassandra.io.compress.LZ4Compressor"),
        ],
    ),
    ("extensions", &[]),
];

/// `is_wanted` is asked about keyspaces' names, as key column 0, and tables', as column 1.
pub(super) fn fill(
    contents: &mut Contents,
    user_schema: &Schema,
    is_wanted: impl Fn(usize, &str) -> bool,
) {
    let wants_virtual = is_virtual(&contents.table.keyspace);
    let keyspaces = schema().keyspaces.values().chain(user_schema.keyspaces.values());
    let keyspaces =
        keyspaces.filter(|it| is_virtual(&it.name) == wants_virtual && is_wanted(0, &it.name));
    let tables = keyspaces.clone().flat_map(|keyspace| keyspace.tables.values());
    let tables = tables.filter(|table| is_wanted(1, &table.name));
    match contents.table.name.as_str() {
        "keyspaces" => keyspaces.for_each(|keyspace| add_keyspace(contents, keyspace)),
        "tables" => tables.for_each(|table| add_table(contents, table)),
        "columns" => tables.for_each(|table| add_columns(contents, table)),
        "dropped_columns" => tables.for_each(|table| add_dropped_columns(contents, table)),
        "types" => (keyspaces.flat_map(|keyspace| keyspace.types.values()))
            .for_each(|definition| add_type(contents, definition)),
        "indexes" => tables.for_each(|table| add_indexes(contents, table)),
        // There are no views, functions, aggregates or triggers.
        _ => {}
    }
}

/// A keyspace's strategy, by its short name, and that strategy's options.
pub(crate) fn replication_of(keyspace: &Keyspace) -> (&'static str, Vec<(&str, String)>) {
    match &keyspace.replication {
        _ if is_system(&keyspace.name) => ("LocalStrategy", Vec::new()),
        Replication::Simple(factor) => {
            ("SimpleStrategy", vec![("replication_factor", factor.to_string())])
        }
        Replication::ByDatacenter(factors) => {
            let options = factors
                .iter()
                .map(|(datacenter, factor)| (datacenter.as_str(), factor.to_string()));
            ("NetworkTopologyStrategy", options.collect())
        }
    }
}

/// What CREATE INDEX has in its parentheses.
pub(crate) fn target_of(table: &Table, index: &Index) -> String {
    let column = &table.columns[table.position_of(index)];
    let function = match index.target {
        IndexTarget::Whole if !column.kind.is_collection() => {
            return quote_name(&column.name).into();
        }
        IndexTarget::Whole => "full",
        IndexTarget::Keys => "keys",
        IndexTarget::Values => "values",
        IndexTarget::Entries => "entries",
    };
    format!("{function}({})", quote_name(&column.name))
}

fn add_keyspace(contents: &mut Contents, keyspace: &Keyspace) {
    let (strategy, options) = replication_of(keyspace);
    let mut replication = BTreeMap::from_iter(options);
    replication.insert("class", format!("{STRATEGY_PACKAGE}{strategy}"));
    let values = [
        ("durable_writes", keyspace.durable_writes.into()),
        ("replication", Datum(serialize_map(replication))),
    ];
    contents.add(&[(&keyspace.name).into()], values);
}

fn add_table(contents: &mut Contents, table: &Table) {
    let parse = |name, text: &str| contents.table.column(name)?.kind.parse(text).ok();
    let mut values = BTreeMap::new();
    values.extend(
        USUAL_HINTS.iter().filter_map(|&(name, text)| Some((name, Datum(parse(name, text)?)))),
    );
    values.extend(
        USUAL_MAP_HINTS.map(|(name, pairs)| (name, Datum(serialize_map(pairs.iter().copied())))),
    );
    for (name, hint) in &table.options.hints {
        let is_map = contents
            .table
            .column(name)
            .is_some_and(|column| matches!(column.kind, Type::Map { .. }));
        let value = match hint {
            Hint::Text(text) if !is_map => parse(name, text),
            Hint::Map(pairs) if is_map => Some(serialize_map(pairs)),
            _ => None,
        };
        values.extend(value.map(|value| (name.as_str(), Datum(value))));
    }
    // Without the first, drivers take the table for one with compact storage.
    let flags = ["compound"].into_iter().chain(table.has_counters().then_some("counter"));
    values.extend([
        ("comment", (&table.options.comment).into()),
        ("default_time_to_live", table.options.default_time_to_live.into()),
        ("gc_grace_seconds", table.options.gc_grace_seconds.into()),
        ("flags", Datum(serialize_list(flags))),
        ("id", table.id.into()),
    ]);
    contents.add(&[(&table.keyspace).into(), (&table.name).into()], values);
}

fn add_columns(contents: &mut Contents, table: &Table) {
    let first_clustering = table.partition_key().len() as i32;
    for (index, Column { name, kind, role, .. }) in (0..).zip(&table.columns) {
        let (role, position, order) = match role {
            Role::PartitionKey => ("partition_key", index, "none"),
            Role::Clustering(Order::Ascending) => ("clustering", index - first_clustering, "asc"),
            Role::Clustering(Order::Descending) => ("clustering", index - first_clustering, "desc"),
            Role::Static => ("static", -1, "none"),
            Role::Regular => ("regular", -1, "none"),
        };
        let values = [
            ("clustering_order", order.into()),
            ("column_name_bytes", name.into()),
            ("kind", role.into()),
            ("position", position.into()),
            ("type", (&kind.to_string()).into()),
        ];
        contents.add(&[(&table.keyspace).into(), (&table.name).into(), name.into()], values);
    }
}

fn add_indexes(contents: &mut Contents, table: &Table) {
    for index in &table.indexes {
        let target = target_of(table, index);
        let class = index.sai_class.as_ref().map(|class| ("class_name", class));
        let values = [
            ("kind", if class.is_some() { "CUSTOM" } else { "COMPOSITES" }.into()),
            ("options", Datum(serialize_map(class.into_iter().chain([("target", &target)])))),
        ];
        let key = [(&table.keyspace).into(), (&table.name).into(), (&index.name).into()];
        contents.add(&key, values);
    }
}

fn add_dropped_columns(contents: &mut Contents, table: &Table) {
    for (name, dropped) in &table.dropped {
        let values = [
            ("dropped_time", dropped.when.timestamp.div_euclid(1000).into()),
            ("kind", if dropped.is_static { "static" } else { "regular" }.into()),
            ("type", (&dropped.kind.to_string()).into()),
        ];
        contents.add(&[(&table.keyspace).into(), (&table.name).into(), name.into()], values);
    }
}

fn add_type(contents: &mut Contents, UserType { keyspace, name, fields }: &UserType) {
    let values = [
        ("field_names", Datum(serialize_list(fields.iter().map(|field| &field.name)))),
        ("field_types", Datum(serialize_list(fields.iter().map(|field| field.kind.to_string())))),
    ];
    contents.add(&[keyspace.into(), name.into()], values);
}
