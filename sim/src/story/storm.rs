//! Requests, faults and changes of the ring, all at once.

use std::cell::Cell;
use std::time::Duration;

use futures::future::join_all;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use quoit_model::Consistency::Any;
use rand::RngExt;
use rand::rngs::SmallRng;
use tokio::time::{sleep, timeout};

use super::Story;
use crate::layout::pick;
use crate::request::{Read, Write};
use crate::workload::{Session, Workload};

const REQUESTS_PER_STORM: usize = 200;
/// For each workload.
const STEPS_PER_STORM: usize = 60;
const CLIENTS: usize = 6;
/// A client moves on after this long, and leaves its request running.
const CLIENT_PATIENCE: Duration = Duration::from_millis(700);
/// So many times slower, the clients of a storm last for a move or two.
const PACE_OF_MOVES: u32 = 2;

impl Story<'_> {
    /// Returns once the clients have made their requests, and every fault has ended.
    pub(super) async fn storm(&self, is_for_moves: bool) {
        let pace = if is_for_moves { PACE_OF_MOVES } else { 1 };
        let requests_left = Cell::new(REQUESTS_PER_STORM);
        let clients = join_all((0..CLIENTS).map(|_| self.client(&requests_left, pace)));
        let steps_left = Vec::from_iter(self.workloads.iter().map(|_| Cell::new(STEPS_PER_STORM)));
        let workloads = self.workloads.iter().zip(&steps_left);
        let workloads = join_all(workloads.map(|(it, left)| self.drive(&**it, left, pace)));
        let is_on = || steps_left.iter().chain([&requests_left]).any(|left| left.get() > 0);
        if is_for_moves {
            futures::join!(clients, workloads, self.keep_moving(is_on), self.ambush(is_on));
        } else {
            futures::join!(clients, workloads, self.rage(is_on));
        }
    }

    /// Piles fault upon fault. A move gets nowhere meanwhile, and its wishes pile up too.
    async fn rage(&self, is_on: impl Fn() -> bool) {
        let mut faults = FuturesUnordered::new();
        while is_on() {
            faults.push(self.nemesis.strike().boxed_local());
            if self.nemesis.chance(1, 6) {
                faults.push(self.operator.act(self.fresh_random()).boxed_local());
            }
            let gap = Duration::from_millis(self.nemesis.draw(|it| it.random_range(1..700)));
            run_for(gap, &mut faults).await;
            if self.nemesis.chance(1, 2) {
                self.cluster.gossip();
            }
        }
        faults.count().await;
    }

    /// Asks for another change whenever there is no move, and now and then while there is one.
    async fn keep_moving(&self, is_on: impl Fn() -> bool) {
        let (mut requests, random) = (FuturesUnordered::new(), &mut self.fresh_random());
        while is_on() {
            let is_idle = requests.is_empty() && self.cluster.state().is_at_rest();
            if is_idle || random.random_ratio(1, 20) {
                requests.push(self.operator.act(self.fresh_random()));
            }
            run_for(random_gap(random, 800), &mut requests).await;
            if random.random() {
                self.cluster.gossip();
            }
        }
        requests.count().await;
    }

    /// Strikes just as a step begins, and seldom enough for moves to end.
    async fn ambush(&self, is_on: impl Fn() -> bool) {
        let (mut faults, mut last_step) = (FuturesUnordered::new(), None);
        while is_on() {
            let step = self.cluster.step();
            let is_time =
                step != std::mem::replace(&mut last_step, step) || self.nemesis.chance(1, 300);
            if is_time && self.nemesis.chance(1, 4) {
                faults.push(self.nemesis.strike());
            } else if is_time && self.nemesis.chance(1, 3) {
                self.nemesis.jam();
            }
            run_for(Duration::from_millis(3), &mut faults).await;
        }
        faults.count().await;
    }

    async fn client(&self, requests_left: &Cell<usize>, pace: u32) {
        let cluster = self.cluster;
        let random = &mut self.fresh_random();
        while requests_left.get() > 0 {
            let node = pick(random, &self.operator.doors());
            if cluster.node(node).core().is_some() {
                requests_left.set(requests_left.get() - 1);
                let table = random.random_range(0..cluster.layout.tables.len());
                let level = cluster.layout.tables[table].random_level(random);
                if random.random() {
                    let level =
                        if self.counts_hints && random.random_ratio(1, 10) { Any } else { level };
                    let write = cluster.write(node, Write::random(random, table), level);
                    _ = timeout(CLIENT_PATIENCE, write).await;
                } else {
                    let read = cluster.read(node, Read::random(random, table), level);
                    _ = timeout(CLIENT_PATIENCE, read).await;
                }
            }
            sleep(random_gap(random, 200) * pace).await;
        }
    }

    /// Starts a workload's steps at random times, however many are still running.
    async fn drive(&self, workload: &dyn Workload, steps_left: &Cell<usize>, pace: u32) {
        let (cluster, random) = (self.cluster, &mut self.fresh_random());
        let mut steps = FuturesUnordered::new();
        while steps_left.get() > 0 {
            let node = pick(random, &self.operator.doors());
            if cluster.node(node).is_running() {
                steps_left.update(|left| left - 1);
                let level = cluster.layout.cql.random_level(random);
                let mut session = Session::new(cluster, node, level);
                session.page_rows = pick(random, &[None, None, Some(2), Some(7)]);
                steps.push(async move {
                    if let Err(fault) = workload.step(session, &mut self.fresh_random()).await {
                        cluster.history.lock().report(format!("through node{node}, {fault}"));
                    }
                });
            }
            run_for(random_gap(random, 500) * pace, &mut steps).await;
        }
        steps.count().await;
    }
}

/// Most are short, so that requests meet.
fn random_gap(random: &mut SmallRng, most_millis: u64) -> Duration {
    let most = pick(random, &[5, 50, most_millis]);
    Duration::from_millis(random.random_range(1..most))
}

/// Lets some work go on for just this long, even if it ends sooner.
async fn run_for(time: Duration, work: &mut FuturesUnordered<impl Future>) {
    _ = futures::join!(sleep(time), timeout(time, work.count()));
}
