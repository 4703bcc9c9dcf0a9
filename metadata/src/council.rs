//! One life of the Raft group, and the way to another when most voters are lost for good.
//!
//! A state names its council. A node that gets a state of a later one starts Raft afresh, with an
//! empty log, and answers no request of any other. So nothing that the lost voters agreed counts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::join_all;
use quoit_model::{Epoch, NodeId};
use serde::{Deserialize, Serialize};

use crate::directory::Directory;
use crate::founding::Charter;
use crate::node::{Local, Node, Request};
use crate::proposal::{Command, Proposal};
use crate::published::Published;
use crate::raft::{self, Client, Log, Machine, Raft, RaftId, raft_id};
use crate::{ChangeError, ClusterState, RingRefusal, StartError, propose, voters};

/// A new council's epochs pass any that lost voters may have agreed on without telling the others.
const EPOCH_LEAP: u64 = 1 << 20;

/// The default is the founders'.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Council {
    pub began: Epoch,
    /// Its only voter at first.
    pub convener: Option<NodeId>,
}

/// This node's part in a council.
pub(crate) struct Seat {
    pub council: Council,
    pub raft: Raft,
    pub directory: Directory,
}

impl Seat {
    /// Recovers all that this node ever published, without asking any other.
    pub async fn take(
        local: &Local,
        charter: &Charter,
        published: &Arc<Published>,
    ) -> Result<Self, StartError> {
        let (state, first) = (published.get().clone(), Arc::new(charter.first_state()));
        let (council, directory) = (state.council, local.directory.closing_apart());
        let id = raft_id(state.members.get(&local.id).ok_or(StartError::Departed)?.origin);
        let first_voters: BTreeMap<RaftId, NodeId> = match council.convener {
            None => voters::choose(&first, |_| true),
            Some(convener) => BTreeMap::from_iter((convener == local.id).then_some((id, convener))),
        };
        let machine = Machine::open(directory.clone(), council, first, published.clone()).await?;
        let log = Log::open(directory.clone(), council).await?;
        let client = Client { network: local.network.clone(), council };
        let raft = Raft::new(id, raft::config(), client, log, machine).await.map_err(recovery)?;
        // Every first voter starts the log with the same entry, so none depends on another.
        if first_voters.contains_key(&id) && !raft.is_initialized().await.map_err(recovery)? {
            raft.initialize(first_voters).await.map_err(recovery)?;
        }
        let seat = Self { council, raft, directory };
        if council.convener == Some(local.id) {
            seat.open_log_with(local, state).await?;
        }
        Ok(seat)
    }

    /// A council's first proposal is the state that it starts from, and comes before any other
    /// node is let in.
    async fn open_log_with(
        &self,
        local: &Local,
        state: Arc<ClusterState>,
    ) -> Result<(), StartError> {
        let is_alone = self.metrics().membership_config.nodes().count() <= 1;
        if is_alone && state.epoch == self.council.began {
            let wait = self.raft.wait(Some(propose::PATIENCE));
            wait.state(openraft::ServerState::Leader, "a lone voter").await.map_err(recovery)?;
            let proposal = Proposal::new(&local.platform, state.epoch, Command::Resume(state));
            self.raft.client_write(proposal).await.map_err(recovery)?;
        }
        Ok(())
    }

    pub fn metrics(&self) -> openraft::RaftMetrics<raft::Types> {
        openraft::async_runtime::WatchReceiver::borrow_watched(&self.raft.metrics()).clone()
    }

    /// Afterwards it writes nothing more.
    pub async fn leave(&self) {
        self.directory.stop_waiting_for_room();
        if let Err(error) = self.raft.shutdown().await {
            tracing::warn!("the metadata log did not stop cleanly: {error}");
        }
        self.directory.close().await;
    }
}

fn recovery(error: impl ToString) -> StartError {
    StartError::Recovery(error.to_string())
}

/// Moves this node into each new council that it hears of.
pub(crate) async fn follow_councils(node: Arc<Node>) {
    let mut states = node.published.subscribe();
    while states.wait_for(|state| state.council != node.seat().council).await.is_ok() {
        node.seat().leave().await;
        match Seat::take(&node.local, &node.charter, &node.published).await {
            Ok(seat) => node.seat.store(Arc::new(seat)),
            Err(StartError::Departed) => return,
            Err(error) => {
                return tracing::error!(
                    "this node takes no part in changes until it restarts: {error}"
                );
            }
        }
    }
}

impl Node {
    /// Starts a council without the `lost`, from the latest state that any other member has.
    pub async fn convene(&self, lost: &BTreeSet<NodeId>) -> Result<Epoch, ChangeError> {
        if let Some(leader) = self.leader()
            && self.confirm(leader).await
        {
            return Err(RingRefusal::HasQuorum.into());
        }
        let mut state = self.published.get().clone();
        loop {
            self.hear_survivors(&state, lost).await?;
            let asked = std::mem::replace(&mut state, self.published.get().clone());
            if asked.epoch == state.epoch {
                break;
            }
        }
        let mut next = state.successor();
        // Of two councils that are convened at once, every node picks the same.
        let origin = state.members.get(&self.local.id).map_or(0, |member| member.origin.0);
        next.epoch = Epoch(state.epoch.0 + EPOCH_LEAP + (u64::from(origin) << 8));
        next.council = Council { began: next.epoch, convener: Some(self.local.id) };
        for id in lost {
            next.bury(*id, None, false)?;
        }
        let epoch = next.epoch;
        tracing::warn!("the voters have no quorum: this node starts their log anew");
        match self.keep(Arc::new(next.indexed(Some(&state)))).await {
            true => Ok(epoch),
            false => Err(ChangeError::NotSaved),
        }
    }

    /// Checks that just the `lost` are silent, and fetches any later state from the rest.
    async fn hear_survivors(
        &self,
        state: &ClusterState,
        lost: &BTreeSet<NodeId>,
    ) -> Result<(), RingRefusal> {
        let ask = async |id: &NodeId| match *id == self.local.id {
            true => Some(state.epoch),
            false => self.call(*id, &Request::Epoch).await.ok(),
        };
        let epochs = join_all(state.members.keys().map(ask)).await;
        let mut answering = BTreeSet::new();
        for ((id, member), epoch) in state.members.iter().zip(epochs) {
            let is_heard = match epoch {
                Some(_) if lost.contains(id) => Err(RingRefusal::Running(member.name.clone())),
                Some(epoch) if epoch > self.published.get().epoch => {
                    Ok(self.fetch(*id, epoch).await)
                }
                epoch => Ok(epoch.is_some()),
            }?;
            if is_heard {
                answering.insert(*id);
            } else if !lost.contains(id) && !member.is_dead() {
                return Err(RingRefusal::Silent(member.name.clone()));
            }
        }
        // Voters that only lack a leader will elect one.
        let membership = self.seat().metrics().membership_config;
        let is_majority = |voters: &BTreeSet<RaftId>| {
            let answers =
                |id: &&RaftId| membership.get_node(id).is_some_and(|it| answering.contains(it));
            voters.iter().filter(answers).count() * 2 > voters.len()
        };
        match membership.get_joint_config() {
            configs if !configs.is_empty() && configs.iter().all(is_majority) => {
                Err(RingRefusal::HasQuorum)
            }
            _ => Ok(()),
        }
    }
}
