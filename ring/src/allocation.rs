//! Chooses the tokens of one datacentre's nodes.
//!
//! Widths are fractions of the ring. Only basic arithmetic touches them, which gives the same
//! result on every machine.

use std::collections::BTreeMap;

use quoit_model::{NodeId, Token};
use xxhash_rust::xxh3::xxh3_64;

/// Enough that half a token's range is under 5% of the lightest node's share.
const TOKENS_FOR_EACH_WEIGHT: f64 = 64.0;

const RING_SIZE: f64 = (1u128 << 64) as f64;

/// The tokens after `start`, as far as one of `owner`'s.
pub(crate) struct Range {
    start: Token,
    pub width: f64,
    pub owner: NodeId,
}

pub(crate) fn ranges(owners: &[(Token, NodeId)]) -> Vec<Range> {
    let before = owners.last().into_iter().chain(owners);
    let range = |(&(start, _), &(end, owner))| Range { start, width: width(start, end), owner };
    before.zip(owners).map(range).collect()
}

/// Lays out a new datacentre. Nodes take turns, which also balances the later replicas.
pub(crate) fn interleave(datacenter: &str, nodes: &[(NodeId, f64)]) -> Vec<(Token, NodeId)> {
    let total_weight: f64 = nodes.iter().map(|(_, weight)| weight).sum();
    let mut turns = Vec::new();
    for &(id, weight) in nodes {
        let count = token_count(weight);
        let width = weight / total_weight / count as f64;
        turns.extend((0..count).map(|turn| ((turn as f64 + 0.5) / count as f64, id, width)));
    }
    turns.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut token = Token::from_offset(xxh3_64(datacenter.as_bytes()));
    let next = |(_, id, width)| {
        token = advance(token, width);
        (token, id)
    };
    turns.into_iter().map(next).collect()
}

/// Finds a newcomer's tokens. Each takes a slice of a range from the node that is then fullest, and
/// they lie as evenly around the ring as those ranges allow.
pub(crate) fn carve(
    mut ranges: Vec<Range>,
    weight_of: impl Fn(NodeId) -> f64,
    (id, weight): (NodeId, f64),
) -> Vec<(Token, NodeId)> {
    let mut shares = BTreeMap::<NodeId, f64>::new();
    for range in &ranges {
        *shares.entry(range.owner).or_default() += range.width;
    }
    let mut wanted = weight / (weight + shares.keys().map(|id| weight_of(*id)).sum::<f64>());
    let count = token_count(weight);
    let mut aim = Token::from_offset(xxh3_64(id.0.as_bytes()));

    let mut tokens = Vec::with_capacity(count);
    for left in (1..=count).rev() {
        let slice = wanted / left as f64;
        let fullness = |id: &NodeId, share: f64| (share - slice / 2.0) / weight_of(*id);
        let (donor, share) = (shares.iter_mut())
            .max_by(|a, b| fullness(a.0, *a.1).total_cmp(&fullness(b.0, *b.1)))
            .expect("the datacentre has a node");
        // The donor keeps a sliver of the range, and so its token.
        let yield_of = |range: &Range| slice.min(range.width * 0.999);
        let distance = |range: &Range| range.start.0.wrapping_sub(aim.0).unsigned_abs();
        let range = (ranges.iter_mut().filter(|range| range.owner == *donor))
            .max_by(|a, b| yield_of(a).total_cmp(&yield_of(b)).then(distance(b).cmp(&distance(a))))
            .expect("every node has a range");

        let taken = yield_of(range);
        range.start = advance(range.start, taken);
        range.width -= taken;
        *share -= taken;
        wanted -= taken;
        tokens.push((range.start, id));
        aim = advance(aim, 1.0 / count as f64);
    }
    tokens
}

fn token_count(weight: f64) -> usize {
    (weight * TOKENS_FOR_EACH_WEIGHT).round() as usize
}

fn width(start: Token, end: Token) -> f64 {
    end.0.wrapping_sub(start.0) as u64 as f64 / RING_SIZE
}

fn advance(token: Token, width: f64) -> Token {
    Token(token.0.wrapping_add_unsigned((width * RING_SIZE) as u64))
}
