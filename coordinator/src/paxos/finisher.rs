//! Runs a round for each proposal that this node's acceptor has been left with, as when its
//! proposer died. The round finishes the proposal or supersedes it.
//!
//! A round carries the whole proposal several times, and each acceptor has a finisher. So after a
//! failure, one takes more time for its next attempt, and leaves the others several times as much.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use quoit_model::data::{Answer, Direction, ReadRequest};
use quoit_model::key::{Key, KeyRange};
use quoit_replica::paxos::{Overdue, Subject};
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, sleep_until};

use super::backoff::jitter;
use super::contest::Contest;
use crate::exchange::Operation;
use crate::{Coordinator, RequestError};

/// A proposal is left to its proposer for one or two of these.
const INTERVAL: Duration = Duration::from_secs(1);
/// A large proposal counts once more for each MiB.
const ROUNDS_AT_ONCE: u32 = 64;
const MAX_ALLOWANCE: Duration = Duration::from_secs(300);
const MAX_PAUSE_IN_ALLOWANCES: u32 = 4;

impl Coordinator {
    pub(super) async fn finish_overdue_proposals(self: Arc<Self>) {
        let room = Semaphore::new(ROUNDS_AT_ONCE as usize);
        let (mut subjects, mut work) = (BTreeSet::new(), FuturesUnordered::new());
        let mut next_look = Instant::now() + INTERVAL;
        loop {
            tokio::select! {
                biased;
                Some(subject) = work.next() => {
                    subjects.remove(&subject);
                }
                () = sleep_until(next_look) => {
                    let overdue = self.replica.overdue_proposals().into_iter().map(|it| it.subject);
                    let new = overdue.filter(|&subject| subjects.insert(subject));
                    work.extend(new.map(|subject| self.see_through(subject, &room)));
                    next_look = Instant::now() + INTERVAL;
                }
            }
        }
    }

    /// Returns the subject once a round has been decided for it, by anyone.
    async fn see_through(&self, subject: Subject, room: &Semaphore) -> Subject {
        let (mut timeouts, mut pause) = (0, INTERVAL);
        while let Some(overdue) = self.replica.undecided_proposal(subject) {
            // An attempt holds up this node's clients of the partition, so for a small proposal
            // its time grows slowly.
            let weight = (1 + (overdue.bytes >> 20) as u32).min(ROUNDS_AT_ONCE);
            let allowance = (INTERVAL + INTERVAL * weight * (1 + timeouts)).min(MAX_ALLOWANCE);
            let permit = room.acquire_many(weight).await;
            let Err(error) = Box::pin(self.finish(subject, allowance)).await else { break };
            drop(permit);
            tracing::debug!("cannot finish a conditional write yet: {error}");
            timeouts += u32::from(matches!(error, RequestError::WriteTimeout(_)));
            pause = (pause * 2).max(allowance).min(allowance * MAX_PAUSE_IN_ALLOWANCES);
            sleep(INTERVAL + jitter(pause, &*self.platform.random)).await;
        }
        subject
    }

    async fn finish(&self, subject: Subject, allowance: Duration) -> Result<(), RequestError> {
        let Some(Overdue { ballot, scope, .. }) = self.replica.undecided_proposal(subject) else {
            return Ok(());
        };
        let no_rows = ReadRequest {
            generation: subject.table,
            ranges: [KeyRange::only(Key::token(subject.token))].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: 0,
            focus: None,
        };
        let contest = Contest::new(self, Operation::Write, &no_rows, (scope, None))?;
        contest.finishing(ballot, allowance).run(&mut |_: &Answer, _| (None, ())).await
    }
}
