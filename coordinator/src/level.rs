//! What a consistency level asks of one set of replicas.

use quoit_model::Consistency;
use quoit_model::schema::Replication;
use quoit_ring::Replica;
use smallvec::{SmallVec, smallvec};

use crate::RequestError;

/// How many must answer in each group. That follows from the replication that was asked for, even
/// where there are too few nodes.
#[inline]
pub fn needs(
    consistency: Consistency,
    replication: &Replication,
    datacenter: &str,
) -> Result<SmallVec<[usize; 1]>, RequestError> {
    let count_in = |datacenter: Option<&str>| match replication {
        Replication::Simple(count) => usize::from(*count),
        Replication::ByDatacenter(counts) => {
            let wanted = counts.iter().filter(|(name, _)| datacenter.is_none_or(|it| it == *name));
            wanted.map(|(_, &count)| usize::from(count)).sum()
        }
    };
    let majority = |count: usize| count / 2 + 1;
    let required = match (consistency, replication) {
        (Consistency::Any | Consistency::One | Consistency::LocalOne, _) => 1,
        (Consistency::Two, _) => 2,
        (Consistency::Three, _) => 3,
        (Consistency::Count(count), _) if (1..=count_in(None)).contains(&count.into()) => {
            count.into()
        }
        (Consistency::Count(count), _) => {
            let copies = count_in(None);
            return Err(RequestError::Invalid(format!(
                "cannot wait for {count} replicas: the keyspace has {copies}"
            )));
        }
        (Consistency::EachQuorum, Replication::ByDatacenter(counts)) if count_in(None) > 0 => {
            let need = |&count: &u16| if count == 0 { 0 } else { majority(count.into()) };
            return Ok(counts.values().map(need).collect());
        }
        (Consistency::Quorum | Consistency::EachQuorum, _) => majority(count_in(None)),
        (Consistency::LocalQuorum, _) => majority(count_in(Some(datacenter))),
        (Consistency::All, _) => count_in(None).max(1),
        (Consistency::Serial | Consistency::LocalSerial, _) => {
            return Err(RequestError::Invalid(format!(
                "consistency {consistency} is for reads of one partition: a write takes it only as \
                 its serial consistency"
            )));
        }
    };
    Ok(smallvec![required])
}

/// The group in which a replica counts, if any. `site` is 0 in the coordinator's datacentre.
#[inline]
pub fn group_of(
    replica: &Replica,
    site: u16,
    consistency: Consistency,
    replication: &Replication,
) -> Option<u16> {
    match (consistency, replication) {
        (Consistency::LocalOne | Consistency::LocalQuorum, _) => (site == 0).then_some(0),
        (Consistency::EachQuorum, Replication::ByDatacenter(counts)) => {
            counts.keys().position(|name| **name == *replica.datacenter).map(|it| it as u16)
        }
        _ => Some(0),
    }
}
