//! Settles which nodes hold each slice for one number of copies.
//!
//! A slice keeps the holders that it had, as far as it may. Its vacancies go to the emptiest nodes.
//! Then nodes that are still too far from their shares exchange slices with others.

use std::collections::BTreeSet;

use super::exchange::Aims;
use super::shares::{CUT_LIMIT, HELP_LIMIT, Shares, WHOLE_LIMIT};
use super::slice::{List, Slice};
use crate::group::{Group, Member};

/// How many of the emptiest nodes are offered a vacancy whole before it is cut.
const CANDIDATES: usize = 4;

pub(super) struct Level<'a> {
    pub slices: &'a mut Vec<Slice>,
    group: &'a Group,
    copies: usize,
    /// The levels whose data moves if this one changes.
    pub paid: Vec<usize>,
    /// The nearest settled level below this one. Its nodes are the first holders, and stay.
    inner: usize,
    /// The nearest above, if any. Only its nodes may be holders.
    outer: Option<usize>,
    pub aims: Aims,
    pub shares: Shares,
    /// For each member, the slices that it holds and could give up.
    pub movable: Vec<Vec<usize>>,
}

impl<'a> Level<'a> {
    pub fn new(
        slices: &'a mut Vec<Slice>,
        group: &'a Group,
        copies: usize,
        settled: &BTreeSet<usize>,
        in_use: &BTreeSet<usize>,
        aims: Aims,
    ) -> Self {
        let inner = settled.range(..copies).next_back().copied().unwrap_or(0);
        let outer = settled.range(copies..).next().copied();
        for slice in slices.iter_mut() {
            let mut holders = List::from_slice(&slice.list[..inner]);
            let stays = |member: &Member| {
                !slice.list[..inner].contains(member)
                    && outer.is_none_or(|outer| slice.list[..outer].contains(member))
            };
            holders.extend(slice.old_holders(copies).filter(stays));
            slice.holders = holders;
        }
        let held = slices.iter().flat_map(|it| it.holders.iter().map(|member| (*member, it.width)));
        let shares = Shares::new(group, copies, held);
        let movable = vec![vec![]; group.len()];
        let paid = in_use.range(copies..).copied().collect();
        Self { slices, group, copies, paid, inner, outer, aims, shares, movable }
    }

    pub fn settle(mut self) {
        (0..self.slices.len()).for_each(|at| self.evict_surplus(at));
        // Filling a slice may cut it, and the rest is then filled in its turn.
        let mut at = 0;
        while at < self.slices.len() {
            while self.slices[at].holders.len() < self.copies {
                self.fill_vacancy(at);
            }
            at += 1;
        }
        self.balance();
        for slice in self.slices {
            let others = slice.list.iter().filter(|member| !slice.holders.contains(member));
            slice.list = slice.holders.iter().chain(others).copied().collect();
        }
    }

    /// Where the inner level or a new rack leaves no place for all the old holders, the fullest go.
    fn evict_surplus(&mut self, at: usize) {
        let slice = &mut self.slices[at];
        let mut claimants: List = slice.holders.drain(self.inner..).collect();
        self.shares.sort_emptiest_first(&mut claimants);
        for member in claimants {
            if self.group.admits(self.copies, &slice.holders, member) {
                slice.holders.push(member);
                self.movable[member].push(at);
            } else {
                self.shares.add(member, -slice.width);
            }
        }
    }

    fn fill_vacancy(&mut self, at: usize) {
        let (slice, shares) = (&self.slices[at], &self.shares);
        let admitted = |member: &Member| self.group.admits(self.copies, &slice.holders, *member);
        let mut candidates: List = match self.outer {
            Some(outer) => slice.list[..outer].iter().copied().filter(admitted).collect(),
            None => shares.emptiest_first().filter(admitted).take(CANDIDATES).collect(),
        };
        shares.sort_emptiest_first(&mut candidates);
        let emptiest = *candidates.first().expect("a level is no larger than its group");
        if shares.error(emptiest) < -WHOLE_LIMIT {
            candidates.retain(|member| shares.error(*member) < -WHOLE_LIMIT);
        }
        let fits = |member: &Member| slice.width <= shares.room(*member, WHOLE_LIMIT);
        let whole = candidates.into_iter().find(fits);
        if whole.is_none() && self.outer.is_none() && shares.error(emptiest) < HELP_LIMIT {
            self.cut(at, shares.room(emptiest, CUT_LIMIT));
        }
        self.give(at, whole.unwrap_or(emptiest));
    }

    /// Whether `taker` may hold a slice in place of `giver`.
    pub fn may_replace(&self, slice: &Slice, giver: Member, taker: Member) -> bool {
        let others = || slice.holders.iter().copied().filter(|it| *it != giver).collect::<List>();
        self.outer.is_none_or(|outer| slice.list[..outer].contains(&taker))
            && self.group.admits(self.copies, &others(), taker)
    }

    /// Narrows a slice to `width`. The rest becomes another, with the same holders.
    pub fn cut(&mut self, at: usize, width: f64) {
        if let Some(rest) = self.slices[at].cut_to(width) {
            for member in &rest.holders[self.inner..] {
                self.movable[*member].push(self.slices.len());
            }
            self.slices.push(rest);
        }
    }

    pub fn give(&mut self, at: usize, member: Member) {
        self.slices[at].holders.push(member);
        self.movable[member].push(at);
        self.shares.add(member, self.slices[at].width);
    }

    /// Takes from a member one of its movable slices, by its place among them.
    pub fn take(&mut self, member: Member, place: usize) {
        let slice = &mut self.slices[self.movable[member].swap_remove(place)];
        slice.holders.retain(|holder| *holder != member);
        self.shares.add(member, -slice.width);
    }
}
