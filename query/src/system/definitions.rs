//! The system tables' columns and types, which are Cassandra 5's.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use quoit_model::Generation;
use quoit_model::schema::{
    Column, ColumnId, Keyspace, Order, Replication, Role, Schema, Table, TableOptions,
};
use quoit_model::value::Type;
use uuid::Uuid;

/// The keyspace, the name, how many clustering columns follow the partition key, and the columns.
type Definition = (&'static str, &'static str, usize, &'static [&'static str]);

const PEER: &str = "data_center text, host_id uuid, preferred_ip inet, rack text, release_version text, \
    schema_version uuid, tokens set<text>";

const COLUMN: &str = "keyspace_name text, table_name text, column_name text, clustering_order text, \
    column_name_bytes blob, kind text, position int, type text";

const PARTITION: &str =
    "keyspace_name text, table_name text, partition_token bigint, partition_key text";

const RATES: &str = "reads_per_second double, writes_per_second double";

const OPTIONS: &str = "additional_write_policy text, allow_auto_snapshot boolean, \
    bloom_filter_fp_chance double, caching frozen<map<text,text>>, cdc boolean, comment text, \
    compaction frozen<map<text,text>>, compression frozen<map<text,text>>, crc_check_chance double, \
    dclocal_read_repair_chance double, default_time_to_live int, extensions frozen<map<text,blob>>, \
    gc_grace_seconds int, id uuid, incremental_backups boolean, max_index_interval int, memtable text, \
    memtable_flush_period_in_ms int, min_index_interval int, read_repair text, \
    read_repair_chance double, speculative_retry text";

#[rustfmt::skip]
const DEFINITIONS: &[Definition] = &[
    ("system", "local", 0, &[
        "key text, bootstrapped text, broadcast_address inet, broadcast_port int, cluster_name text",
        "cql_version text, data_center text, gossip_generation int, host_id uuid, listen_address inet",
        "listen_port int, native_protocol_version text, partitioner text, quoit_version text, rack text",
        "release_version text, rpc_address inet, rpc_port int, schema_version uuid, tokens set<text>",
        "truncated_at map<uuid,blob>",
    ]),
    ("system", "IndexInfo", 1, &["table_name text, index_name text, value blob"]),
    ("system", "peers", 0, &["peer inet, rpc_address inet", PEER]),
    ("system", "peers_v2", 1, &[
        "peer inet, peer_port int, native_address inet, native_port int, preferred_port int", PEER,
    ]),
    ("system", "size_estimates", 3, &[
        "keyspace_name text, table_name text, range_start text, range_end text",
        "mean_partition_size bigint, partitions_count bigint",
    ]),
    ("system", "table_estimates", 4, &[
        "keyspace_name text, table_name text, range_type text, range_start text, range_end text",
        "mean_partition_size bigint, partitions_count bigint",
    ]),
    ("system_schema", "keyspaces", 0, &[
        "keyspace_name text, durable_writes boolean, replication frozen<map<text,text>>",
    ]),
    ("system_schema", "tables", 1, &["keyspace_name text, table_name text, flags frozen<set<text>>", OPTIONS]),
    ("system_schema", "columns", 2, &[COLUMN]),
    ("system_schema", "dropped_columns", 2, &[
        "keyspace_name text, table_name text, column_name text, dropped_time timestamp, kind text, type text",
    ]),
    ("system_schema", "types", 1, &[
        "keyspace_name text, type_name text, field_names frozen<list<text>>, field_types frozen<list<text>>",
    ]),
    ("system_schema", "indexes", 2, &[
        "keyspace_name text, table_name text, index_name text, kind text, options frozen<map<text,text>>",
    ]),
    ("system_schema", "views", 1, &[
        "keyspace_name text, view_name text, base_table_id uuid, base_table_name text",
        "include_all_columns boolean, where_clause text", OPTIONS,
    ]),
    ("system_schema", "functions", 2, &[
        "keyspace_name text, function_name text, argument_types frozen<list<text>>",
        "argument_names frozen<list<text>>, body text, called_on_null_input boolean, language text",
        "return_type text",
    ]),
    ("system_schema", "aggregates", 2, &[
        "keyspace_name text, aggregate_name text, argument_types frozen<list<text>>, final_func text",
        "initcond text, return_type text, state_func text, state_type text",
    ]),
    ("system_schema", "triggers", 2, &[
        "keyspace_name text, table_name text, trigger_name text, options frozen<map<text,text>>",
    ]),
    ("system_virtual_schema", "keyspaces", 0, &["keyspace_name text"]),
    ("system_virtual_schema", "tables", 1, &["keyspace_name text, table_name text, comment text"]),
    ("system_virtual_schema", "columns", 2, &[COLUMN]),
    ("system_views", "nodes", 0, &[
        "id uuid, name text, address inet, cql_port int, datacenter text, rack text, up boolean",
        "tokens int, share double, disk_bytes bigint, uptime_seconds bigint, version text",
        "state text, replaces uuid, weight double, voter boolean, bytes_moved_in bigint",
        "lowest_cluster_version int, highest_cluster_version int",
        "data_blocks_read bigint, index_pages_read bigint",
        "hint_bytes bigint, hints_delivered bigint, behind_seconds int, rows_repaired bigint",
        "ranges_mended bigint, repair_progress double, purge_horizon timestamp, purge_held_by text",
    ]),
    ("system_views", "cluster", 0, &[
        "name text, epoch bigint, leader uuid, remove_dead_after_seconds bigint, at_rest boolean",
        "cluster_version int",
        "changes frozen<list<text>>, move_step text, move_abandoned boolean, move_bytes_done bigint",
        "move_bytes_total bigint, waiting_for frozen<list<text>>, problems frozen<list<text>>",
    ]),
    ("system_views", "ring", 1, &[
        "keyspace_name text, node_id uuid, node_name text, owns double, fair_share double, will_own double",
    ]),
    ("system_views", "tables", 2, &[
        "keyspace_name text, table_name text, node_id uuid, node_name text, bytes bigint, files int",
        "damaged_files int, backlog_bytes bigint",
    ]),
    ("system_views", "load", 1, &[
        "node_id uuid, operation text, node_name text, requests bigint, errors bigint",
        "per_second double, errors_per_second double, p50_ms double, p99_ms double",
    ]),
    ("system_views", "hot_partitions", 2, &[PARTITION, RATES]),
    ("system_views", "large_partitions", 2, &[PARTITION, "bytes bigint"]),
    ("system_views", "busy_clients", 0, &["address inet", RATES]),
    ("system_traces", "sessions", 0, &[
        "session_id uuid, client inet, command text, coordinator inet, coordinator_port int",
        "duration int, parameters map<text,text>, request text, started_at timestamp",
    ]),
    ("system_traces", "events", 1, &[
        "session_id uuid, event_id timeuuid, activity text, source inet, source_elapsed int",
        "source_port int, thread text",
    ]),
    ("system_auth", "roles", 0, &[
        "role text, can_login boolean, is_superuser boolean, member_of set<text>, salted_hash text",
    ]),
    ("system_auth", "role_members", 1, &["role text, member text"]),
    ("system_auth", "role_permissions", 1, &["role text, resource text, permissions set<text>"]),
    // Cassandra spells it so.
    ("system_auth", "resource_role_permissons_index", 1, &["resource text, role text"]),
];

