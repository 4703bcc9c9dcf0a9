//! `quoit admin`: operations on a whole cluster. Each is one CQL statement.

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use uuid::Uuid;

use crate::client::{Align, Client, Column, Table, Target, printable};

#[derive(clap::Args)]
#[command(mut_arg("host", |arg| arg.global(true)), mut_arg("port", |arg| arg.global(true)))]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    operation: Operation,
}

#[derive(clap::Subcommand)]
enum Operation {
    /// List the nodes, as the one asked sees them
    Status,
    /// Write memtables to SSTables on every node, and return when done
    Flush(Scope),
    /// Merge SSTables on every node, and return when done
    Compact(Scope),
}

#[derive(clap::Args)]
struct Scope {
    /// Only this keyspace or table. As in CQL, a name keeps its case only in double quotes
    #[arg(value_name = "KEYSPACE[.TABLE]", value_parser = quote_scope)]
    quoted: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let contacts = args.target.resolve()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let output = runtime.block_on(async {
        let client = &mut Client::connect(contacts).await?;
        match args.operation {
            Operation::Status => status(client, args.json).await,
            Operation::Flush(scope) => maintain(client, "flush", scope, args.json).await,
            Operation::Compact(scope) => maintain(client, "compact", scope, args.json).await,
        }
    })?;
    Ok(writeln!(io::stdout(), "{}", output.trim_end())?)
}

async fn maintain(client: &mut Client, chore: &str, scope: Scope, json: bool) -> Result<String> {
    let started = Instant::now();
    let scope = scope.quoted.unwrap_or_default();
    let result = client.execute(&format!("{chore} {scope}")).await?;
    for warning in result.warnings() {
        writeln!(io::stderr(), "warning: {}", printable(warning))?;
    }
    let seconds = started.elapsed().as_secs_f64();
    Ok(if json {
        serde_json::json!({ "operation": chore, "seconds": seconds }).to_string()
    } else {
        format!("Done in {seconds:.2} s.")
    })
}

/// Quotes the names, so that whatever they hold stays a name.
fn quote_scope(scope: &str) -> Result<String> {
    let names = scope.splitn(2, '.').map(|name| {
        let name = match name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(quoted) => quoted.replace("\"\"", "\""),
            None => name.to_lowercase(),
        };
        ensure!(!name.is_empty(), "a name is empty");
        Ok(format!("\"{}\"", name.replace('"', "\"\"")))
    });
    Ok(names.collect::<Result<Vec<_>>>()?.join("."))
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
}

async fn status(client: &mut Client, json: bool) -> Result<String> {
    let query = "SELECT name, id, address, cql_port, datacenter, rack, up, tokens, share, \
                 disk_bytes, uptime_seconds, version FROM system_views.nodes";
    let result = client.execute(query).await.context("cannot list the nodes")?;
    let mut nodes = result.into_rows_result()?.rows::<Node>()?.collect::<Result<Vec<_>, _>>()?;
    nodes.sort_by_key(|node| (node.datacenter.clone(), node.address, node.cql_port));
    if json {
        return Ok(serde_json::to_string_pretty(&nodes)?);
    }
    let left = ["name", "state", "address", "datacenter", "rack", "version"];
    let right = ["tokens", "share", "disk", "uptime"];
    let left = left.map(|name| Column::new(name, Align::Left));
    let right = right.map(|name| Column::new(name, Align::Right));
    let rows: Vec<_> = nodes.into_iter().map(Node::into_row).collect();
    Ok(Table::new([&left[..], &right].concat()).lay_out(&rows))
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
        ]
    }
}

fn size(bytes: i64) -> String {
    let (power, unit) = [(4, "TiB"), (3, "GiB"), (2, "MiB")]
        .into_iter()
        .find(|(power, _)| bytes >= 1024_i64.pow(*power))
        .unwrap_or((1, "KiB"));
    format!("{:.1} {unit}", bytes as f64 / 1024_i64.pow(power) as f64)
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
    fn names_fold_as_in_cql_and_stay_names() {
        assert_eq!(quote_scope("Shop.Orders").unwrap(), r#""shop"."orders""#);
        assert_eq!(quote_scope(r#"shop."Orders""#).unwrap(), r#""shop"."Orders""#);
        assert_eq!(quote_scope(r#"a"; b"#).unwrap(), r#""a""; b""#);
        assert!(quote_scope("").is_err());
        assert!(quote_scope("shop.").is_err());
    }

    #[test]
    fn sizes_and_ages_take_the_largest_unit_that_fits() {
        assert_eq!([0, 3 << 19, 1 << 40].map(size), ["0.0 KiB", "1.5 MiB", "1.0 TiB"]);
        assert_eq!([59, 61, 3660, 90_000].map(age), ["59s", "1m 1s", "1h 1m", "1d 1h"]);
    }
}
