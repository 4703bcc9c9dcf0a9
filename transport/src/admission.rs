//! Which requests a node takes. The real network and the simulated one share these rules.

use quoit_model::ClusterId;

use crate::{CallError, Service};

pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 20;

/// Why a request was not handed to its service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rejection {
    NotServed,
    NoCluster,
    OtherCluster,
    TooLarge,
}

pub(crate) fn admit(
    service: Service,
    ours: Option<ClusterId>,
    theirs: Option<ClusterId>,
) -> Result<(), Rejection> {
    match (service, ours, theirs) {
        (Service::Discovery, ..) => Ok(()),
        (_, Some(ours), Some(theirs)) if ours == theirs => Ok(()),
        (_, Some(_), Some(_)) => Err(Rejection::OtherCluster),
        _ => Err(Rejection::NoCluster),
    }
}

impl From<Rejection> for CallError {
    fn from(rejection: Rejection) -> Self {
        match rejection {
            Rejection::NotServed => Self::unreachable("it has not finished starting"),
            Rejection::NoCluster => Self::unreachable("one of the two is not yet in a cluster"),
            Rejection::OtherCluster => Self::Refused("it belongs to another cluster".into()),
            Rejection::TooLarge => Self::Refused("a message may hold at most 64 MiB".into()),
        }
    }
}

impl CallError {
    pub(crate) fn unreachable(why: &str) -> Self {
        Self::Unreachable(why.into())
    }
}

impl Service {
    /// In the order of their numbers on the wire.
    pub(crate) const ALL: [Self; 16] = [
        Self::Discovery,
        Self::Gossip,
        Self::Metadata,
        Self::Data,
        Self::Admin,
        Self::Errand,
        Self::Healing,
        Self::Paxos,
        Self::Update,
        Self::BatchLog,
        Self::Index,
        Self::Move,
        Self::Bulk,
        Self::Backup,
        Self::Traced,
        Self::Survey,
    ];
}
