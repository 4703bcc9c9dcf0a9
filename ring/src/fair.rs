//! The best share that weights, racks and the number of copies permit.

use crate::group::Group;

/// The part of the data that each member should hold.
///
/// Shares rise with weight, all at one rate, until they add up to `copies`. But a node holds at most
/// one copy. So does a rack if there are racks enough, and otherwise it holds at least one.
pub(crate) fn fair_shares(group: &Group, copies: usize) -> Vec<f64> {
    let copies = copies.min(group.len());
    let rack_weights = by_rack(group, |weight| weight);
    let shares_at = |rate: f64| -> Vec<f64> {
        let unbound = |weight: f64| (rate * weight).min(1.0);
        let racks = by_rack(group, unbound);
        let share = |(&weight, &rack): (&f64, &usize)| {
            let holds_one_copy =
                if copies <= group.rack_count { racks[rack] > 1.0 } else { racks[rack] < 1.0 };
            if holds_one_copy { weight / rack_weights[rack] } else { unbound(weight) }
        };
        group.weights.iter().zip(&group.racks).map(share).collect()
    };

    let (mut low, mut high) = (0.0, 1.0 / group.weights.iter().copied().fold(1.0, f64::min));
    for _ in 0..60 {
        let rate = (low + high) / 2.0;
        if shares_at(rate).iter().sum::<f64>() < copies as f64 {
            low = rate;
        } else {
            high = rate;
        }
    }
    shares_at(high)
}

fn by_rack(group: &Group, of_weight: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; group.rack_count];
    for (weight, rack) in group.weights.iter().zip(&group.racks) {
        sums[*rack] += of_weight(*weight);
    }
    sums
}
