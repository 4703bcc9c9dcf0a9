//! The agreed, numbered log of schema and ring.
//!
//! Only a change needs Raft's quorum. Each node keeps what was agreed on its own disk, and hands it
//! to any other that is behind. `docs/cluster.md` describes the protocols and the files.

mod catch_up;
mod config;
mod directory;
mod discovery;
mod error;
mod founding;
mod identity;
mod metadata;
mod node;
mod proposal;
mod propose;
mod published;
mod raft;
mod restart;
mod rpc;
mod state;
mod tasks;
mod upkeep;
mod voters;

pub use config::NodeConfig;
pub use error::{CatchUpError, ChangeError, JoinRefusal, StartError};
pub use identity::Identity;
pub use metadata::Metadata;
pub use state::{ClusterState, Member, Policy};
