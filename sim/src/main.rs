//! Runs the simulator on many seeds, or replays one.

use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use clap::Parser;
use parking_lot::Mutex;
use quoit_sim::{Tally, run};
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
    #[arg(long, value_name = "SEED", exclusive = true)]
    replay: Option<u64>,
}

#[derive(Default)]
struct Totals {
    tally: Tally,
    passed: u64,
    failed: u64,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let has_passed = options.replay.map_or_else(|| explore(&options), replay);
    if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn replay(seed: u64) -> bool {
    let log = tracing_subscriber::fmt::layer().without_time().with_level(false).with_ansi(false);
    let ours = Targets::new().with_target("quoit", Level::DEBUG);
    tracing_subscriber::registry().with(log.with_target(false)).with(ours).init();
    let outcome = run(seed);
    match &outcome {
        Ok(summary) => println!("seed {seed} passed, with trace {:016x}", summary.trace_hash),
        Err(failure) => println!("{failure}"),
    }
    outcome.is_ok()
}

fn explore(options: &Options) -> bool {
    let (started, taken) = (Instant::now(), AtomicU64::new(0));
    let time = options.seconds.map_or(Duration::MAX, Duration::from_secs);
    let seeds = options.seeds.unwrap_or(if options.seconds.is_some() { u64::MAX } else { 200 });
    let totals = Mutex::new(Totals::default());
    let work = || {
        while started.elapsed() < time && (options.keep_going || totals.lock().failed == 0) {
            let offset = taken.fetch_add(1, Ordering::Relaxed);
            if offset >= seeds {
                break;
            }
            let outcome = run(options.from.wrapping_add(offset));
            let mut totals = totals.lock();
            match outcome {
                Ok(summary) => {
                    totals.tally.absorb(&summary.tally);
                    totals.passed += 1;
                }
                Err(failure) => {
                    println!("{failure}\n");
                    totals.failed += 1;
                }
            }
        }
    };
    std::thread::scope(|scope| (0..options.threads).for_each(|_| drop(scope.spawn(work))));

    let Totals { tally, passed, failed } = totals.into_inner();
    println!("{tally}\n{passed} seeds passed and {failed} failed, in {:.0?}", started.elapsed());
    let missing = tally.missing();
    if failed == 0 && !missing.is_empty() {
        println!("but these never occurred: {missing:?}");
    }
    failed == 0 && missing.is_empty()
}
