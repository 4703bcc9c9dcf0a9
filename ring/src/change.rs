//! What must move between two placements.

use std::ops::RangeInclusive;

use quoit_model::Token;

use crate::{Placement, Replica};

/// A stretch of tokens that has one set of replicas before a move, and another after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change<'a> {
    pub tokens: RangeInclusive<Token>,
    pub old: &'a [Replica],
    pub new: &'a [Replica],
}

impl<'a> Change<'a> {
    /// The nodes that must be given the stretch.
    pub fn gainers(&self) -> impl Iterator<Item = &'a Replica> + use<'a> {
        let old = self.old;
        self.new.iter().filter(move |replica| old.iter().all(|other| other.id != replica.id))
    }
}

impl Placement {
    /// The longest stretches whose replicas differ in `new`, ascending. None wraps.
    pub fn changes_to<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = Change<'a>> {
        let from = move |first| Change {
            tokens: first..=self.same_replicas_through(first).min(new.same_replicas_through(first)),
            old: self.replicas(first),
            new: new.replicas(first),
        };
        let next = move |last: &Change| last.tokens.end().0.checked_add(1).map(Token).map(from);
        std::iter::successors(Some(from(Token::MIN)), next)
            .filter(|change| change.old.len() != change.new.len() || change.gainers().count() > 0)
    }
}
