//! What can be done to a cluster. Nodes learn of none of it until [`Cluster::gossip`].

use std::path::Path;
use std::time::Duration;

use quoit_transport::simulated::Message;
use tokio::time::{Instant, sleep, timeout};

use super::{Cluster, PATIENCE};
use crate::journal::Event;
use crate::weather::Climate;

impl Cluster {
    /// Cuts the power of these nodes at this very moment.
    pub fn crash(&self, nodes: &[usize]) {
        for &index in nodes {
            self.inspect(index);
            self.note_state(index);
            let mut node = self.nodes[index].borrow_mut();
            self.journal.absorb(&node.tally());
            if let Some(synced_at) = node.cut_power(&self.hub) {
                self.journal.tell(format_args!("node{index} crashes"));
                self.journal.count(Event::Crash);
                self.history.lock().note_crash(synced_at);
            }
        }
    }

    /// Stops a node as a signal does, and then cuts its power.
    pub async fn stop(&self, node: usize) {
        self.note_state(node);
        self.journal.absorb(&self.node(node).tally());
        let stopping = self.nodes[node].borrow_mut().stop();
        if let Some(stopping) = stopping {
            self.journal.tell(format_args!("node{node} stops"));
            if let Ok(Ok(())) = timeout(PATIENCE, stopping).await {
                self.journal.count(Event::CleanStop);
            }
        }
        self.crash(&[node]);
    }

    /// Gives these nodes power, and does not wait for them to start.
    pub(crate) fn boot(&self, nodes: &[usize]) {
        self.journal.tell(format_args!("nodes {nodes:?} have power"));
        nodes.iter().for_each(|&node| self.nodes[node].borrow_mut().boot(&self.hub));
    }

    /// Returns once these nodes have started, and every node has heard so.
    pub async fn restart(&self, nodes: &[usize]) {
        self.boot(nodes);
        let deadline = Instant::now() + PATIENCE;
        let is_late = |&&node: &&usize| {
            let node = self.node(node);
            node.is_in_service && node.core().is_none() && !node.has_departed()
        };
        while let Some(late) = nodes.iter().find(is_late) {
            if self.verdict().is_err() || Instant::now() > deadline {
                return self.history.lock().report(format!("node{late} does not start"));
            }
            sleep(Duration::from_millis(5)).await;
        }
        self.gossip();
    }

    pub(crate) fn doom_disk(&self, node: usize, changes: Option<u64>) {
        self.journal.tell(format_args!("node{node}'s disk will die, after {changes:?} changes"));
        self.nodes[node].borrow_mut().doom_disk(changes);
    }

    /// Leaves a node's disk only so many bytes of room.
    pub fn fill_disk(&self, node: usize, room: usize) {
        self.journal.tell(format_args!("node{node}'s disk has {room} bytes left"));
        self.journal.count(Event::DiskFull);
        let disk = &self.node(node).machine.disk;
        disk.set_capacity(disk.used_bytes() + room);
    }

    pub fn free_disk(&self, node: usize) {
        self.journal.tell(format_args!("node{node}'s disk has room"));
        self.node(node).machine.disk.set_capacity(usize::MAX);
    }

    pub fn freeze(&self, node: usize) {
        self.journal.tell(format_args!("node{node} freezes"));
        self.journal.count(Event::Pause);
        self.nodes[node].borrow_mut().set_frozen(true);
    }

    pub fn thaw(&self, node: usize) {
        self.journal.tell(format_args!("node{node} thaws"));
        self.nodes[node].borrow_mut().set_frozen(false);
    }

    /// Loses all that the senders send to the receivers, until as many calls of `reconnect`.
    pub(crate) fn cut(&self, senders: &[usize], receivers: &[usize]) {
        self.journal.tell(format_args!("{senders:?} cannot reach {receivers:?}"));
        self.change_cuts(senders, receivers, |cuts| cuts + 1);
    }

