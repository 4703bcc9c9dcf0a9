//! The calls that wait while an address is being dialled.

use std::time::Duration;

use tokio::time::Instant;

use crate::quic::calls::{Call, MAX_CALLS};
use crate::quic::link::MAX_QUEUED_REQUEST_BYTES;
use crate::{CallError, Destination, Service};

/// Dialling goes on for this long after the last call, which outlasts a round of gossip.
const PERSISTENCE: Duration = Duration::from_secs(2);

pub(super) struct Waiting {
    pub to: Destination,
    pub service: Service,
    pub request: Vec<u8>,
    pub call: Call,
}

/// Calls wait for the first attempt. Once that has failed, they fail at once while others are made.
pub(super) struct Dial {
    waiting: Vec<Waiting>,
    waiting_bytes: usize,
    failure: Option<CallError>,
    last_wanted: Instant,
}

impl Dial {
    pub fn new(failure: Option<CallError>) -> Self {
        Self { waiting: Vec::new(), waiting_bytes: 0, failure, last_wanted: Instant::now() }
    }

    /// Notes that a call wants this address, and says whether it may wait.
    pub fn admit(&mut self) -> Result<(), CallError> {
        self.last_wanted = Instant::now();
        if self.waiting.len() >= MAX_CALLS || self.waiting_bytes >= MAX_QUEUED_REQUEST_BYTES {
            return Err(CallError::Overloaded);
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub fn push(&mut self, waiting: Waiting) {
        self.waiting_bytes += waiting.request.len();
        self.waiting.push(waiting);
    }

    pub fn take(&mut self, mut wanted: impl FnMut(&Waiting) -> bool) -> Vec<Waiting> {
        let taken: Vec<_> = self.waiting.extract_if(.., |waiting| wanted(waiting)).collect();
        self.waiting_bytes -= taken.iter().map(|waiting| waiting.request.len()).sum::<usize>();
        taken
    }

    /// Records a failed attempt, and returns the calls that waited for it.
    pub fn fail(&mut self, error: CallError) -> Vec<Waiting> {
        self.failure = Some(error);
        self.take(|_| true)
    }

    pub fn is_wanted(&self) -> bool {
        !self.waiting.is_empty() || self.last_wanted.elapsed() < PERSISTENCE
    }
}

pub(super) fn fail_all(calls: impl IntoIterator<Item = Waiting>, error: &CallError) {
    for waiting in calls {
        waiting.call.finish(Err(error.clone()));
    }
}
