//! `system_views.nodes` and `system_views.tables`: what each node reports of itself.

use std::collections::{BTreeMap, BTreeSet};

use quoit_coordinator::NodeReport;
use quoit_metadata::Standing;
use quoit_model::NodeId;

use super::contents::{Contents, Datum, present};
use super::topology::{Node, Topology};

pub(super) fn fill_nodes(
    contents: &mut Contents,
    topology: &Topology,
    voters: &BTreeSet<NodeId>,
    reports: &BTreeMap<NodeId, NodeReport>,
) {
    let (ring, tokens) = (topology.state.ring(), topology.tokens());
    for node in &topology.nodes {
        let mut values = vec![
            ("name", (&node.member.name).into()),
            ("address", node.cql_address.ip().into()),
            ("cql_port", node.cql_address.port().into()),
            ("datacenter", (&node.member.datacenter).into()),
            ("rack", (&node.member.rack).into()),
            ("up", node.up.into()),
            ("tokens", (tokens.get(&node.id).map_or(0, Vec::len) as u32).into()),
            ("share", ring.share_of(node.id).into()),
            ("voter", voters.contains(&node.id).into()),
            ("weight", node.member.weight.into()),
            ("lowest_cluster_version", node.member.versions.lowest.into()),
            ("highest_cluster_version", node.member.versions.highest.into()),
        ];
        values.extend(standing(node, topology));
        if let Some(report) = reports.get(&node.id) {
            values.push(("disk_bytes", report.disk_bytes.into()));
            values.push(("uptime_seconds", report.uptime_seconds.into()));
            values.push(("data_blocks_read", report.page_reads.blocks.into()));
            values.push(("index_pages_read", report.page_reads.sections.into()));
            values.push(("version", (&report.version).into()));
            values.extend(healing(report));
        }
        contents.add(&[node.id.0.into()], values);
    }
}

/// What is becoming of a node.
fn standing(node: &Node, topology: &Topology) -> impl Iterator<Item = (&'static str, Datum)> {
    let is_replaced_by_it = |other: &&Node| matches!(other.member.standing, Standing::Dead { replacement, .. } if replacement == Some(node.id));
    let replaced = topology.nodes.iter().find(is_replaced_by_it);
    let (state, replaced) = match node.member.standing {
        Standing::Dead { .. } => ("dead", None),
        Standing::Leaving => ("leaving", None),
        Standing::Staying if topology.state.is_on_ring(node.id) => ("normal", None),
        Standing::Staying => (if replaced.is_some() { "replacing" } else { "joining" }, replaced),
    };
    [("state", state.into())].into_iter().chain(replaced.map(|it| ("replaces", it.id.0.into())))
}

fn healing(report: &NodeReport) -> impl Iterator<Item = (&'static str, Datum)> {
    let (healing, activity) = (&report.healing, &report.activity);
    let horizon_millis = Some(u64::from(healing.horizon) * 1000).filter(|&it| it > 0);
    let values = [
        ("hint_bytes", Some(healing.hint_bytes.into())),
        ("hints_delivered", Some(activity.hints_delivered.into())),
        ("behind_seconds", Some(healing.behind_seconds.into())),
        ("rows_repaired", Some(activity.rows_repaired.into())),
        ("ranges_mended", Some(activity.ranges_mended.into())),
        ("bytes_moved_in", Some(activity.bytes_moved_in.into())),
        ("repair_progress", healing.repair_progress.map(Datum::from)),
        ("purge_horizon", horizon_millis.map(Datum::from)),
        ("purge_held_by", healing.held_back_by.as_ref().map(Datum::from)),
    ];
    present(values)
}

/// A row for each table and each node that reported.
pub(super) fn fill_tables(
    contents: &mut Contents,
    topology: &Topology,
    reports: &BTreeMap<NodeId, NodeReport>,
) {
    let keyspaces = topology.state.schema.keyspaces.values();
    for table in keyspaces.flat_map(|keyspace| keyspace.tables.values()) {
        for node in &topology.nodes {
            let Some(report) = reports.get(&node.id) else { continue };
            let stats = report.tables.get(&table.generation).copied().unwrap_or_default();
            let values = [
                ("node_name", (&node.member.name).into()),
                ("bytes", stats.bytes.into()),
                ("files", stats.files.into()),
                ("damaged_files", stats.damaged_files.into()),
                ("backlog_bytes", stats.backlog_bytes.into()),
            ];
            let key = [(&table.keyspace).into(), (&table.name).into(), node.id.0.into()];
            contents.add(&key, values);
        }
    }
}
