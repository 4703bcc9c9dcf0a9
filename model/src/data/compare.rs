//! Comparing two replicas' copies of a range without sending either.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Answer, Cell, Entry, Item, Life, Reclaim, Register, Row, Run, RunBuilder, Stamp};
use crate::schema::ColumnId;

/// A hash of one row, one stretch of a deletion, or one whole run.
pub type Fingerprint = [u8; 8];

impl Run {
    /// The run less the tombstones that any replica may have purged, as they are behind `horizon`.
    pub fn as_if_purged(&self, horizon: u32) -> Self {
        if horizon == 0 || self.is_immortal() {
            return self.clone();
        }
        let reclaim = Reclaim { expired_by: 0, horizon, oldest_elsewhere: i64::MAX };
        let (mut kept, mut buffer) = (RunBuilder::with_capacity(self.bytes().len()), Vec::new());
        for entry in self.entries() {
            reclaim.apply(entry, &mut buffer).into_iter().for_each(|entry| kept.push(entry));
        }
        kept.finish()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        xxh3_64(self.bytes()).to_le_bytes()
    }

    /// One for each row, and one for each stretch that a single deletion covers.
    pub fn fingerprints(&self) -> Vec<Fingerprint> {
        self.parts().into_iter().filter_map(|(_, fingerprint)| fingerprint).collect()
    }

    /// The rows and deletions that are not among the `known`.
    pub fn without(&self, known: &[Fingerprint]) -> Self {
        let (known, mut rest) = (BTreeSet::from_iter(known), RunBuilder::default());
        for (entry, fingerprint) in self.parts() {
            if fingerprint.is_some_and(|it| !known.contains(&it)) {
                rest.push(entry);
            } else if entry.row().is_none() {
                rest.cover_from(entry.key, None);
            }
        }
        rest.finish()
    }

    /// Each entry, with the fingerprint of the row or the deletion that it starts.
    fn parts(&self) -> Vec<(Entry<'_>, Option<Fingerprint>)> {
        let mut parts: Vec<_> = self.entries().map(|entry| (entry, None)).collect();
        let mut next_boundary = &[][..];
        for (entry, fingerprint) in parts.iter_mut().rev() {
            let seed = xxh3_64(entry.key);
            let hash = match entry.item {
                Item::Row(row) => Some(xxh3_64_with_seed(row.0, seed)),
                Item::Boundary { above, .. } => {
                    let end = std::mem::replace(&mut next_boundary, entry.key);
                    above.map(|it| {
                        let times = [it.timestamp, it.accepted_at.into()].map(i64::to_le_bytes);
                        xxh3_64_with_seed(times.as_flattened(), xxh3_64_with_seed(end, seed))
                    })
                }
            };
            *fingerprint = hash.map(u64::to_le_bytes);
        }
        parts
    }

    /// The run less its values whose timestamp is no later than `timestamp`.
    pub fn without_values_until(&self, timestamp: i64) -> Self {
        let (mut kept, mut buffer) = (RunBuilder::default(), Vec::new());
        for entry in self.entries() {
            let Some(row) = entry.row() else {
                kept.push(entry);
                continue;
            };
            let row =
                Row::encode(&mut buffer, row.cells().filter(|it| !is_value_until(it, timestamp)));
            if !row.is_empty() {
                kept.push(Entry { key: entry.key, item: Item::Row(row) });
            }
        }
        kept.finish()
    }

    /// Tombstones for exactly those values, no later than `timestamp`, of which `others` have no
    /// version.
    pub fn retraction(&self, others: &Run, timestamp: i64, accepted_at: u32) -> Self {
        let mut others = others.entries().peekable();
        let (mut tombstones, mut buffer) = (RunBuilder::default(), Vec::new());
        for (entry, row) in self.entries().filter_map(|entry| Some((entry, entry.row()?))) {
            while others.next_if(|other| other.order(&entry).is_lt()).is_some() {}
            let theirs = others.peek().filter(|other| other.key == entry.key).and_then(Entry::row);
            let mut theirs = theirs.into_iter().flat_map(Row::cells).peekable();
            let retract = |cell: Cell| {
                while theirs.next_if(|other| other.column < cell.column).is_some() {}
                let other = theirs.next_if(|other| other.column == cell.column);
                Some((cell.column, retracted(cell, other, timestamp, accepted_at)?))
            };
            let strays: Vec<_> = row.cells().filter_map(retract).collect();
            let cells = strays.iter().map(|(column, (stamp, value))| Cell {
                column: *column,
                stamp: *stamp,
                value,
            });
            let row = Row::encode(&mut buffer, cells);
            if !row.is_empty() {
                tombstones.push(Entry { key: entry.key, item: Item::Row(row) });
            }
        }
        tombstones.finish()
    }

