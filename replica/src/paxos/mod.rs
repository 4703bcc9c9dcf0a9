//! The Paxos acceptor: one replica's part in the conditional writes of a partition.
//!
//! A partition's writes are decided one after another, and all share one `state`: the highest
//! promise, and the latest proposal. What the proposers rely on:
//!
//! 1. A vote is durable before it is given. A ballot is promised only if it is above all others, so
//!    no two rounds with one number both get a quorum, even after a restart.
//! 2. A commit is applied to the table no later than it shows in the state, and a report reads the
//!    state first. So the rows of a report hold the commit that it names.
//! 3. A proposal that is accepted here keeps the purge horizon behind it until this node learns of
//!    a decision at its ballot or above (`undecided`). All else in the state is a tombstone of its
//!    ballot's time. So state is purged only when every replica has applied all that was decided
//!    up to it, and none holds a proposal that it superseded.
//! 4. No ballot from before the marks gets a vote, so a purged promise is still kept.
//! 5. State that cannot be read gives no vote. A damaged file is given up only once all that it
//!    held could have been purged (`upkeep`).
//! 6. State follows its range (`handover`). A proposal that was copied here is reported like any
//!    other, but is no vote for it: this node may have promised a higher ballot first.

mod handover;
mod message;
mod proposal;
mod state;
mod undecided;
mod upkeep;
mod voting;

use std::sync::Arc;

use quoit_transport::Network;

use crate::Replica;
use undecided::Undecided;

pub use handover::PaxosPage;
pub use message::{Assent, MAX_PROPOSAL_BYTES, Report, Request, Subject, Vote};
pub use proposal::{BallotNumber, Latest, Lineage, Proposal, Scope};
pub use undecided::Overdue;

#[derive(Default)]
pub(crate) struct Acceptor {
    undecided: Undecided,
}

impl Replica {
    pub(crate) fn start_acceptor(self: &Arc<Self>, network: &dyn Network) {
        let until_restored = self.holds().restore(0);
        self.run_until_shutdown(self.clone().tend_paxos_state(until_restored));
        self.serve::<Request>(network);
    }

    /// The partitions whose latest proposal was already undecided here at the last call. Someone
    /// must run a round for each, or the purge horizon stops.
    pub fn overdue_proposals(&self) -> Vec<Overdue> {
        // Those of a range that has moved away are held by its new replicas.
        self.acceptor.undecided.retain(|&subject| self.votes_on(subject));
        self.acceptor.undecided.overdue()
    }

    fn votes_on(&self, Subject { table, token }: Subject) -> bool {
        self.check_table(table).and_then(|()| self.check_written_here(table, token)).is_ok()
    }

    /// A partition's latest proposal, if it is undecided here.
    pub fn undecided_proposal(&self, subject: Subject) -> Option<Overdue> {
        self.acceptor.undecided.get(subject)
    }
}
