use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arc_swap::Guard;
use quoit_model::access::{RoleChange, RoleId};
use quoit_model::schema::SchemaChange;
use quoit_model::{Epoch, NodeId};
use quoit_platform::Platform;
use quoit_transport::Network;
use tokio::sync::watch;

use crate::directory::{CHARTER, Directory};
use crate::discovery::Discovery;
use crate::node::{Local, Node};
use crate::proposal::{Command, Refusal};
use crate::tasks::Tasks;
use crate::{
    AsideChange, CatchUpError, ChangeError, ClusterState, Identity, NodeConfig, StartError,
};
use crate::{
    RingChange, RingRefusal, Step, catch_up, council, founding, raft, rpc, upkeep, voters,
};

/// One node's copy of the schema and the ring, and its means to change them.
pub struct Metadata {
    node: Arc<Node>,
    tasks: Arc<Tasks>,
    _discovery: Arc<Discovery>,
}

impl Metadata {
    /// Returns once this node is a member. A fresh node waits for its seeds, without limit; one
    /// that is already a member needs no other to be up. `dir` is the one that gave `identity`.
    pub async fn start(
        platform: Platform,
        dir: &Path,
        identity: Identity,
        network: Arc<dyn Network>,
        config: NodeConfig,
    ) -> Result<Arc<Self>, StartError> {
        config.check()?;
        let directory = Directory::new(platform.clone(), dir);
        let local = Arc::new(Local { id: identity.id(), config, platform, directory, network });
        let tasks = Arc::new(Tasks::new(local.platform.clone()));
        let discovery = Arc::new(Discovery {
            local: local.clone(),
            node: OnceLock::new(),
            caller: None.into(),
            seeds: local.config.seeds.now().into(),
        });

        let saved = local.directory.load(CHARTER).await?;
        let restarting = saved.is_some();
        // A member must never say that it is fresh.
        if !restarting && local.config.seeds != Default::default() {
            rpc::serve(&*local.network, &tasks, &discovery);
        }
        let charter = match saved {
            Some(charter) => charter,
            None => founding::enter_cluster(&discovery).await?,
        };
        let node = Arc::new(raft::on(&local.platform, Node::open(local.clone(), charter)).await?);
        if let Err(error) = node.check_version() {
            node.seat().leave().await;
            return Err(error.into());
        }
        tasks.spawn(upkeep::follow_addresses(node.clone()));
        discovery.node.get_or_init(|| node.clone());
        rpc::serve(&*local.network, &tasks, &node);
        rpc::serve(&*local.network, &tasks, &discovery);
        tasks.spawn(upkeep::hasten_election(node.clone()));
        tasks.spawn(upkeep::report_failure(node.clone()));
        tasks.spawn(voters::manage(node.clone()));
        tasks.spawn(council::follow_councils(node.clone()));
        tasks.spawn(catch_up::look_around(node.clone()));

        let metadata = Self { node: node.clone(), tasks, _discovery: discovery };
        if let Err(error) = node.find_members().await.and_then(|()| node.check_place()) {
            metadata.shutdown().await;
            return Err(error);
        }
        metadata.tasks.spawn(upkeep::announce(node));
        Ok(Arc::new(metadata))
    }

    pub fn local_id(&self) -> NodeId {
        self.node.local.id
    }

    /// The latest state that this node has. It is on disk, and no restart goes back on it.
    pub fn state(&self) -> Guard<Arc<ClusterState>> {
        self.node.published.get()
    }

    /// Follows `state`. It may skip epochs.
    pub fn subscribe(&self) -> watch::Receiver<Arc<ClusterState>> {
        self.node.published.subscribe()
    }

    /// Raft's leader, as far as this node knows.
    pub fn leader(&self) -> Option<NodeId> {
        self.node.leader()
    }

    /// The members that vote in Raft, as far as this node knows.
    pub fn voters(&self) -> BTreeSet<NodeId> {
        let membership = self.node.seat().metrics().membership_config;
        membership.voter_ids().filter_map(|id| membership.get_node(&id).copied()).collect()
    }

    /// Makes a change at most once, trying for ten seconds. When it is made, or refused for a
    /// [`ChangeError::Schema`], this node has the epoch at which that was decided.
    pub async fn change_schema(&self, change: SchemaChange) -> Result<Epoch, ChangeError> {
        self.change_schema_as(change, RoleId::ADMIN).await
    }

