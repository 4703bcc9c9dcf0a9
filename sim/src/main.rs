//! Runs the simulator on many seeds, or replays one.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::{Parser, ValueEnum};
use parking_lot::Mutex;
use quoit_sim::{Failure, Kind, Summary, Tally, run, run_with};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Runs whole clusters under faults, one for each seed, and checks what their clients were told.
#[derive(Parser)]
struct Options {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Stop after this many seeds [default: 200, or no limit with --seconds]
    #[arg(long)]
    seeds: Option<u64>,
    /// Start no seed after this long
    #[arg(long)]
    seconds: Option<u64>,
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Go on after a seed fails
    #[arg(long)]
    keep_going: bool,
    /// Run just this seed, and print all that happens
    #[arg(long, value_name = "SEED", conflicts_with_all = ["from", "seeds", "seconds"])]
    replay: Option<u64>,
    /// Run these in every seed, in place of those that it draws
    #[arg(long, value_delimiter = ',')]
    workloads: Option<Vec<Kind>>,
}

impl Options {
    /// What a replay needs beside its seed.
    fn flags(&self) -> String {
        let name = |kind: &Kind| Some(kind.to_possible_value()?.get_name().to_owned());
        let names = Vec::from_iter(self.workloads.iter().flatten().filter_map(name));
        if names.is_empty() { String::new() } else { format!(" --workloads {}", names.join(",")) }
    }

    fn run(&self, seed: u64) -> Result<Summary, Failure> {
        self.workloads.as_ref().map_or_else(|| run(seed), |kinds| run_with(seed, kinds))
    }
}

#[derive(Default)]
struct Totals {
    tally: Tally,
    passed: u64,
    failed: u64,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let has_passed =
        options.replay.map_or_else(|| explore(&options), |seed| replay(&options, seed));
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn replay(options: &Options, seed: u64) -> bool {
    let log = tracing_subscriber::fmt::layer().without_time().with_level(false).with_ansi(false);
    let ours = Targets::new().with_target("quoit", Level::DEBUG);
    tracing_subscriber::registry().with(log.with_target(false)).with(ours).init();
    let outcome = options.run(seed);
    match &outcome {
        Ok(summary) => println!("seed {seed} passed, with trace {:016x}", summary.trace_hash),
        Err(failure) => println!("{failure}{}", options.flags()),
    }
    outcome.is_ok()
}

fn explore(options: &Options) -> bool {
    let (started, taken) = (Instant::now(), AtomicU64::new(0));
    let time = options.seconds.map_or(Duration::MAX, Duration::from_secs);
    let seeds = options.seeds.unwrap_or(if options.seconds.is_some() { u64::MAX } else { 200 });
    let totals = Mutex::new(Totals::default());
    let flags = options.flags();
    let work = || {
        while started.elapsed() < time && (options.keep_going || totals.lock().failed == 0) {
            let offset = taken.fetch_add(1, Ordering::Relaxed);
            if offset >= seeds {
                break;
            }
            let outcome = options.run(options.from.wrapping_add(offset));
            let mut totals = totals.lock();
            match outcome {
                Ok(summary) => {
                    totals.tally.absorb(&summary.tally);
                    totals.passed += 1;
                }
                Err(failure) => {
                    println!("{failure}{flags}\n");
                    totals.failed += 1;
                }
            }
        }
    };
    std::thread::scope(|scope| (0..options.threads).for_each(|_| drop(scope.spawn(work))));

    let Totals { tally, passed, failed } = totals.into_inner();
    println!("{tally}\n{passed} seeds passed and {failed} failed, in {:.0?}", started.elapsed());
    let missing = if options.workloads.is_none() { tally.missing() } else { Vec::new() };
    if failed == 0 && !missing.is_empty() {
        println!("but these never occurred: {missing:?}");
    }
    failed == 0 && missing.is_empty()
}
