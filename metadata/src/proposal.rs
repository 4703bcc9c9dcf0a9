//! What goes into the log, and what applying it does.

use std::collections::VecDeque;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use quoit_model::access::{AccessError, RoleChange, RoleId};
use quoit_model::schema::{SchemaChange, SchemaError};
use quoit_model::{Epoch, NodeId};
use quoit_platform::Platform;
use quoit_ring::Ring;
use quoit_transport::Versions;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{AsideChange, ClusterState, JoinRefusal, NodeConfig, RingChange, RingRefusal, Step};

/// How many outcomes are kept, to answer proposals that are sent again.
const REMEMBERED: usize = 2048;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Proposal {
    /// The same in every retry.
    pub id: Uuid,
    /// The proposer's epoch before its first try.
    pub made_at: Epoch,
    pub command: Command,
}

impl Proposal {
    pub fn new(platform: &Platform, made_at: Epoch, command: Command) -> Self {
        Self { id: Uuid::from_bytes(platform.random.bytes16()), made_at, command }
    }
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "proposal {}", self.id)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Command {
    /// With the role that asks for it, and the proposer's time in Unix seconds.
    Schema(SchemaChange, RoleId, u32),
    Roles(RoleChange, RoleId),
    Aside(AsideChange, u32),
    Join {
        id: NodeId,
        config: NodeConfig,
        silent_namesake: Option<NodeId>,
    },
    /// What a member has started with.
    Announce {
        id: NodeId,
        cluster: SocketAddr,
        cql: SocketAddr,
        versions: Versions,
    },
    Ring(RingChange),
    BeginMove(Ring),
    /// The first of a council that is not the founders'.
    Resume(Arc<ClusterState>),
    FinishStep {
        began: Epoch,
        step: Step,
    },
    Init(crate::Init),
    /// Raises the cluster's version to this one.
    Upgrade(u16),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Outcome {
    /// The epoch that the proposal started, or else the one at which it was refused.
    pub epoch: Epoch,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Refusal {
    Schema(SchemaError),
    Access(AccessError),
    Join(JoinRefusal),
    Ring(RingRefusal),
    /// It is so old that an earlier try may have been applied and forgotten.
    TooOld,
}

/// The agreed state, and enough of its history to apply no proposal twice.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub state: Arc<ClusterState>,
    recent: VecDeque<(Uuid, Outcome)>,
    forgotten_through: Epoch,
}

impl Ledger {
    pub fn new(state: Arc<ClusterState>) -> Self {
        Self { state, recent: VecDeque::new(), forgotten_through: Epoch(0) }
    }

    pub fn apply(&mut self, proposal: Proposal) -> Outcome {
        if let Some((_, outcome)) = self.recent.iter().find(|(id, _)| *id == proposal.id) {
            return outcome.clone();
        }
        let refusal = if proposal.made_at < self.forgotten_through {
            Some(Refusal::TooOld)
        } else {
            self.run(proposal.command).err()
        };
        let outcome = Outcome { epoch: self.state.epoch, refusal };
        if self.recent.len() == REMEMBERED
            && let Some((_, oldest)) = self.recent.pop_front()
        {
            self.forgotten_through = oldest.epoch;
        }
        self.recent.push_back((proposal.id, outcome.clone()));
        outcome
    }

    fn run(&mut self, command: Command) -> Result<(), Refusal> {
        let state = &self.state;
        self.state = Arc::new(match command {
            Command::Schema(change, by, now) => {
                state.with_schema_change_by(change, by, now).map_err(Refusal::Schema)?
            }
            Command::Roles(change, by) => {
                state.with_role_change(&change, by).map_err(Refusal::Access)?
            }
            Command::Aside(change, now) => {
                state.with_aside_change(change, now).map_err(Refusal::Schema)?
            }
            Command::Join { id, .. } if state.members.contains_key(&id) => return Ok(()),
            Command::Join { id, config, silent_namesake } => {
                state.with_member(id, &config, silent_namesake).map_err(Refusal::Join)?
            }
            Command::Ring(change) => state.with_ring_change(change).map_err(Refusal::Ring)?,
            Command::Resume(first) if first.epoch <= state.epoch => return Ok(()),
            Command::Resume(first) => Arc::unwrap_or_clone(first),
            Command::BeginMove(ring) => state.with_move(ring).map_err(Refusal::Ring)?,
            Command::FinishStep { began, step } => {
                state.with_step_finished(began, step).map_err(Refusal::Ring)?
            }
            Command::Init(init) => state.with_init(init),
            Command::Announce { id, cluster, cql, versions } => {
                state.with_announcement(id, cluster, cql, versions)
            }
            Command::Upgrade(version) if version <= state.version => return Ok(()),
            Command::Upgrade(version) => state.with_version(version).map_err(Refusal::Ring)?,
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::ClusterId;

    use super::*;

    #[test]
    fn a_proposal_is_never_applied_twice_however_late_it_is_repeated() {
        let mut ledger = Ledger::new(Arc::new(ClusterState::founded(ClusterId::default(), &[])));
        let create = |number: usize, made_at| {
            let replication = quoit_model::schema::Replication::Simple(1);
            let change = SchemaChange::CreateKeyspace {
                name: format!("k{}", number.min(1)),
                replication,
                sloppy_quorum: false,
                durable_writes: true,
            };
            Proposal {
                id: Uuid::from_u128(number as u128),
                made_at,
                command: Command::Schema(change, RoleId::ADMIN, 0),
            }
        };
        let first = create(0, Epoch(1));
        for _ in 0..2 {
            assert_eq!(ledger.apply(first.clone()), Outcome { epoch: Epoch(2), refusal: None });
        }
        for number in 1..=2 * REMEMBERED {
            let refusal = ledger.apply(create(number, ledger.state.epoch)).refusal;
            assert_ne!(refusal, Some(Refusal::TooOld));
        }
        assert_eq!(ledger.apply(first).refusal, Some(Refusal::TooOld));
    }
}
