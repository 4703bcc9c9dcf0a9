//! Draws faults from the seed. Each one begins, lasts a while, and ends.

mod jams;

use std::cell::RefCell;
use std::time::Duration;

use quoit_metadata::Step;
use quoit_model::Chore;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use strum::IntoEnumIterator;
use tokio::time::{sleep, timeout};

use crate::cluster::Cluster;
use crate::journal::Event;
use crate::layout::pick;
use crate::weather::Climate;

const HOUR: Duration = Duration::from_secs(3600);
/// A command that is stuck is left running, so that it does not draw out a storm.
const COMMAND_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumIter)]
enum Fault {
    Crash,
    Blackout,
    CleanRestart,
    Pause,
    OneWayPartition,
    TwoWayPartition,
    BadWeather,
    Jam,
    SlowDisk,
    FullDisk,
    ClockStep,
    ClockLeap,
    FalseGossip,
    Rot,
    Chore,
    Truncation,
}

pub struct Nemesis<'a> {
    cluster: &'a Cluster,
    random: RefCell<SmallRng>,
    /// Each run has only some kinds, since one kind tends to hide what another would show.
    faults: Vec<Fault>,
    may_destroy_hints: bool,
    /// Only one node rots, so that there is always a sound copy to mend from.
    rotten: usize,
    max_skew_micros: i64,
    /// A node that is away for a whole storm, and which other faults leave alone.
    absentee: RefCell<Vec<usize>>,
}

impl<'a> Nemesis<'a> {
    pub fn new(cluster: &'a Cluster, mut random: SmallRng, may_destroy_hints: bool) -> Self {
        let mut specs = cluster.layout.tables.iter().chain([&cluster.layout.cql]);
        let has_copies = specs.all(|table| table.replica_count() > 1);
        let is_chosen = |fault: &Fault| match fault {
            Fault::Chore => true,
            Fault::Rot => has_copies && random.random_ratio(1, 3),
            Fault::Truncation | Fault::Blackout | Fault::FullDisk => random.random_ratio(1, 3),
            _ => random.random_ratio(2, 3),
        };
        let faults = Fault::iter().filter(is_chosen).collect();
        let max_skew_micros = pick(&mut random, &[1, 50, 2_000, 100_000, 7_200_000]) * 1000;
        for node in cluster.machines_but(&[]) {
            cluster.shift_clock(node, random.random_range(-max_skew_micros..max_skew_micros));
        }
        let rotten = pick(&mut random, &cluster.everyone());
        let (random, absentee) = (random.into(), RefCell::default());
        Self { cluster, random, faults, may_destroy_hints, rotten, max_skew_micros, absentee }
    }

    pub fn rotten(&self) -> Option<usize> {
        self.faults.contains(&Fault::Rot).then_some(self.rotten)
    }

    /// Inflicts one fault, and returns when it has ended.
    pub async fn strike(&self) {
        let (cluster, present) = (self.cluster, self.present());
        let (fault, node) = self.draw(|it| (pick(it, &self.faults), pick(it, &present)));
        if matches!(fault, Fault::Crash | Fault::Blackout | Fault::Pause | Fault::TwoWayPartition) {
            cluster.step().into_iter().for_each(|step| cluster.journal.count(fault_in(step)));
        }
        match fault {
            Fault::Crash => self.crash(&[node]).await,
            Fault::Blackout => {
                cluster.journal.count(Event::CrashOfAllNodes);
                self.crash(&present).await;
            }
            Fault::CleanRestart => {
                cluster.stop(node).await;
                self.linger().await;
                cluster.boot(&[node]);
            }
            Fault::Pause => {
                cluster.freeze(node);
                self.linger().await;
                cluster.thaw(node);
            }
            Fault::OneWayPartition => {
                let (senders, receivers) = self.split();
                cluster.journal.count(Event::OneWayPartition);
                cluster.cut(&senders, &receivers);
                self.linger().await;
                cluster.reconnect(&senders, &receivers);
            }
            Fault::TwoWayPartition => {
                let (side, _) = self.split();
                cluster.isolate(&side);
                self.linger().await;
                cluster.rejoin(&side);
            }
            Fault::BadWeather => {
                cluster.weather.set_climate(self.draw(Climate::random));
                self.linger().await;
                cluster.weather.set_climate(Climate::default());
            }
            Fault::Jam => self.jam(),
            // A fresh node that has no room refuses to start.
            Fault::FullDisk if !cluster.state().is_on_ring(cluster.id(node)) => {}
            Fault::FullDisk => {
                // The last is too little for tables, and enough for Raft.
                cluster.fill_disk(
                    node,
                    self.draw(|it| pick(it, &[0, 500, 20_000, 16 << 20, 16 << 20])),
                );
                self.linger().await;
                cluster.free_disk(node);
            }
            Fault::SlowDisk => {
                cluster.journal.count(Event::SlowDisk);
                cluster.node(node).machine.set_slow(true);
                self.linger().await;
                cluster.node(node).machine.set_slow(false);
            }
            Fault::ClockStep => {
                let step =
                    self.draw(|it| it.random_range(-self.max_skew_micros..self.max_skew_micros));
                cluster.journal.count(Event::ClockStep);
                cluster.shift_clock(node, step);
                self.linger().await;
                cluster.shift_clock(node, -step);
            }
            Fault::ClockLeap => self.leap(),
            Fault::FalseGossip => {
                cluster.journal.count(Event::FalseGossip);
                present.iter().for_each(|&node| cluster.advise(node, |_| self.chance(2, 3)));
            }
            Fault::Rot => {
                let sstables = cluster.node(self.rotten).sstables();
                if let Some((path, pages)) = self.draw(|it| sstables.choose(it)) {
                    cluster.rot(self.rotten, path, self.draw(|it| it.random_range(pages.clone())));
                }
            }
            Fault::Chore => {
                let chore = self.draw(|it| pick(it, &[Chore::Flush, Chore::Compact]));
                _ = timeout(COMMAND_PATIENCE, cluster.maintain(node, chore)).await;
            }
            Fault::Truncation if self.chance(1, 3) => {
                let table = self.draw(|it| it.random_range(0..cluster.layout.tables.len()));
                _ = timeout(COMMAND_PATIENCE, cluster.truncate(node, table)).await;
            }
            Fault::Truncation => {}
        }
    }

