//! Where rows come from.

use quoit_coordinator::Coordinator;
use quoit_model::Consistency;
use quoit_model::data::{Answer, ReadRequest, Run};

use crate::Error;

pub(crate) enum Source<'a> {
    Cluster(&'a Coordinator, Consistency),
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
            Self::Memory(runs) => Ok(request.answer_from(runs)),
        }
    }
}
