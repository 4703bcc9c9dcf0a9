//! Joins slices up again, so that a cluster that has shrunk does not keep all its tokens.

use std::collections::BTreeSet;

use super::slice::Slice;

/// Slices are joined only while there are more than this many.
const SLICES_FOR_EACH_NODE: usize = 24;
const ALWAYS_BEARABLE: usize = 128;
/// What joining them may move, as a part of what the leaving nodes held.
const BUDGET: f64 = 0.1;

/// Lets slices, which are in order, swallow the neighbours that are cheapest to move.
pub(super) fn coarsen(
    slices: &mut Vec<Slice>,
    nodes: usize,
    in_use: &BTreeSet<usize>,
    widest: f64,
) {
    let limit = ALWAYS_BEARABLE.max(SLICES_FOR_EACH_NODE * nodes);
    let vacated = |slice: &Slice| {
        slice.width * slice.old.iter().filter(|it| it.is_none()).count() as f64
            / slice.old.len().max(1) as f64
    };
    let mut budget = BUDGET * slices.iter().map(vacated).sum::<f64>();

    while slices.len() > limit {
        let pairs = (1..slices.len()).flat_map(|at| [(at - 1, at), (at, at - 1)]);
        let mut offers: Vec<_> = pairs
            .filter(|&(eater, eaten)| slices[eater].width + slices[eaten].width <= widest)
            .map(|(eater, eaten)| (cost(&slices[eater], &slices[eaten], in_use), eater, eaten))
            .filter(|(cost, ..)| *cost <= budget)
            .collect();
        if offers.is_empty() {
            return;
        }
        offers.sort_by(|a, b| a.0.total_cmp(&b.0));

        let mut touched = vec![false; slices.len()];
        let mut excess = slices.len() - limit;
        for (cost, eater, eaten) in offers {
            if excess > 0 && cost <= budget && !touched[eater] && !touched[eaten] {
                (touched[eater], touched[eaten]) = (true, true);
                slices[eater].end = slices[eater.max(eaten)].end;
                slices[eater].width += std::mem::take(&mut slices[eaten].width);
                budget -= cost;
                excess -= 1;
            }
        }
        slices.retain(|slice| slice.width > 0.0);
    }
}

/// The part of a keyspace's data that would move although its node stays.
fn cost(eater: &Slice, eaten: &Slice, in_use: &BTreeSet<usize>) -> f64 {
    let displaced = |&copies: &usize| {
        let loses = |member: &_| !eater.was_held_by(*member, copies);
        eaten.old_holders(copies).filter(loses).count() as f64 / copies as f64
    };
    eaten.width * in_use.iter().map(displaced).fold(0.0, f64::max)
}