    /// Lets hours or days pass.
    pub fn leap(&self) {
        self.cluster.leap(HOUR * self.draw(|it| pick(it, &[2, 3, 30, 12 * 24])));
    }

    /// Takes a node away until `end_absence`, by a crash or by a partition.
    pub fn begin_absence(&self) {
        let node = self.draw(|it| pick(it, &self.cluster.everyone()));
        self.absentee.replace(vec![node]);
        self.cluster.journal.count(Event::LongAbsence);
        self.cluster.isolate(&[node]);
        if self.chance(1, 2) {
            self.cluster.crash(&[node]);
        }
    }

    pub fn end_absence(&self) {
        for node in self.absentee.take() {
            self.cluster.rejoin(&[node]);
            self.cluster.boot(&[node]);
        }
    }

    /// The nodes other than the absentee.
    pub fn present(&self) -> Vec<usize> {
        self.cluster.all_but(&self.absentee.borrow())
    }

    /// A disk that dies a moment before its node can stop in the middle of any change.
    async fn crash(&self, nodes: &[usize]) {
        if self.chance(3, 4) {
            let is_at_sync = self.chance(1, 2);
            for &node in nodes {
                let changes = (!is_at_sync).then(|| self.draw(|it| it.random_range(0..12)));
                self.cluster.doom_disk(node, changes);
            }
            let has_power = |&node: &usize| self.cluster.node(node).machine.disk.has_power();
            let deaths = async {
                while nodes.iter().any(has_power) {
                    sleep(Duration::from_millis(10)).await;
                }
            };
            _ = timeout(Duration::from_millis(500), deaths).await;
        }
        self.cluster.crash(nodes);
        if self.may_destroy_hints {
            nodes.iter().for_each(|&node| self.cluster.destroy_hints(node));
        }
        if self.chance(1, 8) {
            self.cluster.destroy_actor(nodes[0]);
        }
        if nodes.len() > 1 && self.chance(1, 2) {
            self.cluster.swap_addresses(nodes);
        }
        self.linger().await;
        self.cluster.boot(nodes);
    }

    async fn linger(&self) {
        sleep(self.duration()).await;
    }

    fn duration(&self) -> Duration {
        let millis = self.draw(|it| {
            let most = pick(it, &[100, 1000, 3000, 6000]);
            it.random_range(most / 10..most)
        });
        Duration::from_millis(millis)
    }

    /// Two groups that have every machine between them, and each some node.
    fn split(&self) -> (Vec<usize>, Vec<usize>) {
        let mut nodes = self.cluster.everyone();
        self.draw(|it| nodes.shuffle(it));
        nodes.truncate(self.draw(|it| it.random_range(1..nodes.len())));
        let rest = self.cluster.machines_but(&nodes);
        (nodes, rest)
    }

    pub fn chance(&self, times: u32, out_of: u32) -> bool {
        self.draw(|it| it.random_ratio(times, out_of))
    }

    pub fn draw<T>(&self, draw: impl FnOnce(&mut SmallRng) -> T) -> T {
        draw(&mut self.random.borrow_mut())
    }
}

fn fault_in(step: Step) -> Event {
    match step {
        Step::WriteBoth => Event::FaultInWriteBoth,
        Step::Copy => Event::FaultInCopy,
        Step::ReadBoth => Event::FaultInReadBoth,
        Step::CatchUp => Event::FaultInCatchUp,
        Step::Switch => Event::FaultInSwitch,
        Step::Drop => Event::FaultInDrop,
    }
}
