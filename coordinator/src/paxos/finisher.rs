//! Runs a round for each proposal that this node's acceptor has been left with, as when its
//! proposer died. The round finishes the proposal or supersedes it.

use std::sync::Arc;
use std::time::Duration;

use quoit_model::data::{Answer, Direction, ReadRequest};
use quoit_model::key::{Key, KeyRange};
use quoit_replica::paxos::Overdue;
use tokio::time::sleep;

use super::contest::Contest;
use crate::exchange::Operation;
use crate::{Coordinator, RequestError};

/// A proposal is left to its proposer for one or two of these.
const INTERVAL: Duration = Duration::from_secs(1);
const ROUNDS_AT_ONCE: usize = 64;

impl Coordinator {
    pub(super) async fn finish_overdue_proposals(self: Arc<Self>) {
        loop {
            sleep(INTERVAL).await;
            for some in self.replica.overdue_proposals().chunks(ROUNDS_AT_ONCE) {
                let start = |&overdue| self.platform.spawn(self.clone().finish(overdue));
                for task in Vec::from_iter(some.iter().map(start)) {
                    if let Ok(Err(error)) = task.await {
                        tracing::debug!("cannot finish a conditional write yet: {error}");
                    }
                }
            }
        }
    }

    async fn finish(self: Arc<Self>, overdue: Overdue) -> Result<(), RequestError> {
        let Overdue { subject, ballot, scope } = overdue;
        let no_rows = ReadRequest {
            generation: subject.table,
            ranges: [KeyRange::only(Key::token(subject.token))].into(),
            direction: Direction::Forward,
            row_limit: u32::MAX,
            now: 0,
            focus: None,
        };
        let contest = Contest::new(&self, Operation::Write, &no_rows, scope)?;
        contest.above(ballot).run(None, &mut |_: &Answer, _| (None, ())).await
    }
}
