//! The shape of a seeded run: storms of requests and faults, lulls in which days pass, and healing.

mod storm;

use std::time::Duration;

use quoit_coordinator::RequestError;
use quoit_model::Chore;
use quoit_model::Consistency::All;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep, sleep_until};

use crate::cluster::{Cluster, LateWrites};
use crate::nemesis::Nemesis;
use crate::operator::Operator;
use crate::request::Read;
use crate::workload::{Kind, Workload};

const STORMS: usize = 3;
/// Long enough for the purge horizon to follow a leap of the clocks.
const LULL: Duration = Duration::from_secs(10);
/// A message that is held for this long usually arrives after the purge of what deleted it.
const STORM_AND_LULL: Duration = Duration::from_secs(32);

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
