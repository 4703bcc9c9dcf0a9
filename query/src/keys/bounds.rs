//! The keys that `<` and `>` allow.
//!
//! `(a, b) > (1, 2)` means `a > 1`, or `a = 1 AND b > 2`. Each of those is one range of keys. Where
//! `a` and `b` are kept in the same order the two ranges touch, and are read as one.

use quoit_cql_lite::plan::{Bound, Bounds};
use quoit_model::key::KeyRange;
use quoit_model::schema::{Column, Order};
use quoit_model::value::push_sortable;
use smallvec::{SmallVec, smallvec};

use super::{MAX_BYTES_OF_KEYS, no_key, too_many_keys};
use crate::Error;
use crate::binding::Bindings;

/// Ascending, apart and not empty.
pub(crate) type Ranges = SmallVec<[KeyRange; 1]>;

pub(crate) fn includes(ranges: &[KeyRange], key: &[u8]) -> bool {
    let next = ranges.partition_point(|range| *range.end <= *key);
    ranges.get(next).is_some_and(|range| *range.start <= *key)
}

/// The sortable forms of the values within bounds on the first of `columns`, and all that starts
/// with them.
pub(crate) fn between(
    bounds: &Bounds,
    columns: &[Column],
    order_of: fn(&Column) -> Order,
    bindings: &Bindings,
) -> Result<Ranges, Error> {
    let side = |bound, onward| beyond(bound, onward, columns, order_of, bindings);
    Ok(match (&bounds.lower, &bounds.upper) {
        (None, None) => smallvec![KeyRange::under(no_key())],
        (Some(lower), None) => side(lower, Order::Ascending)?,
        (None, Some(upper)) => side(upper, Order::Descending)?,
        (Some(lower), Some(upper)) => {
            shared(&side(lower, Order::Ascending)?, &side(upper, Order::Descending)?)
        }
    })
}

/// What one bound allows. That comes after its value in a column whose order is `onward`.
fn beyond(
    bound: &Bound,
    onward: Order,
    columns: &[Column],
    order_of: fn(&Column) -> Order,
    bindings: &Bindings,
) -> Result<Ranges, Error> {
    let (mut ranges, mut equal, mut bytes) = (Ranges::new(), no_key(), 0);
    for (index, (term, column)) in bound.values.iter().zip(columns).enumerate() {
        let (siblings, order) = (KeyRange::under(equal.clone()), order_of(column));
        push_sortable(&mut equal, &column.kind, order, &bindings.required(term, &column.name)?);
        bytes += equal.len();
        if bytes > MAX_BYTES_OF_KEYS {
            return Err(too_many_keys());
        }
        let takes_equal = bound.inclusive && index + 1 == bound.values.len();
        let edge = if takes_equal == (order == onward) { equal.clone() } else { equal.after() };
        ranges.push(match order == onward {
            true => KeyRange { start: edge, end: siblings.end },
            false => KeyRange { start: siblings.start, end: edge },
        });
    }
    ranges.sort_unstable_by(|a, b| a.start.cmp(&b.start));
    ranges.dedup_by(|next, earlier| {
        let touches = earlier.end == next.start;
        if touches {
            earlier.end = next.end.clone();
        }
        touches
    });
    Ok(ranges)
}

fn shared<'a>(mut these: &'a [KeyRange], mut those: &'a [KeyRange]) -> Ranges {
    let mut both = Ranges::new();
    while let ([this, ..], [that, ..]) = (these, those) {
        let (start, end) = ((&this.start).max(&that.start), (&this.end).min(&that.end));
        if start < end {
            both.push(KeyRange { start: start.clone(), end: end.clone() });
        }
        let first_to_end = if this.end <= that.end { &mut these } else { &mut those };
        first_to_end.split_off_first();
    }
    both
}
