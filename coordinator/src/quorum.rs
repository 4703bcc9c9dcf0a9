//! Which replicas a request goes to, and how many of them must answer.

use quoit_model::schema::Replication;
use quoit_model::{Consistency, NodeId};
use quoit_ring::Replica;
use smallvec::{SmallVec, smallvec};

use crate::{RequestError, Shortfall};

/// What is known of a replica before it is asked, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Good,
    Slow,
    Down,
}

/// One replica's place in a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub node: NodeId,
    pub health: Health,
    /// 0 in the coordinator's datacentre. The seats of each other one share another number.
    pub site: u16,
    /// Which of the quorum's needs its answer counts toward, if any.
    pub group: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quorum {
    pub consistency: Consistency,
    /// Every replica, in the order in which to ask them.
    pub seats: SmallVec<[Seat; 3]>,
    /// How many must answer in each group. Only EACH_QUORUM has several: one for each datacentre.
    needs: SmallVec<[usize; 1]>,
}

impl Quorum {
    pub fn plan(
        consistency: Consistency,
        replication: &Replication,
        replicas: &[Replica],
        local: &Replica,
        health_of: impl Fn(NodeId) -> Health,
    ) -> Result<Self, RequestError> {
        let needs = needs(consistency, replication, &local.datacenter)?;
        let seat = |replica: &Replica| {
            let is_here = |other: &Replica| other.datacenter == replica.datacenter;
            let site = match is_here(local) {
                true => 0,
                false => 1 + replicas.iter().take_while(|other| !is_here(other)).count() as u16,
            };
            let group = match (consistency, replication) {
                (Consistency::LocalOne | Consistency::LocalQuorum, _) => (site == 0).then_some(0),
                (Consistency::EachQuorum, Replication::ByDatacenter(counts)) => {
                    counts.keys().position(|name| **name == *replica.datacenter).map(|it| it as u16)
                }
                _ => Some(0),
            };
            Seat { node: replica.id, health: health_of(replica.id), site, group }
        };
        let mut seats: SmallVec<[Seat; 3]> = replicas.iter().map(seat).collect();
        // Each node has its own fixed order: load spreads, and its requests to a peer coalesce.
        let turn = |seat: &Seat| seat.node.0.as_u128().wrapping_sub(local.id.0.as_u128());
        seats.sort_unstable_by_key(|seat| (seat.health, seat.site != 0, turn(seat)));
        Ok(Self { consistency, seats, needs })
    }

    /// Whether the seats that `counts` picks, by index, are enough.
    #[inline]
    pub fn is_met(&self, counts: impl Fn(usize) -> bool) -> bool {
        self.short_group(counts).is_none()
    }

    /// Whether the group of the seat `index` needs more than the seats that `counts` picks.
    #[inline]
    pub fn is_short_at(&self, index: usize, counts: impl Fn(usize) -> bool) -> bool {
        self.seats[index].group.is_some_and(|group| self.missing(group, counts) > 0)
    }

    /// How many more a group needs.
    #[inline]
    pub fn missing(&self, group: u16, counts: impl Fn(usize) -> bool) -> usize {
        self.needs[usize::from(group)].saturating_sub(self.count(group.into(), counts))
    }

    #[inline]
    fn count(&self, group: usize, counts: impl Fn(usize) -> bool) -> usize {
        let seats = self.seats.iter().enumerate();
        seats.filter(|(index, seat)| seat.group == Some(group as u16) && counts(*index)).count()
    }

    /// The first group that needs more.
    #[inline]
    pub fn short_group(&self, counts: impl Fn(usize) -> bool) -> Option<usize> {
        (0..self.needs.len()).find(|&group| self.count(group, &counts) < self.needs[group])
    }

    pub fn shortfall(&self, counts: impl Fn(usize) -> bool) -> Shortfall {
        let group = self.short_group(&counts).unwrap_or(0);
        let (received, required) = (self.count(group, counts) as u32, self.needs[group] as u32);
        Shortfall { consistency: self.consistency, received, required }
    }

    #[inline]
    pub fn is_up(&self, index: usize) -> bool {
        self.seats[index].health != Health::Down
    }

    /// Whether it takes every seat that counts.
    pub fn needs_all(&self) -> bool {
        let needed: usize = self.needs.iter().sum();
        self.seats.iter().filter(|seat| seat.group.is_some()).count() == needed
    }

    /// The same quorum among the others, if enough of them are up.
    pub fn without(&self, node: NodeId) -> Option<Self> {
        let mut others = self.clone();
        others.seats.retain(|seat| seat.node != node);
        others.is_met(|index| others.is_up(index)).then_some(others)
    }
}

/// They follow from the replication that was asked for, even where there are too few nodes.
fn needs(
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

#[cfg(test)]
mod tests {
    use super::*;

    fn replica(number: u128, datacenter: &str) -> Replica {
        Replica { id: NodeId(uuid::Uuid::from_u128(number)), datacenter: datacenter.into() }
    }

    /// Node 2 coordinates, with nodes 1 to 3 in its datacentre and 4 and 5 in another.
    fn plan(consistency: Consistency, down: &[u128], slow: &[u128]) -> Quorum {
        let replication =
            Replication::ByDatacenter([("east".into(), 3), ("west".into(), 2)].into());
        let replicas: Vec<_> =
            (1..=5).map(|n| replica(n, if n <= 3 { "east" } else { "west" })).collect();
        let health = |id: NodeId| match id.0.as_u128() {
            number if down.contains(&number) => Health::Down,
            number if slow.contains(&number) => Health::Slow,
            _ => Health::Good,
        };
        Quorum::plan(consistency, &replication, &replicas, &replicas[1], health).unwrap()
    }

    /// How many were required and how many are up, if that is too few.
    fn lack(consistency: Consistency, down: &[u128]) -> Option<(u32, u32)> {
        let quorum = plan(consistency, down, &[]);
        let Shortfall { required, received, .. } = quorum.shortfall(|index| quorum.is_up(index));
        (received < required).then_some((required, received))
    }

    #[test]
    fn asks_itself_first_then_its_datacentre_and_the_slow_last() {
        let order =
            |quorum: Quorum| Vec::from_iter(quorum.seats.iter().map(|it| it.node.0.as_u128()));
        assert_eq!(order(plan(Consistency::Quorum, &[], &[])), [2, 3, 1, 4, 5]);
        assert_eq!(order(plan(Consistency::Two, &[4], &[3])), [2, 1, 5, 3, 4]);
    }

    #[test]
    fn each_level_counts_the_replicas_that_it_names() {
        assert_eq!(lack(Consistency::Quorum, &[1, 3]), None);
        assert_eq!(lack(Consistency::Quorum, &[1, 3, 4]), Some((3, 2)));
        assert_eq!(lack(Consistency::LocalQuorum, &[1, 4, 5]), None);
        assert_eq!(lack(Consistency::LocalQuorum, &[1, 3]), Some((2, 1)));
        assert_eq!(lack(Consistency::EachQuorum, &[1]), None);
        assert_eq!(lack(Consistency::EachQuorum, &[5]), Some((2, 1)));
        assert_eq!(lack(Consistency::All, &[5]), Some((5, 4)));
        assert_eq!(lack(Consistency::Count(4), &[5]), None);
        assert_eq!(lack(Consistency::Count(4), &[1, 5]), Some((4, 3)));
    }
}
