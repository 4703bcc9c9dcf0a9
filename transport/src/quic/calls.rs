//! The calls to one service of one peer that await their replies.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::{CallError, OnReply};

/// Calls have no timers of their own, so one times out up to this much late.
pub(super) const SWEEP_INTERVAL: Duration = Duration::from_millis(50);
pub(super) const MAX_CALLS: usize = 32_768;

pub(super) struct Call {
    /// `None` if it is too far off to count.
    deadline: Option<Instant>,
    on_reply: OnReply,
}

impl Call {
    pub fn new(timeout: Duration, on_reply: OnReply) -> Self {
        Self { deadline: Instant::now().checked_add(timeout), on_reply }
    }

    pub fn is_overdue(&self, now: Instant) -> bool {
        self.deadline.is_some_and(|deadline| deadline <= now)
    }

    /// This runs the caller's code, which may send again: no lock may be held.
    pub fn finish(self, reply: Result<Bytes, CallError>) {
        (self.on_reply)(reply);
    }
}

#[derive(Default)]
pub(super) struct Calls {
    state: Mutex<State>,
    needs_sweeping: Notify,
}

#[derive(Default)]
struct State {
    pending: BTreeMap<u64, Call>,
    last_number: u64,
    sweeping: bool,
    ended: Option<CallError>,
}

impl Calls {
    /// Gives a call its number, or fails it.
    pub fn begin(&self, call: Call) -> Option<u64> {
        let mut state = self.state.lock();
        let full = state.pending.len() >= MAX_CALLS;
        if let Some(error) = state.ended.clone().or(full.then_some(CallError::Overloaded)) {
            drop(state);
            call.finish(Err(error));
            return None;
        }
        state.last_number += 1;
        let number = state.last_number;
        state.pending.insert(number, call);
        if !std::mem::replace(&mut state.sweeping, true) {
            self.needs_sweeping.notify_one();
        }
        Some(number)
    }

    /// Does nothing if the call has already timed out.
    pub fn finish(&self, number: u64, reply: Result<Bytes, CallError>) {
        let call = self.state.lock().pending.remove(&number);
        if let Some(call) = call {
            call.finish(reply);
        }
    }

    /// Fails every call, now and from now on.
    pub fn end(&self, error: &CallError) {
        let mut state = self.state.lock();
        state.ended.get_or_insert_with(|| error.clone());
        let pending = std::mem::take(&mut state.pending);
        drop(state);
        for call in pending.into_values() {
            call.finish(Err(error.clone()));
        }
    }

    /// Times calls out, for ever. It sets no timer while none is pending.
    pub async fn sweep(&self) {
        loop {
            self.needs_sweeping.notified().await;
            loop {
                sleep(SWEEP_INTERVAL).await;
                if !self.time_out_overdue() {
                    break;
                }
            }
        }
    }

    /// Whether any calls are left.
    fn time_out_overdue(&self) -> bool {
        let now = Instant::now();
        let mut state = self.state.lock();
        let overdue: Vec<_> =
            state.pending.extract_if(.., |_, call| call.is_overdue(now)).collect();
        let any_left = !state.pending.is_empty();
        state.sweeping = any_left;
        drop(state);
        for (_, call) in overdue {
            call.finish(Err(CallError::TimedOut));
        }
        any_left
    }
}

#[cfg(test)]
mod tests {
    use futures::channel::oneshot;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_call_times_out_within_one_sweep_of_its_deadline() {
        let calls = Calls::default();
        let call_twice = async {
            for timeout in [Duration::from_millis(1_020), Duration::from_millis(10)] {
                let (sender, reply) = oneshot::channel();
                let start = Instant::now();
                calls.begin(Call::new(timeout, Box::new(|reply| drop(sender.send(reply)))));
                assert_eq!(reply.await.unwrap(), Err(CallError::TimedOut));
                assert!((timeout..=timeout + SWEEP_INTERVAL).contains(&start.elapsed()));
                assert!(!calls.state.lock().sweeping);
            }
        };
        tokio::select! { () = call_twice => {}, () = calls.sweep() => unreachable!() }
    }
}
