//! Copies Paxos state to the new replicas of a range.

use std::sync::Arc;

use futures::future::try_join_all;
use quoit_model::Generation;
use quoit_model::data::Run;
use quoit_model::key::{Key, KeyRange, token_of};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::state::State;
use super::upkeep::EXCERPT;
use super::{BallotNumber, Latest, Scope, Subject};
use crate::modify::Writes;
use crate::{Refusal, Replica};

const SUBJECTS_AT_ONCE: usize = 256;

/// One replica's state in a first part of a range.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PaxosPage {
    pub run: Run,
    /// Where it stops, if that is short of the range's end.
    pub cut: Option<Key>,
    /// That of the replica.
    datacenter: Option<String>,
}

impl Replica {
    /// It passes over damage: what a quorum voted for is on another replica too. It waits for the
    /// disk.
    pub fn export_paxos(&self, table: Generation, range: &KeyRange) -> Result<PaxosPage, Refusal> {
        let excerpt = self.storage.excerpt(table.paxos(), range, EXCERPT)?;
        Ok(PaxosPage { run: excerpt.run, cut: excerpt.cut, datacenter: self.datacenter() })
    }

    /// Returns once all that the page adds to this node's state is durable.
    pub async fn merge_paxos(
        self: &Arc<Self>,
        table: Generation,
        page: PaxosPage,
    ) -> Result<(), Refusal> {
        let (is_near, mut merges) = (page.datacenter == self.datacenter(), Vec::new());
        for (key, row) in page.run.entries().filter_map(|it| Some((it.key, it.row()?))) {
            let (subject, state) = (Subject { table, token: token_of(key) }, State::in_row(row));
            // Finished here, another datacentre's own proposal might be one that lost there.
            let latest =
                state.latest()?.filter(|it| is_near || it.proposal.scope == Scope::Cluster);
            merges.push(self.merge_state(subject, state.highest(), latest));
        }
        while !merges.is_empty() {
            try_join_all(merges.split_off(merges.len().saturating_sub(SUBJECTS_AT_ONCE))).await?;
        }
        // What seemed to be here already may have been waiting for its sync.
        Ok(self.storage.sync().await?)
    }

    async fn merge_state(
        self: &Arc<Self>,
        subject: Subject,
        highest: BallotNumber,
        latest: Option<Latest>,
    ) -> Result<(), Refusal> {
        let committed = latest.as_ref().filter(|it| it.is_committed).map(|it| it.proposal.ballot);
        let step = move |this: &Self, held: &[Run]| {
            let (own, mut writes) = (State::of(held), Writes::new());
            if !this.votes_on(subject) {
                return Ok((writes, ()));
            }
            writes.extend((highest > own.highest()).then(|| subject.promise(highest)));
            let rank = (own.latest_ballot(), !own.is_undecided());
            match latest.filter(|it| (it.proposal.ballot, it.is_committed) > rank) {
                Some(Latest { mut proposal, is_committed: true, .. }) => {
                    // The commit may have let go of the write, which this node has yet to apply.
                    if let Some(own) = own.latest()?.filter(|_| proposal.ballot == rank.0) {
                        proposal = own.proposal;
                    }
                    writes.push(subject.commitment(&proposal));
                    writes.extend(this.may_lack(&proposal).then_some(proposal.mutation));
                }
                Some(Latest { proposal, .. }) => {
                    this.acceptor.undecided.restore(subject, &proposal, this.holds().restore(0));
                    writes.push(subject.copy(&proposal));
                }
                None => {}
            }
            Ok((writes, ()))
        };
        let (sender, merged) = oneshot::channel();
        self.modify(subject.state_request(), step, |outcome| drop(sender.send(outcome)));
        merged.await.map_err(|_| Refusal::Failed("it is stopping".into()))??;
        committed.into_iter().for_each(|ballot| self.acceptor.undecided.decide(subject, ballot));
        Ok(())
    }

    fn datacenter(&self) -> Option<String> {
        let state = self.metadata.state();
        state.members.get(&self.metadata.local_id()).map(|it| it.datacenter.clone())
    }
}
