//! The ring as slices, and back.

use quoit_model::{NodeId, Token};
use smallvec::SmallVec;
use xxhash_rust::xxh3::xxh3_64;

use crate::group::{Group, Member};
use crate::walk::Walk;
use crate::{RING_SIZE, Ring, width};

pub(super) type List = SmallVec<[Member; 5]>;

/// No slice is cut narrower than this. Far narrower ranges lie between the tokens of one list.
const NARROWEST: f64 = 1e-11;

#[derive(Clone)]
pub(super) struct Slice {
    pub end: Token,
    /// A fraction of the ring.
    pub width: f64,
    /// Its list in the old ring, with gaps for the nodes that have gone.
    pub old: SmallVec<[Option<Member>; 5]>,
    /// Its new list, as far as the highest level that is settled.
    pub list: List,
    /// Its replicas at the level that is being settled.
    pub holders: List,
}

impl Slice {
    fn new(end: Token, width: f64, old: impl IntoIterator<Item = Option<Member>>) -> Self {
        Self { end, width, old: old.into_iter().collect(), list: List::new(), holders: List::new() }
    }

    /// Each group starts somewhere else, so that their tokens do not meet.
    pub fn whole_ring(group: &Group) -> Self {
        let end = Token::from_offset(xxh3_64(group.ids[0].0.as_bytes()));
        Self::new(end, 1.0, [])
    }

    /// Those that held it for so many `copies`, and are still here.
    pub fn old_holders(&self, copies: usize) -> impl Iterator<Item = Member> {
        self.old.iter().take(copies).flatten().copied()
    }

    pub fn was_held_by(&self, member: Member, copies: usize) -> bool {
        self.old_holders(copies).any(|holder| holder == member)
    }

    /// Keeps the last `width` of the slice and returns the rest, unless either would be too narrow.
    pub fn cut_to(&mut self, width: f64) -> Option<Self> {
        if width.min(self.width - width) < NARROWEST {
            return None;
        }
        let end = Token(self.end.0.wrapping_sub_unsigned((width * RING_SIZE) as u64));
        let rest = Self { end, width: self.width - width, ..self.clone() };
        self.width = width;
        Some(rest)
    }

    pub fn tokens(&self, group: &Group) -> impl Iterator<Item = (Token, NodeId)> {
        let tokens = (0..).map(|place| Token(self.end.0.wrapping_add(place)));
        tokens.zip(self.list.iter().map(|member| group.ids[*member]))
    }
}

/// The slices of any ring, in order, with lists that give the replicas that drivers find there.
pub(super) fn read(ring: &Ring, old_group: &Group, group: &Group, depth: usize) -> Vec<Slice> {
    let walk = Walk::new(ring, old_group, depth);
    let starts = walk.tokens.last().into_iter().chain(&walk.tokens);
    let mut slices = Vec::new();
    for (range, (&start, &end)) in starts.zip(&walk.tokens).enumerate() {
        let width = width(start, end);
        if width > NARROWEST / 2.0 {
            // With fewer copies, those that repeat a rack are the first to go.
            let (mut list, mut repeats) = (List::new(), List::new());
            for &member in walk.replicas_of(range) {
                if old_group.shares_rack(&list, member) { &mut repeats } else { &mut list }
                    .push(member);
            }
            let old = list.iter().chain(&repeats).map(|it| group.member(old_group.ids[*it]));
            slices.push(Slice::new(end, width, old));
        }
    }
    slices
}

/// Cuts slices until none is wider than `widest`. The cuts are uneven, as a choice of widths lets
/// most later moves fit without another cut.
pub(super) fn refine(slices: &mut Vec<Slice>, widest: f64) {
    let mut at = 0;
    while let Some(slice) = slices.get_mut(at) {
        let chance = xxh3_64(&[slice.end.0.to_le_bytes(), slice.width.to_le_bytes()].concat());
        let part = 0.35 + 0.3 * chance as f64 / RING_SIZE;
        if slice.width > widest
            && let Some(rest) = slice.cut_to(slice.width * part)
        {
            slices.push(rest);
        } else {
            at += 1;
        }
    }
}
