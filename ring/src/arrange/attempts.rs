//! Settles the levels, and tries in other ways if that misses the balance or moves too much.

use std::collections::BTreeSet;

use super::exchange::Aims;
use super::level::Level;
use super::shares::{Shares, TOLERANCE};
use super::slice::Slice;
use crate::fair::fair_shares;
use crate::group::Group;

/// An attempt is good enough if it moves this many times the least possible.
const GOOD_ENOUGH: f64 = 1.05;
/// Small rings get the most attempts. They need them, as they offer the fewest choices.
const MAX_RETRIES: usize = 16;
const MAX_SLICES_RETRIED: usize = 24_000;

/// Those that hold no data are settled last, around the others.
pub(super) fn settle_levels(
    slices: &[Slice],
    old_group: &Group,
    group: &Group,
    in_use: &BTreeSet<usize>,
    depth: usize,
) -> Vec<Slice> {
    let least = Vec::from_iter(in_use.iter().map(|it| (*it, least_to_move(old_group, group, *it))));
    let attempt = |order: &[usize], aims| {
        let (mut slices, mut settled) = (slices.to_vec(), BTreeSet::new());
        for &copies in order {
            Level::new(&mut slices, group, copies, &settled, in_use, aims).settle();
            settled.insert(copies);
        }
        let (mut imbalance, mut waste) = (0.0_f64, 0.0_f64);
        for &(copies, least) in &least {
            imbalance = imbalance.max(worst_error(&slices, group, copies) - TOLERANCE);
            waste = waste.max(moved(&slices, copies) - GOOD_ENOUGH * least);
        }
        Attempt { slices, settled, imbalance, waste }
    };

    let orders = orders(group, in_use);
    let affordable = MAX_SLICES_RETRIED / (slices.len() * orders[0].len());
    let mut best = attempt(&orders[0], Aims::USUAL);
    for retry in 0..MAX_RETRIES {
        let must = best.imbalance > 0.0 && retry < orders.len();
        if !must && (best.flaws() == (0.0, 0.0) || retry >= affordable) {
            break;
        }
        let other = attempt(&orders[retry % orders.len()], Aims::thrifty(retry));
        if other.flaws() < best.flaws() {
            best = other;
        }
    }

    let Attempt { mut slices, mut settled, .. } = best;
    let lowest = settled.first().copied().unwrap_or(1);
    for copies in (1..lowest).rev().chain(lowest..=depth) {
        if !settled.contains(&copies) {
            Level::new(&mut slices, group, copies, &settled, &[copies].into(), Aims::USUAL)
                .settle();
            settled.insert(copies);
        }
    }
    slices
}

struct Attempt {
    slices: Vec<Slice>,
    settled: BTreeSet<usize>,
    imbalance: f64,
    waste: f64,
}

impl Attempt {
    fn flaws(&self) -> (f64, f64) {
        (self.imbalance, self.waste)
    }
}

/// The orders in which to settle the levels in use, the most promising first.
///
/// From the lowest up moves least, but can leave a higher level no way to balance. With more copies
/// than racks, settling one copy for each rack first spreads the repeats evenly over a rack's nodes,
/// and it is those that a later change will take from them.
fn orders(group: &Group, in_use: &BTreeSet<usize>) -> [Vec<usize>; 3] {
    let one_for_each_rack = Some(group.rack_count)
        .filter(|racks| *racks > 1 && in_use.last().is_some_and(|highest| racks < highest));
    let upwards = BTreeSet::from_iter(in_use.iter().copied().chain(one_for_each_rack));
    let downwards = in_use.iter().rev().copied().filter(|it| Some(*it) != one_for_each_rack);
    [
        upwards.into_iter().collect(),
        in_use.iter().copied().collect(),
        one_for_each_rack.into_iter().chain(downwards).collect(),
    ]
}

/// The sum of the rises in nodes' fair shares.
fn least_to_move(old_group: &Group, group: &Group, copies: usize) -> f64 {
    let before = fair_shares(old_group, copies);
    let rise = |(id, fair): (&_, f64)| fair - old_group.member(*id).map_or(0.0, |it| before[it]);
    group.ids.iter().zip(fair_shares(group, copies)).map(rise).filter(|rise| *rise > 0.0).sum()
}

fn moved(slices: &[Slice], copies: usize) -> f64 {
    let sent = |slice: &Slice| {
        let gainers = slice.list[..copies].iter().filter(|it| !slice.was_held_by(**it, copies));
        slice.width * gainers.count() as f64
    };
    slices.iter().map(sent).sum()
}

fn worst_error(slices: &[Slice], group: &Group, copies: usize) -> f64 {
    let held =
        slices.iter().flat_map(|it| it.list[..copies].iter().map(|member| (*member, it.width)));
    Shares::new(group, copies, held).worst_error()
}
