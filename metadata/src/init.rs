//! Which node runs the statements that are to run once in a cluster's life.

use quoit_model::NodeId;
use serde::{Deserialize, Serialize};

use crate::ClusterState;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Init {
    #[default]
    Unclaimed,
    Running(NodeId),
    Done,
}

impl ClusterState {
    /// A claim ends with its node's membership.
    pub fn init(&self) -> Init {
        match self.init {
            Init::Running(node) if !self.is_living(node) => Init::Unclaimed,
            init => init,
        }
    }

    /// Only the first claim has any effect.
    pub(crate) fn with_init(&self, init: Init) -> Self {
        let mut next = self.successor();
        if init == Init::Done || self.init() == Init::Unclaimed {
            next.init = init;
        }
        next.indexed(Some(self))
    }
}
