//! `quoit admin status`: the nodes, and what each table takes on them.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use anyhow::{Context, Result};
use serde::Serialize;

use super::overview::{Node, Overview, instant};
use super::text::{age, lay_out, percent, size};
use crate::client::{Client, printable};

/// The field names are those of `--json`.
#[derive(Serialize)]
pub struct Status {
    #[serde(flatten)]
    overview: Overview,
    /// A table's shares are next to one another.
    tables: Vec<Share>,
}

/// What one node holds of one table.
#[derive(Serialize, scylla::DeserializeRow)]
struct Share {
    keyspace_name: String,
    table_name: String,
    node_name: String,
    bytes: i64,
    files: i32,
    damaged_files: i32,
    backlog_bytes: i64,
}

impl Status {
    pub async fn fetch(client: &mut Client) -> Result<Self> {
        let overview = Overview::fetch(client).await?;
        let query = "SELECT keyspace_name, table_name, node_name, bytes, files, damaged_files, \
                     backlog_bytes FROM system_views.tables";
        let mut tables: Vec<Share> = client.rows(query).await.context("cannot list the tables")?;
        tables.sort_by_cached_key(|share| (share.table(), share.node_name.clone()));
        Ok(Self { overview, tables })
    }

    pub fn into_text(self) -> String {
        let Overview { cluster, nodes } = &self.overview;
        let nodes = lay_out(
            &["name", "id", "state", "address", "datacenter", "rack", "version"],
            &["weight", "share", "disk", "uptime", "behind", "hints"],
            nodes.iter().map(node_row),
        );
        let removal = cluster.remove_dead_after_seconds.map(|seconds| {
            format!("A node that is down for {} is removed automatically.\n", age(seconds))
        });
        let (purging, news) =
            (self.purging(), removal.unwrap_or_default() + &self.upgrading() + &cluster.news());
        if self.tables.is_empty() {
            return format!("{nodes}\n{news}");
        }
        let totals = self.tables.chunk_by(|a, b| a.table() == b.table()).map(total_row);
        let tables = lay_out(&["table"], &["size", "files", "compaction backlog"], totals);
        let damage: String = self.tables.iter().filter_map(Share::damage).collect();
        format!("{nodes}\n{tables}\n{purging}\n{news}{damage}")
    }

    /// A line about the cluster's version, if any node speaks a later one.
    fn upgrading(&self) -> String {
        let version = self.overview.cluster.cluster_version;
        let living = self.overview.nodes.iter().filter(|node| node.state != "dead");
        let ahead = living.clone().filter(|node| node.highest_cluster_version > version);
        match (ahead.count(), living.count()) {
            (0, _) => String::new(),
            (ahead, all) => format!(
                "The cluster runs at version {version}, and {ahead} of its {all} nodes speak a \
                 later one. Once all do, `quoit admin upgrade` raises it.\n"
            ),
        }
    }

    /// The lowest purge horizon of the nodes that answered, and all that holds it back.
    fn purging(&self) -> String {
        let answered = self.overview.nodes.iter().filter(|node| node.version.is_some());
        let horizon = answered.map(|node| node.purge_horizon.and_then(instant)).min().flatten();
        let horizon =
            horizon.map_or("none yet".into(), |time| time.strftime("%F %R UTC").to_string());
        let causes = self.overview.nodes.iter().filter_map(|node| node.purge_held_by.as_deref());
        let causes: BTreeSet<_> = causes.flat_map(|causes| causes.split("; ")).collect();
        match Vec::from_iter(causes).join("; ").as_str() {
            "" => format!("Purge horizon: {horizon}"),
            causes => format!("Purge horizon: {horizon}. Held back: {}", printable(causes)),
        }
    }
}

fn node_row(node: &Node) -> Vec<String> {
    let unknown = || "-".to_owned();
    vec![
        node.name.clone(),
        node.short_id(),
        node.condition(),
        SocketAddr::new(node.address, node.cql_port as u16).to_string(),
        node.datacenter.clone(),
        node.rack.clone(),
        node.version.clone().unwrap_or_else(unknown),
        node.weight.to_string(),
        percent(node.share),
        node.disk_bytes.map_or_else(unknown, size),
        node.uptime_seconds.map_or_else(unknown, age),
        node.behind_seconds.map(i64::from).map_or_else(unknown, age),
        node.hint_bytes.map_or_else(unknown, size),
    ]
}

impl Share {
    fn table(&self) -> String {
        format!("{}.{}", self.keyspace_name, self.table_name)
    }

    fn damage(&self) -> Option<String> {
        let Self { damaged_files, files, .. } = self;
        let (table, node) = (self.table(), printable(&self.node_name));
        (*damaged_files > 0).then(|| {
            format!(
                "DAMAGED: {damaged_files} of the {files} files of {table} on {node}; \
                 `quoit admin repair` says why they are not mended\n"
            )
        })
    }
}

fn total_row(shares: &[Share]) -> Vec<String> {
    let total = |of: fn(&Share) -> i64| shares.iter().map(of).sum::<i64>();
    vec![
        shares[0].table(),
        size(total(|share| share.bytes)),
        total(|share| share.files.into()).to_string(),
        size(total(|share| share.backlog_bytes)),
    ]
}
