//! What each node holds at one level, against what it should.

use std::collections::BTreeSet;

use crate::fair::fair_shares;
use crate::group::{Group, Member};

/// No node's error is left greater than this.
pub(super) const TOLERANCE: f64 = 0.0495;
/// A node that helps another may be taken this far from its share, if that saves cutting a slice.
pub(super) const WHOLE_LIMIT: f64 = 0.04;
/// Or this far, by a slice that is cut to size.
pub(super) const CUT_LIMIT: f64 = 0.02;
/// A node that is already this far from its share is not asked to go further.
pub(super) const HELP_LIMIT: f64 = 0.01;

pub(super) struct Shares {
    fair: Vec<f64>,
    held: Vec<f64>,
    by_error: BTreeSet<(i64, Member)>,
}

impl Shares {
    pub fn new(group: &Group, copies: usize, held: impl Iterator<Item = (Member, f64)>) -> Self {
        let fair = fair_shares(group, copies);
        let mut shares = Self { fair, held: vec![0.0; group.len()], by_error: BTreeSet::new() };
        for (member, width) in held {
            shares.held[member] += width;
        }
        shares.by_error = (0..group.len()).map(|member| shares.rank(member)).collect();
        shares
    }

    pub fn fair(&self, member: Member) -> f64 {
        self.fair[member]
    }

    /// How much too much it holds, as a part of its fair share: -1 if it holds nothing.
    pub fn error(&self, member: Member) -> f64 {
        self.held[member] / self.fair[member] - 1.0
    }

    pub fn worst_error(&self) -> f64 {
        (0..self.fair.len()).map(|member| self.error(member).abs()).fold(0.0, f64::max)
    }

    /// How much it can take before its error is `limit`.
    pub fn room(&self, member: Member, limit: f64) -> f64 {
        (limit - self.error(member)) * self.fair[member]
    }

    pub fn add(&mut self, member: Member, width: f64) {
        self.by_error.remove(&self.rank(member));
        self.held[member] += width;
        self.by_error.insert(self.rank(member));
    }

    pub fn emptiest_first(&self) -> impl DoubleEndedIterator<Item = Member> {
        self.by_error.iter().map(|(_, member)| *member)
    }

    pub fn sort_emptiest_first(&self, members: &mut [Member]) {
        members.sort_by_key(|member| self.rank(*member));
    }

    fn rank(&self, member: Member) -> (i64, Member) {
        ((self.error(member) * 1e9) as i64, member)
    }
}
