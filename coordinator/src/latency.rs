//! How long each replica usually takes to answer a read, and which have lately taken far longer.
//! Gossip needs seconds to call a node down; this steers round one in milliseconds.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use quoit_model::NodeId;
use thread_local::ThreadLocal;
use tokio::time::Instant;

/// Nodes may share a slot, since all of this only advises.
const SLOTS: usize = 1021;
const MIN_PATIENCE: Duration = Duration::from_millis(10);
const MAX_PATIENCE: Duration = Duration::from_millis(500);
/// A slow replica is given one read to redeem itself with this often.
const RETRY_MILLIS: u64 = 1000;

pub struct Latencies {
    started: Instant,
    /// About the 99th percentile. Every read changes it, so each thread has its own.
    high_micros: ThreadLocal<Box<[Cell<u32>]>>,
    /// In milliseconds from the start, or 0.
    slow_until: Box<[AtomicU64]>,
}

fn slots<T: Default>() -> Box<[T]> {
    (0..SLOTS).map(|_| T::default()).collect()
}

#[inline]
fn slot_of(node: NodeId) -> usize {
    node.0.as_u64_pair().1 as usize % SLOTS
}

impl Latencies {
    pub fn new() -> Self {
        Self { started: Instant::now(), high_micros: ThreadLocal::new(), slow_until: slots() }
    }

    fn high_micros(&self, node: NodeId) -> &Cell<u32> {
        &self.high_micros.get_or(slots)[slot_of(node)]
    }

    fn now(&self) -> u64 {
        self.started.elapsed().as_millis() as u64
    }

    /// How long to wait for a node before asking another.
    pub fn patience(&self, node: NodeId) -> Duration {
        let high = Duration::from_micros(self.high_micros(node).get().into());
        (3 * high).clamp(MIN_PATIENCE, MAX_PATIENCE)
    }

    pub fn note_latency(&self, node: NodeId, latency: Duration) {
        let (slot, micros) = (self.high_micros(node), latency.min(MAX_PATIENCE).as_micros() as u32);
        // It settles where steps up, which are a hundred times larger, are a hundred times rarer.
        slot.set(match slot.get() {
            0 => micros,
            high if micros > high => high + high / 8 + 1,
            high => high - high / 800,
        });
    }

    #[inline]
    pub fn note_prompt(&self, node: NodeId) {
        let slow_until = &self.slow_until[slot_of(node)];
        if slow_until.load(Relaxed) != 0 {
            slow_until.store(0, Relaxed);
        }
    }

    pub fn note_slow(&self, node: NodeId) {
        self.slow_until[slot_of(node)].store(self.now() + RETRY_MILLIS, Relaxed);
    }

    #[inline]
    pub fn is_slow(&self, node: NodeId) -> bool {
        let until = self.slow_until[slot_of(node)].load(Relaxed);
        until != 0 && self.now() < until
    }

    /// As `is_slow`, but when a node's time is up only one caller gets to try it.
    #[inline]
    pub fn is_shunned(&self, node: NodeId) -> bool {
        let slow_until = &self.slow_until[slot_of(node)];
        let until = slow_until.load(Relaxed);
        until != 0 && {
            let now = self.now();
            now < until
                || slow_until.compare_exchange(until, now + RETRY_MILLIS, Relaxed, Relaxed).is_err()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NODE: NodeId = NodeId(uuid::Uuid::max());

    #[tokio::test(start_paused = true)]
    async fn patience_follows_the_slowest_hundredth() {
        let latencies = Latencies::new();
        for sample in 0..20_000 {
            latencies.note_latency(NODE, Duration::from_micros(sample * 37 % 100 * 400));
        }
        assert!((105..140).contains(&latencies.patience(NODE).as_millis()));
    }

    #[tokio::test(start_paused = true)]
    async fn a_slow_node_is_tried_by_one_read_a_second_until_it_answers() {
        let latencies = Latencies::new();
        latencies.note_slow(NODE);
        assert!(latencies.is_shunned(NODE));
        tokio::time::advance(Duration::from_secs(1)).await;
        assert_eq!([(); 3].map(|()| latencies.is_shunned(NODE)), [false, true, true]);
        latencies.note_prompt(NODE);
        assert!(!latencies.is_shunned(NODE));
    }
}
