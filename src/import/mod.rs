//! `quoit import`: copies schema and rows from a running Cassandra, or compares the two sides.
//!
//! It is an ordinary client of both. A cell is written with the timestamp that it has at the
//! source, so it beats nothing that the application has since written or deleted on both sides,
//! and may be written any number of times. Lists and counters have no such write: see `converge`.

mod catalog;
mod checkpoint;
mod converge;
mod copy;
mod counters;
mod definitions;
mod job;
mod kind;
mod pace;
mod read;
mod report;
mod roles;
mod row;
mod safety;
mod schema;
mod side;
mod source;
mod table;
mod verify;
mod write;

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use scylla::statement::Consistency;

use self::checkpoint::Checkpoint;
use self::job::Job;
use self::pace::Pace;
use self::report::Report;
use self::side::Side;
use self::source::Source;
use crate::client::{Target, parse_consistency};

#[derive(clap::Args)]
pub struct Args {
    /// What to copy, spelled as it is stored. By default, every keyspace but the system's
    #[arg(value_name = "KEYSPACE[.TABLE]")]
    names: Vec<String>,
    #[command(flatten)]
    source: Source,
    /// The role of --from-user has the UNMASK permission, so it reads masked columns as they are stored
    #[arg(long, requires = "from_user")]
    unmasked: bool,
    /// The level at which it is read
    #[arg(long, value_name = "LEVEL", default_value = "LOCAL_QUORUM", value_parser = parse_consistency)]
    from_consistency: Consistency,
    #[command(flatten)]
    target: Target,
    /// Create keyspaces, types, tables and indexes, and copy no rows
    #[arg(long, conflicts_with = "verify")]
    schema_only: bool,
    /// Also copy roles, with their passwords and grants. It needs a superuser on both sides
    #[arg(long, conflicts_with = "verify")]
    roles: bool,
    /// Compare the two sides, and change nothing
    #[arg(long)]
    verify: bool,
    /// The most rows to scan in a second
    #[arg(long, value_name = "ROWS", default_value = "10000")]
    rate: NonZeroU32,
    /// How many token ranges to scan at once
    #[arg(long, value_name = "RANGES", default_value = "16")]
    concurrency: NonZeroU16,
    /// How many rows to ask for at once. Lower it for very large rows
    #[arg(long, value_name = "ROWS", default_value = "200")]
    page_size: NonZeroU16,
    /// The longest that the application takes between its writes to the two sides
    #[arg(long, value_name = "MILLISECONDS", default_value_t = 1000)]
    settle_ms: u16,
    /// The application makes rows by UPDATE, so that each should go with its last value
    #[arg(long)]
    made_by_update: bool,
    /// The file that records how far the copy has come
    #[arg(long, value_name = "FILE", default_value = "quoit-import.json")]
    checkpoint: PathBuf,
    /// Copy these tables from their beginning, whatever the checkpoint says
    #[arg(long, conflicts_with_all = ["verify", "schema_only"])]
    restart: bool,
    /// Copy counters that were imported before, though it undoes what only Quoit has counted since
    #[arg(long, conflicts_with_all = ["verify", "schema_only"])]
    reset_counters: bool,
}

pub fn run(args: Args) -> Result<()> {
    tokio::runtime::Runtime::new()?.block_on(import(&args))
}

async fn import(args: &Args) -> Result<()> {
    let (from, from_access) = args.source.resolve()?;
    let to = args.target.resolve()?;
    let to_access = args.target.access(&to)?;
    let (pace, report) = (Pace::new(args.rate), Report::default());
    let source = Side::connect("the source", from, from_access, args.from_consistency, &pace);
    let source = source.await?;
    let quoit = Side::connect("Quoit", to, to_access, Consistency::Quorum, &pace).await?;
    safety::check_sides(&source, &quoit).await?;

    let copies_rows = !args.verify && !args.schema_only;
    let checkpoint = copies_rows.then(|| Checkpoint::open(&args.checkpoint)).transpose()?;
    let tables = schema::prepare(&source, &quoit, &args.names, !args.verify, &report).await?;
    if args.source.logs_in() && !args.unmasked && !args.schema_only {
        safety::check_no_masks(&source, &tables).await?;
    }
    if args.roles {
        roles::copy(&source, &quoit, &report).await?;
    } else if !args.verify {
        roles::name(&source, &report).await?;
    }
    if let Some(checkpoint) = &checkpoint {
        tables.iter().try_for_each(|pair| checkpoint.enrol(pair, args.restart))?;
        for pair in tables.iter().filter(|it| it.table.has_counters()) {
            if !args.reset_counters && !checkpoint.is_done(&pair.table) {
                counters::check_never_copied(&quoit, pair).await?;
            }
        }
        // Or a run that resumes this one would take the tables for done.
        args.restart.then(|| checkpoint.save()).transpose()?;
    }
    for pair in tables.iter().filter(|_| !args.schema_only) {
        let work = async {
            let job = Job::new(&pair.table, &source, &quoit, args, &pace, &report).await?;
            match &checkpoint {
                Some(checkpoint) => copy::table(&job, checkpoint).await,
                None => verify::table(&job).await,
            }
        };
        work.await.with_context(|| match copies_rows {
            true if args.restart => format!("stopped in {}: resume without --restart", pair.table),
            true => format!("stopped in {}, where the same command will resume", pair.table),
            false => format!("stopped in {}", pair.table),
        })?;
        if copies_rows && pair.table.has_counters() {
            counters::note_copied(&quoit, pair, &report).await?;
        }
    }
    let problems = report.problems();
    let verdict = if args.verify { "the two sides differ" } else { "data was left out" };
    ensure!(problems == 0, "{verdict} (tables and rows: {problems})");
    report.say(match (args.verify, args.schema_only) {
        (true, _) => "The two sides are equal.",
        (_, true) => "The schema is ready.",
        _ => "The import is complete. Check it with --verify.",
    });
    Ok(())
}

impl Args {
    fn settle(&self) -> Duration {
        Duration::from_millis(self.settle_ms.into())
    }
}
