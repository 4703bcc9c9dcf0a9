//! How many replicas a level touches, worked out apart from the coordinator's own counting.

use quoit_model::Consistency;
use quoit_model::schema::Replication;

use crate::layout::counts_of;

/// A level, as a request through some datacentre had it.
///
/// It outlasts a change of replication. A request either meets its level among the new replicas
/// too, or is so early that the move gives its write to all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    level: Consistency,
    local: usize,
}

/// The fewest replicas that a request was answered by.
struct Fewest {
    total: usize,
    /// In each datacentre.
    each: [usize; 2],
}

impl Reach {
    pub const ALL: Self = Self { level: Consistency::All, local: 0 };

    pub fn of(level: Consistency, local: usize) -> Self {
        Self { level, local }
    }

    fn fewest(self, replicas: [usize; 2]) -> Fewest {
        let anywhere = |total| Fewest { total, each: [0; 2] };
        let in_each = |each: [usize; 2]| Fewest { total: each.iter().sum(), each };
        let locally = |count| in_each([0, 1].map(|it| if it == self.local { count } else { 0 }));
        let majority = |count: usize| count.min(count / 2 + 1);
        match self.level {
            Consistency::Any => anywhere(0),
            Consistency::One => anywhere(1),
            Consistency::Two => anywhere(2),
            Consistency::Three => anywhere(3),
            Consistency::Count(count) => anywhere(count.into()),
            Consistency::Quorum | Consistency::Serial => anywhere(majority(replicas.iter().sum())),
            Consistency::All => in_each(replicas),
            Consistency::LocalOne => locally(1),
            Consistency::LocalQuorum | Consistency::LocalSerial => {
                locally(majority(replicas[self.local]))
            }
            Consistency::EachQuorum => in_each(replicas.map(majority)),
        }
    }

    /// Whether some replica must have answered both.
    pub fn overlaps(self, other: Self, replication: &Replication) -> bool {
        let replicas = counts_of(replication);
        let (ours, theirs) = (self.fewest(replicas), other.fewest(replicas));
        let meet_in = |it: usize| ours.each[it].min(replicas[it]) + theirs.each[it] > replicas[it];
        ours.total + theirs.total > replicas.iter().sum() || (0..2).any(meet_in)
    }

    /// Whether one disk may have all that it is sure of.
    pub fn is_single(self, replication: &Replication) -> bool {
        self.fewest(counts_of(replication)).total < 2
    }

    pub fn may_be_a_hint(self) -> bool {
        self.level == Consistency::Any
    }

    /// Whether it is sure of as much, whatever the replication.
    pub fn includes(self, other: Self) -> bool {
        self == other || self.level == Consistency::All || other.may_be_a_hint()
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::Consistency::*;

    use super::*;
    use crate::layout::by_datacenter;

    #[test]
    fn levels_overlap_as_the_manual_says() {
        let overlap = |replicas, write, (read, datacenter)| {
            Reach::of(write, 0).overlaps(Reach::of(read, datacenter), &by_datacenter(replicas))
        };
        assert!(overlap([3, 0], Quorum, (Quorum, 0)) && overlap([3, 0], One, (All, 0)));
        assert!(!overlap([3, 0], Quorum, (One, 0)) && !overlap([3, 0], Any, (All, 0)));
        assert!(overlap([3, 3], LocalQuorum, (LocalQuorum, 0)));
        assert!(!overlap([3, 3], LocalQuorum, (LocalQuorum, 1)));
        assert!(!overlap([3, 3], LocalQuorum, (Quorum, 0)));
        assert!(overlap([3, 3], EachQuorum, (LocalQuorum, 1)));
    }
}
