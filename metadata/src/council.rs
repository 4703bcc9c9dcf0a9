//! One life of the Raft group.

use quoit_model::{Epoch, NodeId};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Council {
    pub began: Epoch,
    pub convener: Option<NodeId>,
}
