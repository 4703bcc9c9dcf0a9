//! Requests, faults and changes of the ring, all at once.

use std::cell::Cell;
use std::time::Duration;

use futures::future::join_all;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use quoit_metadata::Step;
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
/// About as long as a conditional write takes.
const FLURRY: Duration = Duration::from_millis(20);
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
            if is_idle && random.random() {
                requests.push(self.overtake().boxed_local());
            } else if is_idle || random.random_ratio(1, 20) {
                requests.push(self.operator.act(self.fresh_random()).boxed_local());
            }
            run_for(random_gap(random, 800), &mut requests).await;
            if random.random() {
                self.cluster.gossip();
            }
        }
        requests.count().await;
    }

    /// Stops some requests in mid-flight, so that a whole move and later requests may pass them.
    async fn overtake(&self) {
        let movement = async {
            // A short stall catches Paxos between its phases. A long one catches reads' hedges too.
            let stalls = [(FLURRY, FLURRY), (Duration::ZERO, 10 * FLURRY)];
            let (delay, length) = self.nemesis.draw(|it| pick(it, &stalls));
            sleep(delay).await;
            self.nemesis.stall(length);
            sleep(FLURRY - delay).await;
            self.operator.act_briskly(self.fresh_random()).await;
            if timeout(CLIENT_PATIENCE, self.end_of_move()).await.is_ok() {
                self.flurry().await;
            }
        };
        futures::join!(self.flurry(), movement);
    }

    async fn end_of_move(&self) {
        while !self.cluster.state().is_at_rest() {
            sleep(FLURRY).await;
        }
    }

    /// A few requests of each kind, nearly at once.
    async fn flurry(&self) {
        let kinds = self.workloads.iter().map(|it| Some(&**it)).chain([None]);
        let request = async |workload: Option<&dyn Workload>| {
            let random = &mut self.fresh_random();
            sleep(random.random_range(Duration::ZERO..FLURRY)).await;
            let node = pick(random, &self.operator.doors());
            match workload {
                _ if !self.cluster.node(node).is_running() => {}
                Some(workload) => self.step(workload, node).await,
                None => self.request(node, random).await,
            }
        };
        join_all(kinds.flat_map(|kind| [kind; 3]).map(request)).await;
    }

    /// Strikes just as a step begins, and seldom enough for moves to end.
    async fn ambush(&self, is_on: impl Fn() -> bool) {
        let (mut faults, mut last_step) = (FuturesUnordered::new(), None);
        while is_on() {
            let step = self.cluster.step();
            let is_time =
                step != std::mem::replace(&mut last_step, step) || self.nemesis.chance(1, 300);
            if is_time && self.nemesis.chance(1, 4) {
                faults.push(self.nemesis.strike().boxed_local());
            } else if is_time && self.nemesis.chance(1, 3) {
                self.nemesis.jam();
            }
            // The switch is where a write is most easily left behind, and a read then shows it.
            if is_time && matches!(step, Some(Step::CatchUp | Step::Drop)) {
                let delay = FLURRY * self.nemesis.draw(|it| it.random_range(0..3));
                faults.push(sleep(delay).then(|()| self.flurry()).boxed_local());
            }
            run_for(Duration::from_millis(3), &mut faults).await;
        }
        faults.count().await;
    }

    async fn client(&self, requests_left: &Cell<usize>, pace: u32) {
        let random = &mut self.fresh_random();
        while requests_left.get() > 0 {
            let node = pick(random, &self.operator.doors());
            if self.cluster.node(node).core().is_some() {
                requests_left.update(|left| left - 1);
                self.request(node, random).await;
            }
            sleep(random_gap(random, 200) * pace).await;
        }
    }

    /// A plain read or write.
    async fn request(&self, node: usize, random: &mut SmallRng) {
        let cluster = self.cluster;
        let table = random.random_range(0..cluster.layout.tables.len());
        let level = cluster.layout.tables[table].random_level(random);
        if random.random() {
            let level = if self.counts_hints && random.random_ratio(1, 10) { Any } else { level };
            let write = cluster.write(node, Write::random(random, table), level);
            _ = timeout(CLIENT_PATIENCE, write).await;
        } else {
            let read = cluster.read(node, Read::random(random, table), level);
            _ = timeout(CLIENT_PATIENCE, read).await;
        }
    }

    /// Starts a workload's steps at random times, however many are still running.
    async fn drive(&self, workload: &dyn Workload, steps_left: &Cell<usize>, pace: u32) {
        let (mut steps, random) = (FuturesUnordered::new(), &mut self.fresh_random());
        while steps_left.get() > 0 {
            let node = pick(random, &self.operator.doors());
            if self.cluster.node(node).is_running() {
                steps_left.update(|left| left - 1);
                steps.push(self.step(workload, node));
            }
            run_for(random_gap(random, 500) * pace, &mut steps).await;
        }
        steps.count().await;
    }

    async fn step(&self, workload: &dyn Workload, node: usize) {
        let (cluster, random) = (self.cluster, &mut self.fresh_random());
        let mut session = Session::new(cluster, node, cluster.layout.cql.random_level(random));
        session.page_rows = pick(random, &[None, None, Some(2), Some(7)]);
        if let Err(fault) = workload.step(session, random).await {
            cluster.history.lock().report(format!("through node{node}, {fault}"));
        }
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
