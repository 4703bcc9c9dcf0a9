//! Counters. Each actor keeps its own total in a shard, which is an ordinary element: its path is
//! the actor, and its timestamp rises with each change. So the latest total wins, however often it
//! arrives, and deletes need nothing of their own.

use super::{Actor, Element};

const PRESENT: u8 = 0x40;

/// The value of the counter that has these live elements. With none, it is null.
pub fn counter_total<'a>(shards: impl IntoIterator<Item = Element<'a>>) -> Option<i64> {
    shards.into_iter().map(|shard| total_of(&shard)).reduce(i64::wrapping_add)
}

pub(super) fn total_of(shard: &Element) -> i64 {
    shard.value.try_into().map_or(0, i64::from_be_bytes)
}

pub(super) fn shard_path(actor: Actor) -> [u8; 9] {
    let mut path = [PRESENT; 9];
    path[1..].copy_from_slice(&actor.0.to_be_bytes());
    path
}