    /// When the cluster accepted the earliest of its deletes.
    pub fn first_accepted_delete(&self) -> Option<u32> {
        let accepted = |cell: Cell| match cell.stamp.life {
            Life::Deleted { accepted_at } => Some(accepted_at),
            _ => None,
        };
        let earliest = |entry: Entry| match entry.item {
            Item::Boundary { above, .. } => above.map(|deletion| deletion.accepted_at),
            Item::Row(row) if row.is_immortal() => None,
            Item::Row(row) => row.cells().filter_map(accepted).min(),
        };
        self.entries().filter_map(earliest).min()
    }
}

fn is_value_until(cell: &Cell, timestamp: i64) -> bool {
    match Register::of(*cell) {
        Some(register) => register.siblings.iter().any(|it| it.timestamp <= timestamp),
        None => {
            cell.is_live(0)
                && cell.column != ColumnId::KEY_SPELLING
                && cell.stamp.timestamp <= timestamp
        }
    }
}

/// The stamp and value that take from `cell` what is no later than `timestamp` and unknown to `other`.
fn retracted(
    cell: Cell,
    other: Option<Cell>,
    timestamp: i64,
    accepted_at: u32,
) -> Option<(Stamp, Vec<u8>)> {
    let mut value = Vec::new();
    let Some(mut register) = Register::of(cell) else {
        let stamp = Stamp { life: Life::Deleted { accepted_at }, ..cell.stamp };
        return (other.is_none() && is_value_until(&cell, timestamp)).then_some((stamp, value));
    };
    let (known, count) =
        (other.and_then(Register::of).unwrap_or_default().seen, register.siblings.len());
    register.siblings.retain(|it| it.timestamp > timestamp || known.covers(it.dot));
    register.encode(&mut value);
    (register.siblings.len() < count)
        .then(|| (register.stamp(cell.stamp.timestamp, accepted_at), value))
}

impl Answer {
    /// A digest on which replicas agree however much each has purged, up to `horizon`.
    pub fn digest_at(&self, horizon: u32) -> u128 {
        if horizon == 0 || self.runs.iter().all(Run::is_immortal) {
            return self.digest();
        }
        let mut purged = self.clone();
        purged.runs.iter_mut().for_each(|run| *run = run.as_if_purged(horizon));
        purged.digest()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::StdRng;

    use super::*;
    use crate::Generation;
    use crate::data::merge_runs;
    use crate::key::KeyRange;
    use crate::testing::Write;

    fn merged<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Run {
        merge_runs(runs, &KeyRange::all())
    }

    /// Two replicas' copies, of which each has missed some writes.
    fn copies(seed: u64) -> (Run, Run) {
        let random = &mut StdRng::seed_from_u64(seed);
        let writes: Vec<_> =
            (0..24).map(|time| Write::random(random, time).mutation(Generation(1)).run).collect();
        (merged(&writes[2..]), merged(&writes[..22]))
    }

    #[test]
    fn what_fingerprints_leave_is_all_that_the_other_copy_lacks() {
        let (mut sent, mut held) = (0, 0);
        for seed in 0..500 {
            let (mine, theirs) = copies(seed);
            let lacking = theirs.without(&mine.fingerprints());
            assert_eq!(merged([&mine, &lacking]), merged([&mine, &theirs]), "seed {seed}");
            assert!(mine.without(&mine.fingerprints()).is_empty(), "seed {seed}");
            (sent, held) = (sent + lacking.bytes().len(), held + theirs.bytes().len());
        }
        assert!(sent < held / 2, "{sent} of {held} bytes were sent");
    }

    #[test]
    fn copies_that_purged_different_amounts_agree_at_the_later_horizon() {
        let mut purged_some = 0;
        for seed in 0..500 {
            let (run, _) = copies(seed);
            let Some(first) = run.first_accepted_delete() else { continue };
            let partly = run.as_if_purged(first + 1);
            purged_some += usize::from(partly != run);
            assert_eq!(partly.as_if_purged(u32::MAX), run.as_if_purged(u32::MAX), "seed {seed}");
        }
        assert!(purged_some > 300, "{purged_some}");
    }

    #[test]
    fn a_retraction_removes_only_what_the_others_have_no_version_of() {
        let values = |run: &Run| {
            let rows = run.entries().filter_map(|entry| Some((entry.key, entry.row()?)));
            let cells = rows.flat_map(|(key, row)| row.cells().map(move |cell| (key, cell)));
            let live = cells.filter(|(_, it)| it.is_live(0) && it.column != ColumnId::KEY_SPELLING);
            live.map(|(key, cell)| (key.to_vec(), cell.column)).collect::<BTreeSet<_>>()
        };
        for seed in 0..200 {
            let (mine, _) = copies(seed);
            assert!(mine.retraction(&mine, i64::MAX, 7).is_empty());
            assert!(mine.retraction(&Run::default(), i64::MIN, 7).is_empty());
            let all = mine.retraction(&Run::default(), i64::MAX, 7);
            assert!(values(&mine.without_values_until(i64::MAX)).is_empty());
            assert_eq!(mine.without_values_until(i64::MIN), mine);
            assert_eq!(all.is_empty(), values(&mine).is_empty());
            assert!(values(&merged([&mine, &all])).is_empty(), "seed {seed}");
        }
    }
}
