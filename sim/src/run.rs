//! Gives a story or a script a cluster, and a runtime whose time is simulated.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::cluster::Cluster;
use crate::journal::Tally;
use crate::layout::Layout;
use crate::story::Story;
use crate::workload::Kind;

/// No run comes near this much simulated time, unless it is stuck.
const TIME_LIMIT: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    pub tally: Tally,
    /// Of every message and every result, and of when each came.
    pub trace_hash: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "seed {seed} failed: {cause}\nreplay it: cargo run --profile sim -p quoit-sim -- --replay {seed}"
)]
pub struct Failure {
    pub seed: u64,
    pub cause: String,
}

/// Plays the one history that follows from a seed.
pub fn run(seed: u64) -> Result<Summary, Failure> {
    let mut random = SmallRng::seed_from_u64(!seed);
    run_with(seed, &Vec::from_iter(Kind::SOUND.into_iter().filter(|_| random.random_ratio(2, 5))))
}

/// As [`run`], but with these workloads in place of those that the seed would draw.
pub fn run_with(seed: u64, kinds: &[Kind]) -> Result<Summary, Failure> {
    let mut random = SmallRng::seed_from_u64(seed);
    let counts_hints = random.random_ratio(3, 5);
    let (layout, cluster_seed) = (Layout::random(&mut random, counts_hints), random.random());
    let story =
        async |cluster: &Cluster| Story::new(cluster, random, counts_hints, kinds).play().await;
    let outcome = catch_unwind(AssertUnwindSafe(|| simulate(layout, cluster_seed, story)));
    outcome.unwrap_or(Err("it panicked".into())).map_err(|cause| Failure { seed, cause })
}

/// Runs a test on a calm cluster, and panics if any of its requests broke a promise.
pub fn script(layout: Layout, test: impl AsyncFnOnce(&Cluster)) {
    let test = async |cluster: &Cluster| {
        test(cluster).await;
        Ok(())
    };
    if let Err(cause) = simulate(layout, 0, test) {
        panic!("{cause}");
    }
}

fn simulate(
    layout: Layout,
    seed: u64,
    play: impl AsyncFnOnce(&Cluster) -> Result<(), String>,
) -> Result<Summary, String> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().expect("a runtime").block_on(async {
        let cluster = Cluster::new(layout, seed);
        let whole = async {
            cluster.found().await?;
            play(&cluster).await
        };
        let outcome = tokio::time::timeout(TIME_LIMIT, whole).await;
        let outcome = cluster.verdict().and(outcome.unwrap_or(Err("it never ends".into())));
        let summary = Summary { tally: cluster.tally(), trace_hash: cluster.journal.trace_hash() };
        outcome.and(cluster.dismantle().await).map(|()| summary)
    })
}
