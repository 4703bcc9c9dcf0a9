//! The agreed, numbered log of schema and ring.
//!
//! Only a change needs Raft's quorum. Each node keeps what was agreed on its own disk, and hands it
//! to any other that is behind. `docs/cluster.md` describes the protocols and the files.

mod aside;
mod catch_up;
mod config;
mod council;
mod directory;
mod discovery;
mod error;
mod founding;
mod identity;
mod init;
mod member;
mod metadata;
mod moves;
mod node;
mod policy;
mod proposal;
mod propose;
mod published;
mod raft;
mod restart;
mod roles;
mod rpc;
mod seeds;
mod state;
mod tasks;
mod upkeep;
mod version;
mod voters;
mod wishes;

pub use aside::{Aside, AsideChange, DropCause, Dropped, Restore};
pub use config::NodeConfig;
pub use error::{CatchUpError, ChangeError, JoinRefusal, RingRefusal, StartError, WrongVersion};
pub use identity::Identity;
pub use init::Init;
pub use member::{Member, Standing};
pub use metadata::Metadata;
pub use moves::{Layout, Move, Step};
pub use policy::Policy;
pub use quoit_transport::Versions;
pub use seeds::{SeedList, Seeds};
pub use state::ClusterState;
pub use wishes::RingChange;
