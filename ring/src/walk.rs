//! Picks replicas as drivers do: clockwise from a token, each node that the racks admit.

use quoit_model::Token;

use crate::Ring;
use crate::group::{Group, Member};

/// The replicas, in one group, of the range that ends at each of its tokens.
pub(crate) struct Walk {
    pub tokens: Vec<Token>,
    /// Fewer than were asked for, if there are too few nodes.
    pub copies: usize,
    replicas: Vec<Member>,
}

impl Walk {
    pub fn new(ring: &Ring, group: &Group, copies: usize) -> Self {
        let (tokens, owners): (Vec<_>, Vec<_>) = group.tokens(ring).into_iter().unzip();
        let wanted = copies.min(group.len());
        let pick = |set: &mut Vec<Member>, candidates: &[Member]| {
            for &member in candidates {
                if group.admits(wanted, set, member) {
                    set.push(member);
                }
            }
        };
        let (mut set, mut following) = (Vec::new(), Vec::new());
        pick(&mut following, &owners);
        let copies = following.len();

        // Whoever is passed over from one token is passed over from the token before it too. So
        // going backwards, each range takes a few steps, however far away a rack's next node is.
        let mut replicas = vec![0; tokens.len() * copies];
        for (range, &owner) in owners.iter().enumerate().rev() {
            set.clear();
            pick(&mut set, &[owner]);
            pick(&mut set, &following);
            replicas[range * copies..][..copies].copy_from_slice(&set);
            std::mem::swap(&mut set, &mut following);
        }
        Self { tokens, copies, replicas }
    }

    /// In ring order. The range after the last is the first.
    pub fn replicas_of(&self, range: usize) -> &[Member] {
        let range = if range == self.tokens.len() { 0 } else { range };
        &self.replicas[range * self.copies..][..self.copies]
    }
}
