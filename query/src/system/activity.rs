//! The rows of the tables that say how busy the cluster is, and with what.

use quoit_metadata::ClusterState;
use quoit_monitor::{Monitor, Partition, Rates};

use super::contents::{Contents, Datum, present};
use crate::Asker;
use crate::keys::show_key;

pub(super) async fn fill(
    contents: &mut Contents<'_>,
    monitor: &Monitor,
    state: &ClusterState,
    asker: Asker,
) {
    match contents.table.name.as_str() {
        "load" => {
            for (node, load) in monitor.loads().await {
                let values = [
                    ("node_name", state.members.get(&node).map(|it| (&it.name).into())),
                    ("requests", Some(load.requests.into())),
                    ("errors", Some(load.errors.into())),
                    ("per_second", Some(load.per_second.into())),
                    ("errors_per_second", Some(load.errors_per_second.into())),
                    ("p50_ms", load.p50_ms.map(Datum::from)),
                    ("p99_ms", load.p99_ms.map(Datum::from)),
                ];
                contents.add(&[node.0.into(), (&load.operation).into()], present(values));
            }
        }
        "busy_clients" if !asker.is_superuser(&state.roles) => {}
        "busy_clients" => {
            for (address, rates) in monitor.busy_clients().await {
                contents.add(&[address.into()], per_second(rates));
            }
        }
        "hot_partitions" => {
            for (partition, rates) in monitor.hot_partitions().await {
                add_partition(contents, state, asker, partition, per_second(rates));
            }
        }
        _ => {
            for (partition, bytes) in monitor.large_partitions().await {
                add_partition(contents, state, asker, partition, [("bytes", bytes.into())]);
            }
        }
    }
}

fn per_second(rates: Rates) -> [(&'static str, Datum); 2] {
    [("reads_per_second", rates.reads.into()), ("writes_per_second", rates.writes.into())]
}

/// Passes over one whose table has since been dropped or truncated, or that the asker may not read.
fn add_partition(
    contents: &mut Contents,
    state: &ClusterState,
    asker: Asker,
    partition: Partition,
    figures: impl IntoIterator<Item = (&'static str, Datum)>,
) {
    let table = state.policy(partition.table).map(|policy| &policy.table);
    let Some(table) = table.filter(|it| asker.may_read(it, &state.roles)) else { return };
    let shown = partition.key.and_then(|key| show_key(table, &key.static_row()).ok());
    contents.add(
        &[(&table.keyspace).into(), (&table.name).into(), partition.token.0.into()],
        figures.into_iter().chain(shown.map(|key| ("partition_key", (&key).into()))),
    );
}
