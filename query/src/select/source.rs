//! Where rows come from.

use quoit_coordinator::Coordinator;
use quoit_model::data::{Answer, ReadRequest, Run};
use quoit_model::{Consistency, NodeId};

use crate::Error;

pub(crate) enum Source<'a> {
    Cluster(&'a Coordinator, Consistency),
    /// One replica alone, which is not repaired.
    Replica(&'a Coordinator, NodeId),
    Memory(Vec<Run>),
}

impl Source<'_> {
    #[inline]
    pub(super) fn is_serial(&self) -> bool {
        matches!(self, Self::Cluster(_, Consistency::Serial | Consistency::LocalSerial))
    }

    pub(super) async fn read(&self, request: &ReadRequest) -> Result<Answer, Error> {
        match self {
            Self::Cluster(coordinator, consistency) => {
                Ok(coordinator.read(request, *consistency).await?)
            }
            Self::Replica(coordinator, node) => {
                Ok(Box::pin(coordinator.read_replica(*node, request)).await?)
            }
            Self::Memory(runs) => Ok(request.answer_from(runs)),
        }
    }
}
