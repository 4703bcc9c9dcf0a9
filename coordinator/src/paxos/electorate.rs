//! Who votes in a round, and who must have its commit.

use quoit_model::Consistency;
use quoit_replica::paxos::{Scope, Subject};

use crate::exchange::Operation;
use crate::quorum::Quorum;
use crate::{Coordinator, RequestError};

pub struct Electorate {
    pub voters: Quorum,
    /// Those of the same replicas that must have a write before its client is told.
    pub commit: Option<Quorum>,
    /// The table's `gc_grace_seconds`.
    pub grace: u32,
}

impl Coordinator {
    /// Fails if too few replicas are up to decide, or to take the commit.
    pub(super) fn electorate(
        &self,
        Subject { table, token }: Subject,
        (scope, commit): (Scope, Option<Consistency>),
    ) -> Result<Electorate, RequestError> {
        let state = self.metadata.state();
        let policy = state.policy(table).ok_or(RequestError::TableChanged)?;
        let plan = |level| self.plan(Operation::Write, (&state, policy), token, level);
        let (majority, serial) = match scope {
            Scope::Cluster => (Consistency::Quorum, Consistency::Serial),
            Scope::Datacenter => (Consistency::LocalQuorum, Consistency::LocalSerial),
        };
        let mut voters = plan(majority)?;
        voters.consistency = serial;
        if scope == Scope::Datacenter {
            // If the datacentre is giving its replicas up, no later round needs these votes.
            voters.confine();
        }
        let commit = commit.map(plan).transpose()?;
        for quorum in [&voters].into_iter().chain(&commit) {
            self.require(quorum, table, |seat| quorum.is_up(seat))?;
        }
        Ok(Electorate { voters, commit, grace: policy.gc_grace_seconds })
    }
}
