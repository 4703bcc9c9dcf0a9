//! The nodes and the move, as one node sees them. The field names are those of `--json`.

use std::net::IpAddr;

use anyhow::{Context, Result};
use jiff::Timestamp;
use scylla::value::CqlTimestamp;
use serde::{Serialize, Serializer};
use uuid::Uuid;

use super::text::size;
use crate::client::{Client, printable};

#[derive(Serialize)]
pub struct Overview {
    pub cluster: Cluster,
    pub nodes: Vec<Node>,
}

#[derive(Serialize, scylla::DeserializeRow)]
pub struct Cluster {
    pub name: String,
    pub epoch: i64,
    pub leader: Option<Uuid>,
    pub remove_dead_after_seconds: Option<i64>,
    pub at_rest: bool,
    pub cluster_version: i32,
    changes: Vec<String>,
    move_step: Option<String>,
    move_abandoned: Option<bool>,
    move_bytes_done: Option<i64>,
    move_bytes_total: Option<i64>,
    waiting_for: Vec<String>,
    pub problems: Vec<String>,
}

#[derive(Serialize, scylla::DeserializeRow)]
pub struct Node {
    pub name: String,
    pub id: Uuid,
    pub address: IpAddr,
    pub cql_port: i32,
    pub datacenter: String,
    pub rack: String,
    pub up: bool,
    pub state: String,
    pub replaces: Option<Uuid>,
    pub weight: f64,
    pub voter: bool,
    pub tokens: i32,
    pub share: f64,
    pub disk_bytes: Option<i64>,
    pub uptime_seconds: Option<i64>,
    pub version: Option<String>,
    pub lowest_cluster_version: i32,
    pub highest_cluster_version: i32,
    pub bytes_moved_in: Option<i64>,
    pub behind_seconds: Option<i32>,
    pub hint_bytes: Option<i64>,
    #[serde(serialize_with = "as_text")]
    pub purge_horizon: Option<CqlTimestamp>,
    pub purge_held_by: Option<String>,
}

impl Overview {
    /// The nodes are as of the cluster's epoch, or later.
    pub async fn fetch(client: &mut Client) -> Result<Self> {
        let query = "SELECT name, epoch, leader, remove_dead_after_seconds, at_rest, changes, \
                     move_step, move_abandoned, move_bytes_done, move_bytes_total, waiting_for, \
                     problems, cluster_version FROM system_views.cluster";
        let cluster = client.rows(query).await.context("cannot ask about the cluster")?;
        let cluster = cluster.into_iter().next().context("system_views.cluster is empty")?;
        let asked = client.address();

        let query = "SELECT name, id, address, cql_port, datacenter, rack, up, state, replaces, \
                     weight, voter, tokens, share, disk_bytes, uptime_seconds, version, \
                     bytes_moved_in, behind_seconds, hint_bytes, purge_horizon, purge_held_by, \
                     lowest_cluster_version, highest_cluster_version \
                     FROM system_views.nodes";
        let mut nodes: Vec<Node> = client.rows(query).await.context("cannot list the nodes")?;
        anyhow::ensure!(client.address() == asked, "{asked} stopped answering: try again");
        nodes.sort_by_key(|node| (node.datacenter.clone(), node.address, node.cql_port, node.up));
        Ok(Self { cluster, nodes })
    }
}

impl Cluster {
    /// How far the move has come, and what it waits for.
    pub fn progress(&self) -> String {
        let mut line = match (&self.move_step, self.move_abandoned) {
            (None, _) => "the move has not begun".to_owned(),
            (Some(_), Some(true)) => "undoing a move".to_owned(),
            (Some(step), _) => format!("at the step '{step}'"),
        };
        if let Some((done, total @ 1..)) = self.move_bytes_done.zip(self.move_bytes_total) {
            let percent = 100.0 * done as f64 / total as f64;
            line += &format!(", with {} of {} copied ({percent:.0}%)", size(done), size(total));
        }
        if !self.waiting_for.is_empty() {
            line += &format!(". Waiting: {}", self.waiting_for.join("; "));
        }
        printable(&line).to_string()
    }

    /// The lines about the move and the problems. There are none if all is well.
    pub fn news(&self) -> String {
        let mut lines = Vec::new();
        if !self.at_rest {
            lines.extend(self.changes.iter().map(|it| format!("Moving: {}", printable(it))));
            lines.push(format!("Progress: {}", self.progress()));
        }
        lines.extend(self.problems.iter().map(|it| format!("ATTENTION: {}", printable(it))));
        lines.iter().map(|line| format!("{line}\n")).collect()
    }
}

impl Node {
    /// The start of its id, which commands take for the whole.
    pub fn short_id(&self) -> String {
        short(self.id)
    }

    /// Such as `up`, `DOWN, leaving` or `up, replacing 1f0c44a2`.
    pub fn condition(&self) -> String {
        let health = if self.up { "up" } else { "DOWN" };
        match (self.state.as_str(), self.replaces) {
            ("normal", _) => health.into(),
            (state, None) => format!("{health}, {state}"),
            (state, Some(id)) => format!("{health}, {state} {}", short(id)),
        }
    }
}

fn short(id: Uuid) -> String {
    format!("{:08x}", id.as_fields().0)
}

pub fn instant(time: CqlTimestamp) -> Option<Timestamp> {
    Timestamp::from_millisecond(time.0).ok()
}

fn as_text<S: Serializer>(time: &Option<CqlTimestamp>, serializer: S) -> Result<S::Ok, S::Error> {
    time.and_then(instant).map(|time| time.to_string()).serialize(serializer)
}
