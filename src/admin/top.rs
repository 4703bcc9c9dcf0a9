//! `quoit admin top`: how busy each node is, and with which partitions and clients.

use std::net::IpAddr;

use anyhow::{Context, Result};
use scylla::DeserializeRow;
use serde::Serialize;

use super::text::{lay_out, size};
use crate::client::Client;

/// The field names are those of `--json`.
#[derive(Serialize)]
pub struct Top {
    load: Vec<Load>,
    hot_partitions: Vec<Hot>,
    large_partitions: Vec<Large>,
    busy_clients: Vec<Busy>,
}

#[derive(Serialize, DeserializeRow)]
struct Load {
    node_name: Option<String>,
    operation: String,
    per_second: f64,
    errors_per_second: f64,
    p50_ms: Option<f64>,
    p99_ms: Option<f64>,
}

#[derive(Serialize, DeserializeRow)]
struct Hot {
    keyspace_name: String,
    table_name: String,
    partition_token: i64,
    partition_key: Option<String>,
    reads_per_second: f64,
    writes_per_second: f64,
}

#[derive(Serialize, DeserializeRow)]
struct Large {
    keyspace_name: String,
    table_name: String,
    partition_token: i64,
    partition_key: Option<String>,
    bytes: i64,
}

#[derive(Serialize, DeserializeRow)]
struct Busy {
    address: IpAddr,
    reads_per_second: f64,
    writes_per_second: f64,
}

impl Top {
    pub async fn fetch(client: &mut Client, count: usize) -> Result<Self> {
        let mut load: Vec<Load> = client
            .rows(
                "SELECT node_name, operation, per_second, errors_per_second, p50_ms, p99_ms \
                 FROM system_views.load",
            )
            .await
            .context("cannot read the nodes' load")?;
        load.retain(|it| it.operation == "all" || it.per_second > 0.0 && it.operation != "system");
        load.sort_by_key(|it| (it.node_name.clone(), it.operation != "all"));
        let hot = client.rows("SELECT * FROM system_views.hot_partitions").await?;
        let large = client.rows("SELECT * FROM system_views.large_partitions").await?;
        let busy = client.rows("SELECT * FROM system_views.busy_clients").await?;
        Ok(Self {
            load,
            hot_partitions: first(count, hot, |it: &Hot| {
                it.reads_per_second + it.writes_per_second
            }),
            large_partitions: first(count, large, |it: &Large| it.bytes as f64),
            busy_clients: first(count, busy, |it: &Busy| {
                it.reads_per_second + it.writes_per_second
            }),
        })
    }

    pub fn into_text(self) -> String {
        let rate = |rate: f64| format!("{rate:.1}");
        let millis = |millis: Option<f64>| millis.map_or("-".into(), |it| format!("{it:.2}"));
        let key = |key: Option<String>, token| key.unwrap_or_else(|| format!("token {token}"));
        let load = self.load.into_iter().map(|it| {
            let (node, requests) = (it.node_name.unwrap_or_default(), rate(it.per_second));
            let errors = rate(it.errors_per_second);
            vec![node, it.operation, requests, errors, millis(it.p50_ms), millis(it.p99_ms)]
        });
        let hot = self.hot_partitions.into_iter().map(|it| {
            let table = format!("{}.{}", it.keyspace_name, it.table_name);
            let key = key(it.partition_key, it.partition_token);
            vec![table, key, rate(it.reads_per_second), rate(it.writes_per_second)]
        });
        let large = self.large_partitions.into_iter().map(|it| {
            let table = format!("{}.{}", it.keyspace_name, it.table_name);
            vec![table, key(it.partition_key, it.partition_token), size(it.bytes)]
        });
        let busy = self.busy_clients.into_iter().map(|it| {
            vec![it.address.to_string(), rate(it.reads_per_second), rate(it.writes_per_second)]
        });
        let (rates, partition) = (&["reads/s", "writes/s"], &["table", "partition"]);
        let figures = &["requests/s", "errors/s", "p50 ms", "p99 ms"];
        [
            section("Load", &["node", "operation"], figures, load),
            section("Hottest partitions", partition, rates, hot),
            section("Largest partitions", partition, &["size"], large),
            section("Busiest clients", &["address"], rates, busy),
        ]
        .join("\n")
    }
}

fn first<T>(count: usize, mut rows: Vec<T>, measure: impl Fn(&T) -> f64) -> Vec<T> {
    rows.sort_by(|a, b| measure(b).total_cmp(&measure(a)));
    rows.truncate(count);
    rows
}

fn section(
    title: &str,
    left: &[&str],
    right: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
) -> String {
    match rows.len() {
        0 => format!("{title}: none.\n"),
        _ => format!("{title}\n{}", lay_out(left, right, rows)),
    }
}