pub(crate) fn is_system(keyspace: &str) -> bool {
    schema().keyspaces.contains_key(keyspace)
}

/// Whether `system_virtual_schema` describes this keyspace, in place of `system_schema`.
pub(super) fn is_virtual(keyspace: &str) -> bool {
    matches!(keyspace, "system_virtual_schema" | "system_views")
}

pub(crate) fn schema() -> &'static Schema {
    static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
        let mut schema = Schema::default();
        for (id, definition) in (1..).zip(DEFINITIONS) {
            let table = table(Uuid::from_u128(id), definition);
            let keyspace = schema
                .keyspaces
                .entry(table.keyspace.clone())
                .or_insert_with(|| Keyspace::new(table.keyspace.clone(), Replication::Simple(1)));
            keyspace.tables.insert(table.name.clone(), Arc::new(table));
        }
        schema
    });
    &SCHEMA
}

fn table(id: Uuid, &(keyspace, name, clustering, columns): &Definition) -> Table {
    let mut columns: Vec<_> = columns.iter().flat_map(|some| some.split(", ")).collect();
    columns[1 + clustering..].sort_unstable();
    let column = |(index, text): (usize, &str)| {
        let (name, kind) = text.split_once(' ').expect("a name and a type");
        let role = match index {
            0 => Role::PartitionKey,
            _ if index <= clustering => Role::Clustering(Order::Ascending),
            _ => Role::Regular,
        };
        let id = ColumnId(ColumnId::FIRST.0 + index as u32);
        Column { id, name: name.into(), kind: parse_type(kind, false).expect("a known type"), role }
    };
    Table {
        keyspace: keyspace.into(),
        name: name.into(),
        id,
        generation: Generation::default(),
        columns: columns.into_iter().enumerate().map(column).collect(),
        options: TableOptions::default(),
        families: BTreeMap::new(),
        indexes: Vec::new(),
        dropped: BTreeMap::new(),
    }
}

fn parse_type(text: &str, frozen: bool) -> Option<Type> {
    let scalar = |name| Type::scalar(name).map(Arc::new);
    let Some(open) = text.strip_suffix('>') else { return Type::scalar(text) };
    match open.split_once('<')? {
        ("frozen", inner) => parse_type(inner, true),
        ("list", element) => Some(Type::List { element: scalar(element)?, frozen }),
        ("set", element) => Some(Type::Set { element: scalar(element)?, frozen }),
        (_, pair) => {
            let (key, value) = pair.split_once(',')?;
            Some(Type::Map { key: scalar(key)?, value: scalar(value)?, frozen })
        }
    }
}
