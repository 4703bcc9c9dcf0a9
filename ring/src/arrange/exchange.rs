//! Brings nodes to their shares, by handing over one copy of one slice at a time.
//!
//! A node that is out of tolerance deals with those that are furthest out the other way. If racks or
//! other levels bar that, it splits the difference with any node that is better off, which then
//! passes the error on in the next round.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64;

use super::level::Level;
use super::shares::{CUT_LIMIT, HELP_LIMIT, TOLERANCE, WHOLE_LIMIT};
use crate::group::Member;

/// Two nodes whose errors differ by less have nothing to gain from each other.
const LEAST_GAP: f64 = 0.01;

/// These bound the search. More rounds help only where the levels contradict one another.
const ROUNDS: usize = 24;
const PARTNERS: usize = 8;
/// With more, looking for free exchanges alone takes long, and there is choice enough without it.
const FEW_NODES: usize = 64;
const SLICES_OF_A_PARTNER: usize = 24;

/// The errors at which one attempt starts and stops.
#[derive(Clone, Copy)]
pub(super) struct Aims {
    /// A greater error is put right.
    tolerated: f64,
    /// A node that was far from its share, such as a newcomer, is brought this close to it.
    close: f64,
    /// One that had only drifted is brought this close. So is any, if more would need a cut.
    close_enough: f64,
    /// Varies the choice of slices.
    seed: usize,
}

impl Aims {
    /// These leave a margin, which a later change can spend.
    pub const USUAL: Self = Self { tolerated: 0.044, close: 0.01, close_enough: 0.033, seed: 0 };

    pub fn thrifty(retry: usize) -> Self {
        let close = if retry.is_multiple_of(2) { Self::USUAL.close } else { 0.04 };
        Self { tolerated: TOLERANCE, close, close_enough: 0.045, seed: retry + 1 }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Want {
    More,
    Less,
}

/// How much a pair of nodes can exchange.
struct Amount {
    /// The widest slice that will do as it is.
    whole: f64,
    /// What a wider one is cut to.
    cut: f64,
}

struct Exchange {
    giver: Member,
    taker: Member,
    /// Among the giver's movable slices.
    place: usize,
    cut_to: Option<f64>,
    /// How many more copies of the slice must then be streamed, or fewer.
    cost: isize,
}

impl Level<'_> {
    pub fn balance(&mut self) {
        // A copy that must be streamed anyway can go to another node for nothing, so that is first.
        let free_first = (self.movable.len() <= FEW_NODES).then_some(0);
        for max_cost in free_first.into_iter().chain([isize::MAX]) {
            for _ in 0..ROUNDS {
                if [Want::More, Want::Less].map(|want| self.serve_all(want, max_cost)) == [0, 0] {
                    break;
                }
            }
        }
    }

    /// Lets the nodes that are out of tolerance one way take turns. Returns how many exchanges that
    /// made.
    fn serve_all(&mut self, want: Want, max_cost: isize) -> usize {
        let Aims { tolerated, close, close_enough, .. } = self.aims;
        let mut turns = VecDeque::new();
        for member in self.shares.emptiest_first() {
            let need = self.need(member, want);
            if need > tolerated {
                turns
                    .push_back((member, if need > 2.0 * tolerated { close } else { close_enough }));
            }
        }
        let mut exchanges = 0;
        while let Some((member, aim)) = turns.pop_front() {
            let need = self.need(member, want);
            if need > aim
                && let Some(exchange) = self.best_exchange(member, want, max_cost)
                && (exchange.cut_to.is_none() || need > close_enough)
            {
                self.make(exchange);
                exchanges += 1;
                turns.push_back((member, aim));
            }
        }
        exchanges
    }

    /// A member's error, counted as positive if it has this want.
    fn need(&self, member: Member, want: Want) -> f64 {
        match want {
            Want::More => -self.shares.error(member),
            Want::Less => self.shares.error(member),
        }
    }

    fn best_exchange(&self, member: Member, want: Want, max_cost: isize) -> Option<Exchange> {
        let mut order = self.shares.emptiest_first();
        let partners = std::iter::from_fn(|| match want {
            Want::More => order.next_back(),
            Want::Less => order.next(),
        });
        let need = self.need(member, want);
        let mut offers = Vec::new();
        for partner in partners {
            let partner_need = self.need(partner, want);
            let is_last_resort = partner_need > HELP_LIMIT;
            if need - partner_need < LEAST_GAP
                || offers.len() == PARTNERS
                || is_last_resort && (need <= self.aims.tolerated || !offers.is_empty())
            {
                break;
            }
            let (giver, taker) =
                if want == Want::More { (partner, member) } else { (member, partner) };
            if let Some(offer) = self.offer(giver, taker, self.amount(member, partner, want))
                && offer.cost <= max_cost
            {
                let is_content = partner_need > -self.aims.tolerated;
                let rank = (offer.cost, is_content, offer.cut_to.is_some());
                offers.push((rank, offer));
                if rank <= (0, false, false) {
                    break;
                }
            }
        }
        offers.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, offer)| offer)
    }

    fn amount(&self, member: Member, partner: Member, want: Want) -> Amount {
        let up_to = |who, limit: f64| (limit - self.need(who, want)) * self.shares.fair(who);
        let gap = self.need(member, want) - self.need(partner, want);
        let even = gap / (1.0 / self.shares.fair(member) + 1.0 / self.shares.fair(partner));
        // Every exchange narrows the gap, so none is undone and the search ends.
        let most = 1.8 * even;
        if self.need(partner, want) > HELP_LIMIT {
            return Amount { whole: most, cut: even };
        }
        Amount {
            whole: up_to(partner, WHOLE_LIMIT).min(-up_to(member, -CUT_LIMIT)).min(most),
            cut: up_to(partner, CUT_LIMIT).min(-up_to(member, 0.0)),
        }
    }

    /// The cheapest of some slices that could pass between two nodes, and a whole one if possible.
    fn offer(&self, giver: Member, taker: Member, amount: Amount) -> Option<Exchange> {
        let movable = &self.movable[giver];
        // Starting at a different slice each time keeps the nodes well mixed.
        let seed =
            [giver, taker, movable.len(), self.aims.seed].map(|it| (it as u64).to_le_bytes());
        let start = xxh3_64(seed.as_flattened()).checked_rem(movable.len() as u64)? as usize;
        let offer_at = |place: usize| {
            let slice = &self.slices[movable[place]];
            self.may_replace(slice, giver, taker).then(|| {
                let had = |member| {
                    self.paid.iter().filter(|it| slice.was_held_by(member, **it)).count() as isize
                };
                let cut_to = (slice.width > amount.whole).then_some(amount.cut);
                Exchange { giver, taker, place, cut_to, cost: had(giver) - had(taker) }
            })
        };
        let offers = (start..movable.len()).chain(0..start).filter_map(offer_at);
        offers.take(SLICES_OF_A_PARTNER).min_by_key(|offer| (offer.cost, offer.cut_to.is_some()))
    }

    fn make(&mut self, Exchange { giver, taker, place, cut_to, .. }: Exchange) {
        let at = self.movable[giver][place];
        if let Some(width) = cut_to {
            self.cut(at, width);
        }
        self.take(giver, place);
        self.give(at, taker);
    }
}
