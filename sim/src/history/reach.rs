//! How many replicas a level touches, worked out apart from the coordinator's own counting.

use quoit_model::Consistency;

/// The fewest replicas that a request was answered by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    total: usize,
    /// In each datacentre.
    each: [usize; 2],
}

impl Reach {
    /// For a request through the datacentre `local`, to a table with these `replicas` in each.
    pub fn of(level: Consistency, replicas: [usize; 2], local: usize) -> Self {
        let anywhere = |total| Self { total, each: [0; 2] };
        let in_each = |each: [usize; 2]| Self { total: each.iter().sum(), each };
        let locally = |count| in_each([0, 1].map(|it| if it == local { count } else { 0 }));
        let majority = |count: usize| count.min(count / 2 + 1);
        match level {
            Consistency::Any => anywhere(0),
            Consistency::One => anywhere(1),
            Consistency::Two => anywhere(2),
            Consistency::Three => anywhere(3),
            Consistency::Count(count) => anywhere(count.into()),
            Consistency::Quorum | Consistency::Serial => anywhere(majority(replicas.iter().sum())),
            Consistency::All => in_each(replicas),
            Consistency::LocalOne => locally(1),
            Consistency::LocalQuorum | Consistency::LocalSerial => {
                locally(majority(replicas[local]))
            }
            Consistency::EachQuorum => in_each(replicas.map(majority)),
        }
    }

    /// Whether some replica must have answered both.
    pub fn overlaps(self, other: Self, replicas: [usize; 2]) -> bool {
        self.total + other.total > replicas.iter().sum()
            || (0..2).any(|it| self.each[it] + other.each[it] > replicas[it])
    }

    /// Whether one node's rot may take all that it is sure of.
    pub fn is_single(self) -> bool {
        self.total < 2
    }

    pub fn includes(self, other: Self) -> bool {
        self.total >= other.total && (0..2).all(|it| self.each[it] >= other.each[it])
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::Consistency::*;

    use super::*;

    #[test]
    fn levels_overlap_as_the_manual_says() {
        let overlap = |replicas, write, (read, datacenter)| {
            Reach::of(write, replicas, 0).overlaps(Reach::of(read, replicas, datacenter), replicas)
        };
        assert!(overlap([3, 0], Quorum, (Quorum, 0)) && overlap([3, 0], One, (All, 0)));
        assert!(!overlap([3, 0], Quorum, (One, 0)) && !overlap([3, 0], Any, (All, 0)));
        assert!(overlap([3, 3], LocalQuorum, (LocalQuorum, 0)));
        assert!(!overlap([3, 3], LocalQuorum, (LocalQuorum, 1)));
        assert!(!overlap([3, 3], LocalQuorum, (Quorum, 0)));
        assert!(overlap([3, 3], EachQuorum, (LocalQuorum, 1)));
    }
}
