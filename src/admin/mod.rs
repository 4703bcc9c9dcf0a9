//! `quoit admin`: operations on a whole cluster. Each travels as CQL.

mod backup;
pub(crate) mod moves;
pub(crate) mod overview;
mod progress;
mod ring;
mod status;
mod text;
mod top;

use std::io::{self, Write};
use std::time::Instant;

use anyhow::Result;

use self::progress::Progress;
use self::ring::Ring;
use self::status::Status;
use self::top::Top;
use crate::client::{Client, Target, fold_name, printable, quote_scope};
use crate::help::examples;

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
    /// List the nodes, each table's size, what is moving, and what needs a person
    #[command(after_help = examples(&[
        "quoit admin status",
        "quoit admin status --host 10.0.0.1 --json",
    ]))]
    Status,
    /// Show how much of each keyspace each node holds, against its fair share
    #[command(after_help = examples(&["quoit admin ring shop"]))]
    Ring {
        /// Only this one. As in CQL, a name keeps its case only in double quotes
        #[arg(value_parser = fold_name)]
        keyspace: Option<String>,
    },
    /// Show each node's load, the hottest and the largest partitions, and the busiest clients
    #[command(after_help = examples(&["quoit admin top --count 5"]))]
    Top {
        /// How many of each to list
        #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u8).range(1..=100))]
        count: u8,
    },
    #[command(flatten)]
    Move(moves::Operation),
    /// Write memtables to SSTables on every node, and return when done
    #[command(after_help = examples(&["quoit admin flush shop"]))]
    Flush(Scope),
    /// Merge SSTables on every node, and return when done
    #[command(after_help = examples(&["quoit admin compact shop.orders"]))]
    Compact(Scope),
    /// Check every checksum on every node, and name each damaged file
    #[command(after_help = examples(&["quoit admin verify"]))]
    Verify(Scope),
    /// Mend damage and compare all replicas now, which nodes otherwise do by themselves
    #[command(after_help = examples(&["quoit admin repair shop"]))]
    Repair(Scope),
    #[command(flatten)]
    Backup(backup::Operation),
}

#[derive(clap::Args)]
struct Scope {
    /// Only this keyspace or table. As in CQL, a name keeps its case only in double quotes
    #[arg(value_name = "KEYSPACE[.TABLE]", value_parser = quote_scope)]
    quoted: Option<String>,
}

pub fn run(args: Args) -> Result<()> {
    let contacts = args.target.resolve()?;
    let access = args.target.access(&contacts)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let output = runtime.block_on(async {
        let client = &mut Client::log_in(contacts, access).await?;
        match args.operation {
            Operation::Status => status(client, args.json).await,
            Operation::Ring { keyspace } => ring(client, keyspace, args.json).await,
            Operation::Top { count } => top(client, count.into(), args.json).await,
            Operation::Move(operation) => moves::run(client, operation, args.json).await,
            Operation::Backup(operation) => operation.run(client, args.json).await,
            Operation::Flush(scope) => maintain(client, "flush", scope, args.json).await,
            Operation::Compact(scope) => maintain(client, "compact", scope, args.json).await,
            Operation::Verify(scope) => maintain(client, "verify", scope, args.json).await,
            Operation::Repair(scope) => {
                let watcher = client.another();
                Progress::Repair
                    .show_during(maintain(client, "repair", scope, args.json), watcher)
                    .await
            }
        }
    })?;
    Ok(writeln!(io::stdout(), "{}", output.trim_end())?)
}

async fn status(client: &mut Client, json: bool) -> Result<String> {
    let status = Status::fetch(client).await?;
    Ok(if json { serde_json::to_string_pretty(&status)? } else { status.into_text() })
}

async fn ring(client: &mut Client, keyspace: Option<String>, json: bool) -> Result<String> {
    let ring = Ring::fetch(client, keyspace).await?;
    Ok(if json { serde_json::to_string_pretty(&ring)? } else { ring.into_text() })
}

async fn top(client: &mut Client, count: usize, json: bool) -> Result<String> {
    let top = Top::fetch(client, count).await?;
    Ok(if json { serde_json::to_string_pretty(&top)? } else { top.into_text() })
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
