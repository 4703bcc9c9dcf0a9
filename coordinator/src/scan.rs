//! A read of many tokens, which goes from one stretch of the ring to the next.
//!
//! Most stretches are so narrow that they hold no key at all. Those are asked for at the same time
//! as the wide one after them, so they cost neither a round trip nor memory.

use futures::StreamExt;
use futures::stream::FuturesOrdered;
use quoit_metadata::{ClusterState, Policy};
use quoit_model::data::{Answer, ReadRequest, Run};
use quoit_model::key::{Key, token_of};
use quoit_model::{Consistency, Token};

use crate::exchange::Operation;
use crate::plan::same_quorum_through;
use crate::{Coordinator, RequestError};

const STRETCHES_AT_ONCE: usize = 32;
/// Even among a trillion partitions, a stretch of fewer tokens seldom has one.
const NARROW_TOKENS: u64 = 1 << 16;

/// The part of a scan that has one set of replicas.
struct Stretch {
    request: ReadRequest,
    /// How many of the scan's ranges end before it.
    passed: usize,
    /// Where it ends, if that is inside one of them.
    cut: Option<Key>,
}

impl Coordinator {
    /// Reads as far as the end of the first stretch that is wide, or has anything in it.
    pub(crate) async fn scan(
        &self,
        state: &ClusterState,
        scan: &ReadRequest,
        level: Consistency,
    ) -> Result<Answer, RequestError> {
        let policy = state.policy(scan.generation).ok_or(RequestError::TableChanged)?;
        let read = |stretch: Stretch| async move {
            let token = token_of(&stretch.request.ranges[0].start);
            let quorum = self.plan(Operation::Read, (state, policy), token, level)?;
            self.require(&quorum, scan.generation, |seat| quorum.is_up(seat))?;
            let answer = self.read_from(&quorum, &stretch.request, policy.gc_grace_seconds).await?;
            Ok::<_, RequestError>((stretch, answer))
        };
        let mut reads =
            FuturesOrdered::from_iter(first_stretches(policy, scan).into_iter().map(read));
        let mut reached = Answer::default();
        while let Some(outcome) = reads.next().await {
            let (stretch, answer) = outcome?;
            let is_empty = answer == stretch.nothing();
            reached = stretch.within_scan(answer);
            if !is_empty {
                break;
            }
        }
        Ok(reached)
    }
}

/// The narrow stretches that a scan starts with, and one more.
fn first_stretches(policy: &Policy, scan: &ReadRequest) -> Vec<Stretch> {
    let (mut rest, mut stretches) = (scan.clone(), Vec::new());
    loop {
        let first = token_of(&rest.ranges[0].start);
        let last = same_quorum_through(policy, first);
        let stretch = Stretch::first_of(&rest, last, scan.ranges.len() - rest.ranges.len());
        let has_more = rest.advance(&Answer { cut: stretch.cut.clone(), ..stretch.nothing() });
        stretches.push(stretch);
        let is_wide = last.0.abs_diff(first.0) >= NARROW_TOKENS;
        if is_wide || !has_more || stretches.len() == STRETCHES_AT_ONCE {
            return stretches;
        }
    }
}

impl Stretch {
    /// As much of `rest` as lies in the tokens up to `last`.
    fn first_of(rest: &ReadRequest, last: Token, passed: usize) -> Self {
        let (mut request, mut cut) = (rest.clone(), None);
        // `Key::after` would lie in the last token, so the next read would ask its replicas.
        if let Some(end) = last.0.checked_add(1).map(|next| Key::token(Token(next))) {
            let count = 1 + rest.ranges[1..].partition_point(|range| range.start < end);
            request.ranges.truncate(count);
            if request.ranges[count - 1].end > end {
                request.ranges[count - 1].end = end.clone();
                cut = Some(end);
            }
        }
        Self { request, passed, cut }
    }

    /// Its answer if it is empty.
    fn nothing(&self) -> Answer {
        Answer { runs: self.request.ranges.iter().map(|_| Run::default()).collect(), cut: None }
    }

    /// Makes its answer one to the whole scan, which has nothing before it.
    fn within_scan(self, mut answer: Answer) -> Answer {
        if answer.runs.len() == self.request.ranges.len() {
            answer.cut = answer.cut.or(self.cut);
        }
        answer.runs.insert_many(0, (0..self.passed).map(|_| Run::default()));
        answer
    }
}
