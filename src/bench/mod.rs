//! `quoit bench`: a load tester for any CQL server, which checks everything that it reads.
//!
//! A [workload](workloads) says what one request does, a [door] carries its statements, [drive]
//! decides when requests are sent, and the [report] says how they ended.

mod args;
mod check;
mod data;
mod door;
mod drive;
mod keys;
mod keyspace;
mod ledger;
mod levels;
mod progress;
mod report;
mod tally;
mod usage;
mod values;
mod windows;
mod workloads;

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use tokio::runtime::Builder;

pub use self::args::Args;
use self::data::Data;
use self::door::Door;
use self::drive::{Driver, Job, Limit, Stop};
use self::levels::{Levels, Replication};
use self::report::{Measures, Page, Report};
use self::usage::{ServerCpu, Usage};
use self::workloads::Choice;

pub fn run(args: Args) -> Result<()> {
    let choice = args.choice()?;
    let levels = args.levels()?;
    let page = args.report.as_deref().map(Page::reserve).transpose()?;
    let server = ServerCpu::watch(&args.server_pids)?;
    let runtime = match args.threads {
        1 => Builder::new_current_thread().enable_all().build()?,
        many => Builder::new_multi_thread().worker_threads(many.into()).enable_all().build()?,
    };

    let can_load = choice.takes("--load");
    let mut reports = Vec::new();
    // A run that cannot start does not take the earlier ones' reports with it.
    let ran = runtime.block_on(async {
        let bench = Bench::set_up(&args, choice, server, &levels).await?;
        for (round, &levels) in (0..).zip(&levels) {
            reports.push(bench.measure(round, levels).await?);
            if bench.driver.stop.is_asked() {
                break;
            }
        }
        anyhow::Ok(())
    });
    if reports.is_empty() {
        return ran;
    }
    let text = if args.json { report::json(&reports)? } else { report::text(&reports) };
    let printed = writeln!(io::stdout(), "{text}");
    page.map(|page| page.write(&reports)).transpose()?;
    ran?;
    report::verdict(&reports, can_load)?;
    Ok(printed?)
}

struct Bench<'a> {
    args: &'a Args,
    choice: Choice,
    door: Door,
    replication: Replication,
    data: Data,
    driver: Driver,
    server: ServerCpu,
}

impl<'a> Bench<'a> {
    /// Connects, creates the tables, and loads them.
    async fn set_up(
        args: &'a Args,
        choice: Choice,
        server: ServerCpu,
        levels: &[Levels],
    ) -> Result<Self> {
        let door = Door::open(args).await?;
        let (replication, is_new) = keyspace::set_up(door.session(), args, &choice.schema())
            .await
            .with_context(|| format!("cannot set up the keyspace {}", args.keyspace))?;
        let is_loaded = args.load || is_new && choice.reads_loaded_rows();
        let data = args.data(&choice, is_loaded);
        let driver = Driver {
            concurrency: args.concurrency,
            window: args.window(),
            keeps_buckets: args.histograms,
            is_quiet: args.quiet,
            stop: Stop::on_signals()?,
        };
        let bench = Self { args, choice, door, replication, data, driver, server };
        if is_loaded {
            // The tables are no longer new, so the next run would take them to be full.
            bench.load(replication.strongest_write(levels)).await.map_err(|cause| {
                anyhow!("cannot load the rows: {cause:#}\nGive --load next time.")
            })?;
        }
        Ok(bench)
    }

    async fn load(&self, levels: Levels) -> Result<()> {
        let door = self.door.at(levels, levels.read);
        let job = Job::Load(self.choice.prepare(&door, self.data).await?);
        let tally = self.driver.drive(job, Limit::Requests(self.data.rows), None).await;
        if let Some(fault) = tally.first_fault() {
            bail!("{fault}");
        }
        ensure!(!self.driver.stop.is_asked(), "it was cut short");
        Ok(())
    }

    async fn measure(&self, round: i64, levels: Levels) -> Result<Report> {
        let Self { args, driver, .. } = self;
        let witness = self.replication.witness_of(levels.write);
        let door = self.door.at(levels, witness.unwrap_or(levels.read));
        let workload = self.choice.prepare(&door, self.choice.data_of(round, self.data)).await?;
        let limit = match args.duration {
            Some(duration) => Limit::Time(duration),
            None => Limit::Requests(
                args.requests.or(workload.requests_in_a_pass()).unwrap_or(self.data.rows),
            ),
        };

        let before = Usage::so_far(&self.server);
        let job = Job::Run(Arc::clone(&workload), levels.to_string());
        let timed = driver.drive(job, limit, args.rate).await;
        let usage = Usage::so_far(&self.server).since(&before);

        let written = workload.ledger().filter(|_| witness.is_some());
        let cells = written.map_or_else(Vec::new, |ledger| ledger.sample(args.read_back));
        let limit = Limit::Requests(cells.len() as i64);
        let read_back = driver.drive(Job::ReadBack(workload, cells), limit, None).await;
        let measures = Measures { timed, usage, read_back };
        Ok(Report::new(args, self.choice.name(), levels, self.replication, measures))
    }
}