    /// The role gets every permission on a keyspace or a table that this creates.
    pub async fn change_schema_as(
        &self,
        change: SchemaChange,
        by: RoleId,
    ) -> Result<Epoch, ChangeError> {
        let now = self.node.local.platform.clock.unix_seconds();
        self.change(Command::Schema(change, by, now)).await
    }

    /// As [`Self::change_schema`], if the role `by` may make the change when its turn comes.
    pub async fn change_roles(&self, change: RoleChange, by: RoleId) -> Result<Epoch, ChangeError> {
        self.change(Command::Roles(change, by)).await
    }

    /// As [`Self::change_schema`], for dropped tables and restores.
    pub async fn change_aside(&self, change: AsideChange) -> Result<Epoch, ChangeError> {
        self.change(Command::Aside(change, self.node.local.platform.clock.unix_seconds())).await
    }

    /// Records a wish, as [`Self::change_schema`] does. A move then grants it.
    pub async fn change_ring(&self, change: RingChange) -> Result<Epoch, ChangeError> {
        if let RingChange::Remove { node, .. } = change
            && let Some(name) = self.state().members.get(&node).map(|it| it.name.clone())
            && self.node.answers(node).await
        {
            return Err(RingRefusal::Running(name).into());
        }
        self.change(Command::Ring(change)).await
    }

    /// Claims the statements that run once, unless another node has, or says that they have run.
    pub async fn change_init(&self, init: crate::Init) -> Result<Epoch, ChangeError> {
        self.change(Command::Init(init)).await
    }

    /// Starts the move that grants all present wishes.
    pub async fn begin_move(&self) -> Result<Epoch, ChangeError> {
        let state = self.state().clone();
        let ring = self.node.local.platform.blocking(move || state.wanted_ring()).await;
        self.change(Command::BeginMove(ring)).await
    }

    /// Says that every [involved](ClusterState::involved) node has done its part of a step.
    pub async fn finish_step(&self, began: Epoch, step: Step) -> Result<Epoch, ChangeError> {
        self.change(Command::FinishStep { began, step }).await
    }

    /// Starts Raft anew without nodes that are lost for good, and wishes for their removal.
    pub async fn recover(&self, lost: BTreeSet<NodeId>) -> Result<Epoch, ChangeError> {
        self.node.convene(&lost).await
    }

    /// Raises the cluster's version to the highest that its members speak, if they all do.
    pub async fn upgrade(&self) -> Result<Epoch, ChangeError> {
        let version = self.node.newest_version().await?;
        self.change(Command::Upgrade(version)).await
    }

    /// Returns once the cluster is at a version that this build does not speak. It should then stop.
    pub async fn outgrown(&self) -> StartError {
        self.node.outgrown().await.into()
    }

    /// Returns once this node is no longer a member. It should then stop.
    pub async fn departure(&self) {
        _ = self.subscribe().wait_for(|state| !state.members.contains_key(&self.local_id())).await;
    }

    async fn change(&self, command: Command) -> Result<Epoch, ChangeError> {
        // Raft's futures nest so deep that a caller's would pass the compiler's limit.
        let outcome = Box::pin(self.try_change(command)).await;
        let is_full = self.node.seat().directory.is_waiting_for_room();
        outcome.map_err(|error| if is_full { error.blame_disk() } else { error })
    }

    async fn try_change(&self, command: Command) -> Result<Epoch, ChangeError> {
        let outcome = self.node.propose(command).await?;
        let installed = self.catch_up(outcome.epoch).await;
        match outcome.refusal {
            None => Ok(installed.map(|()| outcome.epoch)?),
            Some(Refusal::Schema(error)) => Err(error.into()),
            Some(Refusal::Access(error)) => Err(error.into()),
            Some(Refusal::Ring(refusal)) => Err(refusal.into()),
            Some(_) => Err(ChangeError::OutcomeUnknown),
        }
    }

    /// Waits up to three seconds for this node to have an epoch. Any member that has it will do.
    pub async fn catch_up(&self, epoch: Epoch) -> Result<(), CatchUpError> {
        self.node.catch_up(epoch).await
    }

    /// Ends every task. Afterwards the directory may be used by a new start.
    pub async fn shutdown(&self) {
        self.tasks.shutdown().await;
        self.node.seat().leave().await;
        self.node.local.directory.close().await;
    }
}
