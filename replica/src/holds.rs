//! Keeps the purge horizon behind the writes that this node may yet have to finish.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

/// To the [marks](crate::Marks), a hold counts as a hint does. Times are Unix seconds.
pub struct Holds(Mutex<State>);

struct State {
    /// No write that was accepted earlier gets a hold.
    floor: u32,
    counts: BTreeMap<u32, usize>,
}

/// While it lasts, every replica takes a write that was accepted at its time.
pub struct Hold {
    holds: Arc<Holds>,
    accepted_at: u32,
}

impl Holds {
    pub(crate) fn new(floor: u32) -> Arc<Self> {
        Arc::new(Self(State { floor, counts: BTreeMap::new() }.into()))
    }

    /// There is none if this node has promised to take on nothing so old.
    pub fn take(self: &Arc<Self>, accepted_at: u32) -> Option<Hold> {
        let mut state = self.0.lock();
        (accepted_at >= state.floor).then(|| self.count(&mut state, accepted_at))
    }

    /// For a write that is found on the disk after a restart. With 0, it stops the marks wherever
    /// they are, as the search for such writes must.
    pub fn restore(self: &Arc<Self>, accepted_at: u32) -> Hold {
        self.count(&mut self.0.lock(), accepted_at)
    }

    fn count(self: &Arc<Self>, state: &mut State, accepted_at: u32) -> Hold {
        *state.counts.entry(accepted_at).or_default() += 1;
        Hold { holds: self.clone(), accepted_at }
    }

    /// Promises to give no more holds before `time`. Returns a time before which there are none.
    pub fn drain_to(&self, time: u32) -> u32 {
        let mut state = self.0.lock();
        state.floor = state.floor.max(time);
        state.counts.keys().next().map_or(time, |&oldest| oldest.min(time))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let counts = &mut self.holds.0.lock().counts;
        match counts.get_mut(&self.accepted_at) {
            Some(count @ 2..) => *count -= 1,
            _ => _ = counts.remove(&self.accepted_at),
        }
    }
}
