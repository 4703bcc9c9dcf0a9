//! The shape of a seeded run: storms of requests and faults, lulls in which days pass, and healing.

use std::cell::Cell;
use std::time::Duration;

use futures::future::join_all;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use quoit_coordinator::RequestError;
use quoit_model::Chore;
use quoit_model::Consistency::{All, Any};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::cluster::{Cluster, LateWrites};
use crate::layout::pick;
use crate::nemesis::Nemesis;
use crate::operator::Operator;
use crate::request::{Read, Write};
use crate::workload::{Kind, Session, Workload};

const STORMS: usize = 3;
const REQUESTS_PER_STORM: usize = 200;
/// For each workload.
const STEPS_PER_STORM: usize = 60;
const CLIENTS: usize = 6;
/// A client moves on after this long, and leaves its request running.
const CLIENT_PATIENCE: Duration = Duration::from_millis(700);
/// Long enough for the purge horizon to follow a leap of the clocks.
const LULL: Duration = Duration::from_secs(10);
/// A message that is held for this long usually arrives after the purge of what deleted it.
const STORM_AND_LULL: Duration = Duration::from_secs(32);
/// So many times slower, the clients of a storm last for a move or two.
const PACE_OF_MOVES: u32 = 2;

pub struct Story<'a> {
    cluster: &'a Cluster,
    nemesis: Nemesis<'a>,
    operator: Operator<'a>,
    /// Whether a hint may be a write's only copy. If not, hints may be destroyed.
    counts_hints: bool,
    workloads: Vec<Box<dyn Workload>>,
}

impl<'a> Story<'a> {
    pub fn new(cluster: &'a Cluster, random: SmallRng, counts_hints: bool, kinds: &[Kind]) -> Self {
        cluster.journal.tell(format_args!("the workloads are {kinds:?}"));
        let nemesis = Nemesis::new(cluster, random, !counts_hints);
        Self {
            cluster,
            operator: nemesis.draw(|it| Operator::new(cluster, it, nemesis.rotten())),
            nemesis,
            counts_hints,
            workloads: kinds.iter().map(|it| it.start()).collect(),
        }
    }

    pub async fn play(&self) -> Result<(), String> {
        let Self { cluster, nemesis, .. } = self;
        cluster.define(&Vec::from_iter(self.workloads.iter().flat_map(|it| it.schema()))).await?;
        for _ in 0..STORMS {
            let is_for_moves = self.operator.is_at_work() && nemesis.chance(2, 3);
            let (has_absentee, has_lull) =
                (!is_for_moves && nemesis.chance(1, 2), nemesis.chance(2, 3));
            if has_absentee {
                nemesis.begin_absence();
            }
            let has_stragglers = has_lull && !has_absentee && nemesis.chance(1, 2);
            let stragglers_arrive = has_stragglers.then(|| Instant::now() + STORM_AND_LULL);
            cluster.weather.hold_some_until(stragglers_arrive);
            self.storm(is_for_moves).await;
            cluster.weather.hold_some_until(None);
            self.restart(nemesis.present()).await;
            cluster.verdict()?;
            if has_lull {
                self.lull().await;
            }
            if let Some(time) = stragglers_arrive {
                sleep_until(time + Duration::from_millis(100)).await;
            }
            nemesis.end_absence();
            if nemesis.chance(1, 3) {
                self.heal().await?;
            }
        }
        self.heal().await?;
        self.audit().await?;
        for workload in &self.workloads {
            workload.provoke(cluster, &mut self.fresh_random()).await?;
            cluster.eventually(async || workload.audit(cluster).await).await?;
        }
        Ok(())
    }

    /// Does not wait for a node that is joining, which may need one that is absent.
    async fn restart(&self, mut nodes: Vec<usize>) {
        let (cluster, state) = (self.cluster, self.cluster.state());
        cluster.boot(&nodes);
        nodes.retain(|&node| state.is_on_ring(cluster.id(node)));
        cluster.restart(&nodes).await;
    }

    async fn heal(&self) -> Result<(), String> {
        let cluster = self.cluster;
        self.restart(cluster.everyone()).await;
        self.operator.finish().await?;
        let began = cluster.history.lock().now();
        cluster.settle().await?;
        // A replica that has lost Paxos state abstains until the horizon has passed its ballots.
        if cluster.history.lock().copies.has_rot() {
            cluster.move_horizon().await?;
        }
        for workload in &self.workloads {
            cluster.eventually(async || workload.audit(cluster).await).await?;
        }
        cluster.eventually(async || cluster.check_no_strays()).await?;
        cluster.history.lock().copies.note_healed(began);
        Ok(())
    }

    /// Returns once the clients have made their requests, and every fault has ended.
    async fn storm(&self, is_for_moves: bool) {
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
            let node = pick(random, &cluster.everyone());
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
            let node = pick(random, &cluster.everyone());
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

    fn fresh_random(&self) -> SmallRng {
        SmallRng::seed_from_u64(self.nemesis.draw(|it| it.random()))
    }

    /// Hours or days pass, and whatever may be purged is.
    async fn lull(&self) {
        self.nemesis.leap();
        sleep(LULL).await;
        _ = self.cluster.maintain(self.nemesis.present()[0], Chore::Compact).await;
    }

    /// Nothing holds the purge horizon back. After a repair nothing is damaged, the replicas are
    /// equal in all things, and requests work.
    async fn audit(&self) -> Result<(), String> {
        let (cluster, node) = (self.cluster, self.cluster.everyone()[0]);
        let healed = |error| format!("after healing, {error}");
        // The first of these finds the rot that no read has met.
        _ = cluster.maintain(node, Chore::Verify).await;
        cluster.move_horizon().await?;
        cluster.maintain(node, Chore::Repair).await.map_err(healed)?;
        cluster.converge(LateWrites::MustAgree).await?;
        cluster.maintain(node, Chore::Verify).await.map_err(healed)?;
        for table in 0..cluster.layout.tables.len() {
            let mut outcome = Err(RequestError::TableChanged);
            // A TRUNCATE that a fault held up may take effect only now.
            while outcome == Err(RequestError::TableChanged) {
                outcome = cluster.read(node, Read::scan(table), All).await;
            }
            outcome.map_err(healed)?;
        }
        Ok(())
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
