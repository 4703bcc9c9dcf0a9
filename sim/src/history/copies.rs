//! How many copies each keyspace has had, and which faults may have taken the last of a write.

use std::collections::BTreeSet;

use quoit_metadata::ClusterState;
use quoit_model::schema::Replication;

use super::{Moment, Reach, Span};
use crate::layout::Keyspace;

#[derive(Default)]
pub struct Copies {
    /// Every one that has been asked for.
    replications: Vec<(Keyspace, Replication)>,
    has_rot: bool,
    losses: Vec<Loss>,
    /// Every replica has all that was proven by then.
    healed_at: Moment,
}

/// A disk that was destroyed, or given up.
struct Loss {
    /// From the last time that it had nothing of its own, to the last that it may have taken a write.
    span: Span,
    /// The partitions that its node was a replica of, or was about to be.
    held: BTreeSet<(Keyspace, u8)>,
}

impl Copies {
    pub fn note_replication(&mut self, keyspace: Keyspace, replication: Replication) {
        self.replications.push((keyspace, replication));
    }

    pub fn note_rot(&mut self) {
        self.has_rot = true;
    }

    pub fn note_healed(&mut self, as_of: Moment) {
        self.healed_at = as_of;
        self.losses.iter_mut().for_each(|loss| loss.span.ended = loss.span.ended.min(as_of));
    }

    pub fn note_loss(&mut self, at: Moment, held: BTreeSet<(Keyspace, u8)>) {
        self.losses.push(Loss { span: Span { began: self.healed_at, ended: at }, held });
    }

    pub fn has_rot(&self) -> bool {
        self.has_rot
    }

    /// Whether a disk has been destroyed, and the cluster has yet to heal.
    pub fn is_bereft(&self) -> bool {
        self.losses.last().is_some_and(|loss| loss.span.ended > self.healed_at)
    }

    /// Whether all that a request was sure of, in some of these partitions, may have been on a disk
    /// that rotted or was destroyed. At most one does so at a time.
    pub fn may_be_gone(
        &self,
        (keyspace, partitions): (Keyspace, &[u8]),
        reach: Reach,
        span: Span,
    ) -> bool {
        let takes = |loss: &Loss| {
            let was_replica = partitions.iter().any(|&it| loss.held.contains(&(keyspace, it)));
            loss.span.meets(span) && (was_replica || reach.may_be_a_hint())
        };
        (self.has_rot || self.losses.iter().any(takes))
            && self.ever(keyspace).any(|replication| reach.is_single(replication))
    }

    /// Those that a request may have been planned by, given its coordinator's state before and after.
    pub fn in_force(
        &self,
        keyspace: Keyspace,
        before: Option<&ClusterState>,
        after: Option<&ClusterState>,
    ) -> Vec<Replication> {
        match before.zip(after) {
            Some((before, after)) if before.placed_at == after.placed_at => {
                keyspace.placements(before).map(|it| it.replication().clone()).collect()
            }
            _ => self.ever(keyspace).cloned().collect(),
        }
    }

    fn ever(&self, keyspace: Keyspace) -> impl Iterator<Item = &Replication> {
        self.replications.iter().filter(move |it| it.0 == keyspace).map(|it| &it.1)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use quoit_model::Consistency::{Any, One, Quorum};

    use super::*;

    #[test]
    fn a_lost_disk_excuses_only_a_single_copy_that_it_may_have_had_alone() {
        let (at, mut copies) = (|count| Moment(Duration::ZERO, count), Copies::default());
        copies.note_replication(Keyspace::Cql, Replication::Simple(3));
        copies.note_healed(at(10));
        copies.note_loss(at(20), [(Keyspace::Cql, 0)].into());
        let is_excused = |partition, level, began| {
            let span = Span { began: at(began), ended: at(began + 2) };
            copies.may_be_gone((Keyspace::Cql, &[partition]), Reach::of(level, 0), span)
        };
        assert!(is_excused(0, One, 15) && is_excused(0, One, 19) && is_excused(1, Any, 15));
        assert!(!is_excused(0, Quorum, 15) && !is_excused(1, One, 15));
        assert!(!is_excused(0, One, 5) && !is_excused(0, One, 21));
    }
}
