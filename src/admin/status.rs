//! `quoit admin status`: the nodes, and what each table takes on them.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use jiff::Timestamp;
use scylla::value::CqlTimestamp;
use serde::{Serialize, Serializer};
use uuid::Uuid;

use crate::client::{Align, Client, Column, Table, printable};

/// The field names are those of `--json`.
#[derive(Serialize)]
pub struct Status {
    nodes: Vec<Node>,
    /// A table's shares are next to one another.
    tables: Vec<Share>,
}

#[derive(Serialize, scylla::DeserializeRow)]
struct Node {
    name: String,
    id: Uuid,
    address: IpAddr,
    cql_port: i32,
    datacenter: String,
    rack: String,
    up: bool,
    tokens: i32,
    share: f64,
    disk_bytes: Option<i64>,
    uptime_seconds: Option<i64>,
    version: Option<String>,
    behind_seconds: Option<i32>,
    hint_bytes: Option<i64>,
    #[serde(serialize_with = "as_text")]
    purge_horizon: Option<CqlTimestamp>,
    purge_held_by: Option<String>,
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
        let query = "SELECT name, id, address, cql_port, datacenter, rack, up, tokens, share, \
                     disk_bytes, uptime_seconds, version, behind_seconds, hint_bytes, \
                     purge_horizon, purge_held_by FROM system_views.nodes";
        let result = client.execute(query).await.context("cannot list the nodes")?;
        let mut nodes: Vec<Node> = result.into_rows_result()?.rows()?.collect::<Result<_, _>>()?;
        nodes.sort_by_key(|node| (node.datacenter.clone(), node.address, node.cql_port));

        let query = "SELECT keyspace_name, table_name, node_name, bytes, files, damaged_files, \
                     backlog_bytes FROM system_views.tables";
        let result = client.execute(query).await.context("cannot list the tables")?;
        let mut tables: Vec<Share> =
            result.into_rows_result()?.rows()?.collect::<Result<_, _>>()?;
        tables.sort_by_cached_key(|share| (share.table(), share.node_name.clone()));
        Ok(Self { nodes, tables })
    }

    pub fn into_text(self) -> String {
        let purging = self.purging();
        let nodes = lay_out(
            &["name", "state", "address", "datacenter", "rack", "version"],
            &["tokens", "share", "disk", "uptime", "behind", "hints"],
            self.nodes.into_iter().map(Node::into_row),
        );
        if self.tables.is_empty() {
            return nodes;
        }
        let totals = self.tables.chunk_by(|a, b| a.table() == b.table()).map(total_row);
        let tables = lay_out(&["table"], &["size", "files", "compaction backlog"], totals);
        let damage: String = self.tables.iter().filter_map(Share::damage).collect();
        format!("{nodes}\n{tables}\n{purging}\n{damage}")
    }

    /// The lowest purge horizon of the nodes that answered, and all that holds it back.
    fn purging(&self) -> String {
        let answered = self.nodes.iter().filter(|node| node.version.is_some());
        let horizon = answered.map(|node| node.purge_horizon.and_then(instant)).min().flatten();
        let horizon =
            horizon.map_or("none yet".into(), |time| time.strftime("%F %R UTC").to_string());
        let causes = self.nodes.iter().filter_map(|node| node.purge_held_by.as_deref());
        let causes: BTreeSet<_> = causes.flat_map(|causes| causes.split("; ")).collect();
        match Vec::from_iter(causes).join("; ").as_str() {
            "" => format!("Purge horizon: {horizon}"),
            causes => format!("Purge horizon: {horizon}. Held back: {}", printable(causes)),
        }
    }
}

impl Node {
    fn into_row(self) -> Vec<String> {
        let unknown = || "-".to_owned();
        vec![
            self.name,
            if self.up { "up" } else { "DOWN" }.to_owned(),
            SocketAddr::new(self.address, self.cql_port as u16).to_string(),
            self.datacenter,
            self.rack,
            self.version.unwrap_or_else(unknown),
            self.tokens.to_string(),
            format!("{:.1}%", self.share * 100.0),
            self.disk_bytes.map_or_else(unknown, size),
            self.uptime_seconds.map_or_else(unknown, age),
            self.behind_seconds.map(i64::from).map_or_else(unknown, age),
            self.hint_bytes.map_or_else(unknown, size),
        ]
    }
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

fn lay_out(left: &[&str], right: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let left = left.iter().map(|name| Column::new(name, Align::Left));
    let right = right.iter().map(|name| Column::new(name, Align::Right));
    Table::new(left.chain(right).collect()).lay_out(&rows.collect::<Vec<_>>())
}

fn instant(time: CqlTimestamp) -> Option<Timestamp> {
    Timestamp::from_millisecond(time.0).ok()
}

fn as_text<S: Serializer>(time: &Option<CqlTimestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    time.and_then(instant).map(|time| time.to_string()).serialize(serializer)
}

fn size(bytes: i64) -> String {
    ByteSize(bytes as u64).to_string()
}

fn age(seconds: i64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        3600..86_400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_take_the_largest_unit_that_fits() {
        assert_eq!([59, 61, 3660, 90_000].map(age), ["59s", "1m 1s", "1h 1m", "1d 1h"]);
    }
}