    pub(crate) fn reconnect(&self, senders: &[usize], receivers: &[usize]) {
        self.journal.tell(format_args!("{senders:?} can reach {receivers:?}"));
        self.change_cuts(senders, receivers, |cuts| cuts - 1);
    }

    /// Cuts these nodes off from the rest, both ways.
    pub fn isolate(&self, nodes: &[usize]) {
        self.journal.count(Event::TwoWayPartition);
        self.cut(nodes, &self.machines_but(nodes));
        self.cut(&self.machines_but(nodes), nodes);
    }

    pub fn rejoin(&self, nodes: &[usize]) {
        self.reconnect(nodes, &self.machines_but(nodes));
        self.reconnect(&self.machines_but(nodes), nodes);
    }

    fn change_cuts(&self, senders: &[usize], receivers: &[usize], change: fn(u32) -> u32) {
        let mut cuts = self.cuts.borrow_mut();
        for link in senders.iter().flat_map(|&from| receivers.iter().map(move |&to| (from, to))) {
            let count = cuts.entry(link).or_default();
            *count = change(*count);
        }
        cuts.retain(|_, count| *count > 0);
        drop(cuts);
        self.apply_cuts();
    }

    pub(super) fn apply_cuts(&self) {
        let cuts = self.cuts.borrow();
        self.hub.heal_all();
        cuts.keys().for_each(|&(from, to)| self.hub.cut_one_way(self.id(from), self.id(to)));
    }

    /// Shows every message to `rule`, which may say how long it takes to arrive.
    pub fn intercept(&self, rule: impl FnMut(&Message) -> Option<Duration> + Send + 'static) {
        self.weather.set_rule(Box::new(rule));
    }

    /// From now on, every message that may come twice does.
    pub fn repeat_messages(&self) {
        self.weather.set_climate(Climate::echoing());
    }

    pub(crate) fn shift_clock(&self, node: usize, micros: i64) {
        self.journal.tell(format_args!("node{node}'s clock moves by {micros} microseconds"));
        self.latest_clock();
        self.node(node).machine.shift_clock(micros);
    }

    /// Moves every time of day forward at once, which is how days pass. Timers take no notice.
    pub fn leap(&self, by: Duration) {
        self.journal.count(Event::ClockLeap);
        self.journal.tell(format_args!("clocks leap by {by:?}"));
        self.nodes.iter().for_each(|it| it.borrow().machine.shift_clock(by.as_micros() as i64));
    }

    /// The latest time that any clock has shown, in Unix seconds.
    pub(super) fn latest_clock(&self) -> u32 {
        self.history.lock().note_clocks(&self.clocks)
    }

    /// The node must be off.
    pub fn destroy_hints(&self, node: usize) {
        let victim = self.node(node);
        if victim.destroy(&victim.config.paths.hints, |_| true) {
            self.journal.tell(format_args!("node{node}'s hints are destroyed"));
            self.journal.count(Event::HintsDestroyed);
        }
    }

    /// Takes the file that says under which name, and how far, a node has numbered its writes. The
    /// node must be off.
    pub fn destroy_actor(&self, node: usize) {
        let victim = self.node(node);
        if victim.destroy(&victim.config.paths.tables, |path| path.ends_with("actor")) {
            self.journal.tell(format_args!("node{node}'s actor file is destroyed"));
            self.journal.count(Event::ActorFileDestroyed);
        }
    }

    /// Spoils the first block of a node's newest SSTable. Panics if it has none.
    pub fn rot_newest(&self, node: usize) {
        let (path, pages) = self.node(node).sstables().pop().expect("an SSTable");
        self.rot(node, &path, pages.start);
    }

    pub(crate) fn rot(&self, node: usize, path: &Path, offset: usize) {
        self.journal.tell(format_args!("byte {offset} of node{node}'s {} rots", path.display()));
        self.journal.count(Event::Rot);
        self.history.lock().copies.note_rot();
        self.node(node).machine.disk.rot(path, offset);
    }
}
