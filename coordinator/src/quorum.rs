//! Which replicas a request goes to, and how many of them must answer.
//!
//! During a move a quorum may be joint: the level must then be met among the old replicas and among
//! the new, each by itself. A replica that is in both sets has one seat, which counts twice.

use quoit_model::schema::Replication;
use quoit_model::{Consistency, Epoch, NodeId};
use quoit_ring::Replica;
use smallvec::SmallVec;

use crate::level::{group_of, needs};
use crate::{RequestError, Shortfall};

/// What is known of a replica before it is asked, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Good,
    Slow,
    Down,
    /// It will not be back.
    Dead,
}

/// One replica's place in a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub node: NodeId,
    pub health: Health,
    /// 0 in the coordinator's datacentre. The seats of each other one share another number.
    pub site: u16,
    /// Whether it is sure to have the data, which one that is only gaining it is not.
    pub is_placed: bool,
    /// Which of the quorum's needs its answer counts toward, as an old replica and as a new one.
    groups: [Option<u16>; 2],
}

impl Seat {
    #[inline]
    pub fn groups(&self) -> impl Iterator<Item = usize> + use<> {
        self.groups.into_iter().flatten().map(usize::from)
    }

    #[inline]
    pub fn counts(&self) -> bool {
        self.groups != [None; 2]
    }

    #[inline]
    fn is_in(&self, group: usize) -> bool {
        self.groups.contains(&Some(group as u16))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quorum {
    pub consistency: Consistency,
    /// Every request carries it, for replicas to refuse if they have moved since.
    pub planned: Epoch,
    /// Every replica, in the order in which to ask them.
    pub seats: SmallVec<[Seat; 3]>,
    /// How many must answer in each group. A set of replicas is one group, but for EACH_QUORUM it
    /// has one for each datacentre.
    needs: SmallVec<[usize; 1]>,
    /// If it is joint, the first group of the new replicas.
    pub first_new_group: Option<u16>,
}

/// One set of a token's replicas, and the replication that it follows from.
pub type Side<'a> = (&'a Replication, &'a [Replica]);

impl Quorum {
    pub fn plan(
        (consistency, planned): (Consistency, Epoch),
        (replication, replicas): Side,
        local: &Replica,
        health_of: impl Fn(NodeId) -> Health,
    ) -> Result<Self, RequestError> {
        let needs = needs(consistency, replication, &local.datacenter)?;
        let seat = |replica: &Replica| {
            let site = site_of(replica, replicas, local);
            let groups = [group_of(replica, site, consistency, replication), None];
            Seat { node: replica.id, health: health_of(replica.id), site, is_placed: true, groups }
        };
        let mut seats: SmallVec<[Seat; 3]> = replicas.iter().map(seat).collect();
        put_in_order(&mut seats, local);
        Ok(Self { consistency, planned, seats, needs, first_new_group: None })
    }

    /// Makes joint a quorum that was planned among `old`.
    pub fn join(
        &mut self,
        old: &[Replica],
        (replication, new): Side,
        local: &Replica,
        health_of: impl Fn(NodeId) -> Health,
    ) -> Result<(), RequestError> {
        // What is written in a datacentre that is giving its replicas up must outlast them.
        let is_left = new.iter().all(|replica| replica.datacenter != local.datacenter);
        let level = match self.consistency {
            Consistency::LocalOne if is_left => Consistency::One,
            Consistency::LocalQuorum if is_left => Consistency::Quorum,
            level => level,
        };
        let (first, all) = (self.needs.len() as u16, [old, new].concat());
        self.needs.extend(needs(level, replication, &local.datacenter)?);
        self.first_new_group = Some(first);
        for replica in new {
            let (node, site) = (replica.id, site_of(replica, &all, local));
            let group = group_of(replica, site, level, replication).map(|it| first + it);
            match self.seats.iter_mut().find(|seat| seat.node == node) {
                Some(seat) => seat.groups[1] = group,
                None => {
                    let (health, groups) = (health_of(node), [None, group]);
                    self.seats.push(Seat { node, health, site, is_placed: false, groups });
                }
            }
        }
        put_in_order(&mut self.seats, local);
        Ok(())
    }

    pub fn is_joint(&self) -> bool {
        self.first_new_group.is_some()
    }

    /// Does without the groups that reach outside the coordinator's datacentre.
    pub fn confine(&mut self) {
        for seat in self.seats.iter_mut().filter(|seat| seat.site != 0) {
            seat.groups().for_each(|group| self.needs[group] = 0);
            seat.groups = [None; 2];
        }
    }

    /// Whether the seats that `counts` picks, by index, are enough.
    #[inline]
    pub fn is_met(&self, counts: impl Fn(usize) -> bool) -> bool {
        self.short_group(counts).is_none()
    }

    /// Whether a group of the seat `index` needs more than the seats that `counts` picks.
    #[inline]
    pub fn is_short_at(&self, index: usize, counts: impl Fn(usize) -> bool) -> bool {
        self.seats[index].groups().any(|group| self.count(group, &counts) < self.needs[group])
    }

    /// Whether two seats count toward one need.
    pub fn are_rivals(&self, one: usize, other: usize) -> bool {
        self.seats[one].groups().any(|group| self.seats[other].is_in(group))
    }

    /// How many of the seats `among` must answer, whichever they are, to give their groups what
    /// the seats that `counts` picks do not.
    pub fn wanted_of(&self, among: &[usize], counts: impl Fn(usize) -> bool) -> usize {
        let wanted = |group: usize| {
            let outsiders = among.iter().filter(|&&seat| !self.seats[seat].is_in(group)).count();
            match self.needs[group].saturating_sub(self.count(group, &counts)) {
                0 => 0,
                missing => missing + outsiders,
            }
        };
        among.iter().flat_map(|&seat| self.seats[seat].groups()).map(wanted).max().unwrap_or(0)
    }

    #[inline]
    fn count(&self, group: usize, counts: impl Fn(usize) -> bool) -> usize {
        let seats = self.seats.iter().enumerate();
        seats.filter(|(index, seat)| seat.is_in(group) && counts(*index)).count()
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
        self.seats[index].health < Health::Down
    }

    /// Whether it is sure to take every seat that counts.
    pub fn needs_all(&self) -> bool {
        let needed: usize = self.needs.iter().sum();
        !self.is_joint() && self.seats.iter().filter(|seat| seat.counts()).count() == needed
    }

    /// The same quorum among the others, if enough of them are up.
    pub fn without(&self, node: NodeId) -> Option<Self> {
        let mut others = self.clone();
        others.seats.retain(|seat| seat.node != node);
        others.is_met(|index| others.is_up(index)).then_some(others)
    }
}

#[inline]
fn site_of(replica: &Replica, replicas: &[Replica], local: &Replica) -> u16 {
    let is_there = |other: &Replica| other.datacenter == replica.datacenter;
    match is_there(local) {
        true => 0,
        false => 1 + replicas.iter().take_while(|other| !is_there(other)).count() as u16,
    }
}

/// Each node has its own fixed order: load spreads, and its requests to a peer coalesce.
#[inline]
fn put_in_order(seats: &mut [Seat], local: &Replica) {
    let turn = |seat: &Seat| seat.node.0.as_u128().wrapping_sub(local.id.0.as_u128());
    seats.sort_unstable_by_key(|seat| (seat.health, seat.site != 0, turn(seat)));
}

#[cfg(test)]
mod tests;
