use std::net::SocketAddr;
use std::path::PathBuf;

use quoit_model::access::AccessError;
use quoit_model::schema::SchemaError;
use quoit_model::{ClusterId, Epoch, NodeId};
use quoit_platform::StateFileError;
use quoit_ring::WEIGHTS;
use quoit_transport::Versions;
use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    File(#[from] StateFileError),
    #[error("{0} is missing, though the files beside it are there: put it back")]
    MissingFile(PathBuf),
    #[error("cannot recover the metadata log: {0}")]
    Recovery(String),
    #[error("a node's {0} must be 1 to 255 bytes long")]
    Label(&'static str),
    #[error("a node's weight must be from {min} to {max}, not {0}", min = WEIGHTS.start(), max = WEIGHTS.end())]
    Weight(f64),
    #[error(
        "this node joined its cluster with {setting} {agreed}, which cannot change to {given}: \
         start it with --{setting} {agreed}"
    )]
    Changed { setting: &'static str, agreed: String, given: String },
    #[error(
        "this node's seeds are {ours:?}, but those of {seed} are {theirs:?}: \
         give every founder the same --seeds"
    )]
    SeedsDiffer { seed: SocketAddr, ours: Vec<SocketAddr>, theirs: Vec<SocketAddr> },
    #[error(
        "the seed {seed} calls itself {advertised}: name each node in --seeds by the address \
         that it advertises"
    )]
    SeedAlias { seed: SocketAddr, advertised: SocketAddr },
    #[error("two founders are named {0}: give each its own --node-name")]
    FoundersShareName(String),
    #[error(
        "the founder {name} speaks {versions}, and another nothing above {version}: give every \
         founder the same release"
    )]
    FoundersDiffer { name: String, versions: Versions, version: u16 },
    #[error("the seeds {0} and {1} are in different clusters: list only one cluster in --seeds")]
    SeedsInTwoClusters(SocketAddr, SocketAddr),
    #[error(
        "this data directory belongs to cluster {ours}, but the seed {seed} is in cluster \
         {theirs}: correct --seeds or --data-dir, or join that cluster with an empty directory"
    )]
    OtherCluster { seed: SocketAddr, ours: ClusterId, theirs: ClusterId },
    #[error("the seed {seed} refuses this node: {reason}")]
    SeedRefuses { seed: SocketAddr, reason: String },
    #[error(
        "this node has left its cluster, or was removed from it: to join as a new node, start \
         it with an empty --data-dir"
    )]
    Departed,
    #[error(
        "this node has the weight {agreed}, not {given}: start it with --weight {agreed}, and \
         then use `quoit admin weight`"
    )]
    WeightChanged { agreed: f64, given: f64 },
    #[error("cannot join the cluster")]
    Join(#[from] JoinRefusal),
    #[error(transparent)]
    Version(#[from] WrongVersion),
}

/// A node's release does not speak its cluster's version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("the cluster runs at version {cluster}, and this release of Quoit speaks {release}: {}", self.remedy())]
pub struct WrongVersion {
    pub cluster: u16,
    pub release: Versions,
}

impl WrongVersion {
    fn remedy(&self) -> &'static str {
        match self.cluster > self.release.highest {
            true => "run the later release that the cluster was upgraded to",
            false => "first run an earlier release on every node, and then `quoit admin upgrade`",
        }
    }
}

/// Why a node with an empty data directory may not become a member.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum JoinRefusal {
    #[error(
        "it has a member named {0} that is running: give a new node its own --node-name, or stop \
         that member to replace it"
    )]
    NameTaken(String),
    #[error("it has {0} members, which is the most that a cluster may have")]
    Full(usize),
    #[error(
        "to replace its member {name}, start this node with --datacenter {datacenter} --rack \
         {rack}; or give it its own --node-name"
    )]
    Misplaced { name: String, datacenter: String, rack: String },
    #[error(transparent)]
    Version(WrongVersion),
}

/// Why the ring, or the cluster's version, cannot change as asked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum RingRefusal {
    #[error("the cluster has no node {0}")]
    NoSuchNode(NodeId),
    #[error("{0} is running: decommission it instead, or stop it first")]
    Running(String),
    #[error("{0} is leaving the cluster")]
    NotStaying(String),
    #[error("{0} is the last node of the cluster")]
    LastNode(String),
    #[error(
        "without {node}, keyspace {keyspace} would have {left} of its {wanted} replicas{}: add a \
         node first, or lower the keyspace's replication",
        datacenter.as_ref().map(|name| format!(" in {name}")).unwrap_or_default()
    )]
    TooFewNodes {
        node: String,
        keyspace: String,
        datacenter: Option<String>,
        wanted: u16,
        left: usize,
    },
    #[error(
        "no living node has a copy of some of the data that {node} held in keyspace {keyspace}: \
         start {node} with its data, or give that data up with `removenode {node} --force`"
    )]
    OnlyCopy { node: String, keyspace: String },
    #[error("the tables of keyspace {0} would have no replica on any node, and lose their data")]
    NoHome(String),
    #[error("a node's weight must be from {min} to {max}, not {0}", min = WEIGHTS.start(), max = WEIGHTS.end())]
    Weight(String),
    #[error("no change of the ring is waiting, or can still be taken back")]
    NothingToCancel,
    #[error("the voting nodes still have a quorum: use removenode, or replace the dead ones")]
    HasQuorum,
    #[error("{0} does not answer: start it, or name it among the lost nodes")]
    Silent(String),
    #[error("a node that is leaving still votes on changes")]
    StillVotes,
    #[error("a restore is running, and data moves only once it has ended")]
    Restoring,
    #[error("the ring has changed meanwhile")]
    Overtaken,
    #[error("{node} speaks {versions}, and not {wanted}: restart it with the new release first")]
    OldRelease { node: String, versions: Versions, wanted: u16 },
    #[error("{0} does not answer, so its release is unknown: start it, or remove it")]
    UnknownRelease(String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChangeError {
    #[error(transparent)]
    Schema(#[from] SchemaError),
    #[error(transparent)]
    Access(#[from] AccessError),
    #[error(transparent)]
    Ring(#[from] RingRefusal),
    #[error(
        "the change was not made: it needs a quorum (a majority) of the cluster's voting nodes, \
         and too few of them answer"
    )]
    NoQuorum,
    #[error(
        "the outcome of the change is unknown, and it may still take effect: a quorum (a \
         majority) of the cluster's voting nodes did not confirm it in time"
    )]
    OutcomeUnknown,
    #[error("the change was made, but {0}")]
    NotInstalled(#[from] CatchUpError),
    #[error("the change was not made: this node cannot write to its disk")]
    NotSaved,
    #[error("this node's disk is full, so {0}: free some space on it")]
    DiskFull(&'static str),
}

impl ChangeError {
    /// The same fate of the change, put down to this node's disk.
    pub(crate) fn blame_disk(self) -> Self {
        match self {
            Self::NoQuorum | Self::NotSaved => Self::DiskFull("the change was not made"),
            Self::OutcomeUnknown => {
                Self::DiskFull("the change is unconfirmed, and may still take effect")
            }
            Self::NotInstalled(_) => Self::DiskFull("only other nodes have made the change"),
            Self::Schema(_) | Self::Access(_) | Self::Ring(_) | Self::DiskFull(_) => self,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("this node is at epoch {reached}, and could not get epoch {wanted} from any other")]
pub struct CatchUpError {
    pub wanted: Epoch,
    pub reached: Epoch,
}
