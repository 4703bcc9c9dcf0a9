//! Which replicas a request goes to, and how many of them must answer.

use quoit_model::schema::Replication;
use quoit_model::{Consistency, NodeId};
use quoit_ring::Replica;
use smallvec::SmallVec;

use crate::{RequestError, Shortfall};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quorum {
    pub consistency: Consistency,
    pub required: usize,
    /// The replicas that are up, nearest first.
    pub replicas: SmallVec<[NodeId; 3]>,
    /// How many of the first of them count toward `required`.
    pub counted: usize,
}

impl Quorum {
    pub fn plan(
        consistency: Consistency,
        replication: &Replication,
        replicas: &[Replica],
        local: &Replica,
        is_up: impl Fn(NodeId) -> bool,
    ) -> Result<Self, RequestError> {
        let required = required(consistency, replication, &local.datacenter)?;
        let is_remote = |replica: &Replica| replica.datacenter != local.datacenter;
        let mut up: SmallVec<[&Replica; 3]> =
            replicas.iter().filter(|replica| replica.id == local.id || is_up(replica.id)).collect();
        // Each node has its own fixed order: load spreads, and its requests to a peer coalesce.
        up.sort_unstable_by_key(|it| {
            (is_remote(it), it.id.0.as_u128().wrapping_sub(local.id.0.as_u128()))
        });

        let counted = match consistency {
            Consistency::LocalOne | Consistency::LocalQuorum => {
                up.partition_point(|it| !is_remote(it))
            }
            _ => up.len(),
        };
        if counted < required {
            return Err(RequestError::Unavailable {
                consistency,
                required: required as u32,
                alive: counted as u32,
            });
        }
        Ok(Self { consistency, required, replicas: up.iter().map(|it| it.id).collect(), counted })
    }

    /// The same quorum among the others that count, if they are enough.
    pub fn without(&self, node: NodeId) -> Option<Self> {
        let replicas: SmallVec<_> =
            self.replicas[..self.counted].iter().copied().filter(|&it| it != node).collect();
        (replicas.len() >= self.required).then(|| Self {
            counted: replicas.len(),
            replicas,
            ..*self
        })
    }

    pub fn shortfall(&self, received: usize) -> Shortfall {
        Shortfall {
            consistency: self.consistency,
            received: received as u32,
            required: self.required as u32,
        }
    }
}

/// It follows from the replication that was asked for, even where there are too few nodes.
fn required(
    consistency: Consistency,
    replication: &Replication,
    datacenter: &str,
) -> Result<usize, RequestError> {
    let count_in = |datacenter: Option<&str>| match replication {
        Replication::Simple(count) => usize::from(*count),
        Replication::ByDatacenter(counts) => {
            let wanted = counts.iter().filter(|(name, _)| datacenter.is_none_or(|it| it == *name));
            wanted.map(|(_, &count)| usize::from(count)).sum()
        }
    };
    Ok(match consistency {
        Consistency::One | Consistency::LocalOne => 1,
        Consistency::Two => 2,
        Consistency::Three => 3,
        Consistency::Quorum => count_in(None) / 2 + 1,
        Consistency::LocalQuorum => count_in(Some(datacenter)) / 2 + 1,
        Consistency::All => count_in(None).max(1),
        Consistency::Any
        | Consistency::EachQuorum
        | Consistency::Serial
        | Consistency::LocalSerial => {
            return Err(RequestError::Invalid(format!(
                "consistency {consistency} is not supported: use ONE, TWO, THREE, QUORUM, ALL, LOCAL_ONE or LOCAL_QUORUM"
            )));
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replica(number: u128, datacenter: &str) -> Replica {
        Replica { id: NodeId(uuid::Uuid::from_u128(number)), datacenter: datacenter.into() }
    }

    /// Node 2 coordinates, with nodes 1 to 3 in its datacentre and 4 and 5 in another.
    fn plan(
        consistency: Consistency,
        down: &[u128],
    ) -> Result<(usize, Vec<u128>, usize), RequestError> {
        let replication =
            Replication::ByDatacenter([("east".into(), 3), ("west".into(), 2)].into());
        let replicas: Vec<_> =
            (1..=5).map(|n| replica(n, if n <= 3 { "east" } else { "west" })).collect();
        let is_up = |id: NodeId| !down.contains(&id.0.as_u128());
        let quorum = Quorum::plan(consistency, &replication, &replicas, &replicas[1], is_up)?;
        Ok((
            quorum.required,
            quorum.replicas.iter().map(|id| id.0.as_u128()).collect(),
            quorum.counted,
        ))
    }

    #[test]
    fn asks_itself_first_and_other_datacentres_last() {
        assert_eq!(plan(Consistency::Quorum, &[]), Ok((3, vec![2, 3, 1, 4, 5], 5)));
        assert_eq!(plan(Consistency::Two, &[3, 4]), Ok((2, vec![2, 1, 5], 3)));
    }

    #[test]
    fn local_levels_count_only_this_datacentre() {
        let consistency = Consistency::LocalQuorum;
        assert_eq!(plan(consistency, &[1]), Ok((2, vec![2, 3, 4, 5], 2)));
        assert_eq!(
            plan(consistency, &[1, 3]),
            Err(RequestError::Unavailable { consistency, required: 2, alive: 1 })
        );
    }

    #[test]
    fn all_needs_every_replica() {
        let consistency = Consistency::All;
        assert_eq!(
            plan(consistency, &[5]),
            Err(RequestError::Unavailable { consistency, required: 5, alive: 4 })
        );
    }
}
