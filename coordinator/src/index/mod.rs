//! Looking rows up by an index.
//!
//! Each replica indexes its own copy. A row that has a value once a quorum's copies are merged has
//! it on one of them, so the union of their candidates misses no row. Whether a candidate does
//! match is for a read of it to say.

mod coverage;
mod limits;

use std::collections::BTreeSet;
use std::time::Duration;

use quoit_model::key::{Key, token_of};
use quoit_model::{Consistency, Epoch, Generation, NodeId, Token};
use quoit_replica::Refusal;
pub use quoit_replica::index::{Candidates, Lookup, Wanted};
use quoit_replica::message::Reply;
use quoit_transport::CallError;
use smallvec::SmallVec;
use tokio::time::{Instant, sleep};

use crate::exchange::{Inbox, Letdown, Operation, Outcome, READ_TIMEOUT, Response, is_obsolete};
use crate::plan::{MAX_PLANS, same_quorum_through};
use crate::{Coordinator, RequestError};
use coverage::Coverage;
pub use limits::{check_indexed_values, check_wanted_value};

/// How long a lookup waits for replicas that are building its index.
const BUILD_TIMEOUT: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSE: Duration = Duration::from_millis(200);

impl Coordinator {
    /// Whether this node's copy of an index is complete.
    pub fn has_built(&self, index: Generation) -> bool {
        self.replica.has_built(index)
    }

    /// The candidates in a first part of the lookup's keys. The cut lies past the last of them.
    pub async fn look_up(
        &self,
        lookup: &Lookup,
        consistency: Consistency,
    ) -> Result<Candidates, RequestError> {
        if consistency == Consistency::Any {
            return Err(RequestError::Invalid("consistency ANY is only for writes".into()));
        }
        let (started, mut pause, mut plans) = (Instant::now(), FIRST_PAUSE, 1);
        loop {
            let (mut coverage, planned) = self.plan_lookup(lookup, consistency)?;
            let gathering = self.gather((lookup, planned), &mut coverage, started + READ_TIMEOUT);
            let letdown = match gathering.await {
                Ok(answers) => return Ok(unite(answers)),
                Err(letdown) => *letdown,
            };
            if !coverage.awaits_build() || started.elapsed() >= BUILD_TIMEOUT {
                let error = Box::pin(self.explain(Operation::Read, letdown)).await;
                if plans == MAX_PLANS || !self.has_moved_since(planned) {
                    return Err(error);
                }
                plans += 1;
                continue;
            }
            sleep(pause).await;
            pause = MAX_PAUSE.min(pause * 2);
        }
    }

    fn plan_lookup(
        &self,
        lookup: &Lookup,
        level: Consistency,
    ) -> Result<(Coverage, Epoch), RequestError> {
        let state = self.metadata.state();
        let policy = state.policy(lookup.table).ok_or(RequestError::TableChanged)?;
        let [first, last] = [&lookup.within.start, &lookup.within.end].map(|it| token_of(it));
        let next = |token: &Token| same_quorum_through(policy, *token).0.checked_add(1).map(Token);
        let starts = std::iter::successors(Some(first), next).take_while(|&token| token <= last);
        // Many stretches have the same replicas, and one quorum stands for them all.
        let mut seen = BTreeSet::new();
        let is_new = |&token: &Token| {
            seen.insert([Some(&policy.placement), policy.also_read()].map(|side| {
                let replicas = side.into_iter().flat_map(|it| it.replicas(token));
                let mut nodes = SmallVec::<[NodeId; 3]>::from_iter(replicas.map(|it| it.id));
                nodes.sort_unstable();
                nodes
            }))
        };
        let quorums = starts.filter(is_new).map(|token| {
            let quorum = self.plan(Operation::Read, (&state, policy), token, level)?;
            self.require(&quorum, lookup.table, |seat| quorum.is_up(seat)).map(|()| quorum)
        });
        Ok((Coverage::new(quorums.collect::<Result<_, _>>()?), state.epoch))
    }

    /// Asks replicas until those that have answered cover the keys, or none are left to.
    async fn gather(
        &self,
        (lookup, planned): (&Lookup, Epoch),
        coverage: &mut Coverage,
        deadline: Instant,
    ) -> Result<Vec<Candidates>, Box<Letdown>> {
        let inbox = Inbox::<Outcome<Option<Candidates>>>::default();
        let (mut answers, mut failures) = (Vec::new(), 0);
        let mut telling = None;
        while !coverage.is_met() {
            for (number, node) in coverage.choose() {
                self.ask((node, planned), lookup.clone(), READ_TIMEOUT, inbox.slot(number));
            }
            let patience = coverage.awaited().map(|node| self.latencies.patience(node)).max();
            let wake = patience.map_or(deadline, |it| deadline.min(Instant::now() + it));
            let (node, response) = match inbox.next(wake).await {
                Some((number, Ok(Some(answer)))) => {
                    coverage.note_answer(number);
                    answers.push(answer);
                    continue;
                }
                Some((number, Ok(None))) => (coverage.note_building(number), self.unbuilt(lookup)),
                Some((number, Err(response))) => (coverage.note_failure(number), response),
                None if wake < deadline => {
                    coverage.lose_patience();
                    continue;
                }
                None => (self.local.id, Err(CallError::TimedOut)),
            };
            failures += 1;
            let is_final = is_obsolete(&response) || Instant::now() >= deadline;
            // A refusal says more than another's silence.
            let (node, response): (NodeId, _) =
                telling.take().filter(|_| response.is_err()).unwrap_or((node, response));
            if is_final || coverage.is_out_of_reach() {
                let shortfall = coverage.shortfall();
                return Err(Letdown { node, response, failures, shortfall }.into());
            }
            telling = response.is_ok().then_some((node, response));
        }
        Ok(answers)
    }

    fn unbuilt(&self, lookup: &Lookup) -> Response {
        let state = self.metadata.state();
        let mut indexes = state.policy(lookup.table).into_iter().flat_map(|it| &it.table.indexes);
        let name = indexes.find(|it| it.generation == lookup.index).map_or("", |it| &it.name);
        Ok(Reply::Refused(Refusal::Failed(format!(
            "it has not finished building the index {name}: try again later"
        ))))
    }
}

/// Joins replicas' candidates as far as all of them reach. Past that, one that stopped earlier may
/// have rows that come first.
fn unite(answers: Vec<Candidates>) -> Candidates {
    let cut = answers.iter().filter_map(|answer| answer.cut.clone()).min();
    let mut keys = Vec::from_iter(answers.into_iter().flat_map(|answer| answer.keys));
    keys.retain(|key| cut.as_ref().is_none_or(|cut| key < cut));
    keys.sort();
    keys.dedup();
    let cut = cut.map(|cut| keys.last().map(Key::after).into_iter().fold(cut, Ord::max));
    Candidates { keys, cut }
}
