//! A focused read of a partition from its end. Versions must be met newest first, so it looks back
//! for the start of a few rows, reads those forward, and turns them round.

use super::place::row_around;
use super::{Focus, Walk};
use crate::data::collector::Collector;
use crate::data::merge::DELETED_ROWS_PER_MARK;
use crate::data::{Block, Direction, Entry, Item, MAX_ROW_BYTES, RunBuilder, Sources};
use crate::key::{Key, KeyRange};

/// Looking back ends at whichever of these comes first.
const PROBED_ENTRIES: usize = 128;
const PROBED_BYTES: usize = 64 << 10;
const EMPTY_STRETCHES_PER_MARK: usize = DELETED_ROWS_PER_MARK as usize / PROBED_ENTRIES;

impl Focus {
    pub(in crate::data) fn read_backward<S: Sources>(
        &self,
        sources: &S,
        (range, now): (&KeyRange, u32),
        collector: &mut Collector<impl Fn() -> u32>,
    ) -> Result<(), S::Error> {
        let (mut rest, mut empty) = (range.clone(), 0);
        while let Some(start) = last_rows(sources, &rest, collector.rows_left())? {
            let rows = KeyRange { start: start.clone(), end: rest.end };
            let (mut run, mut marks, mut overflow) = (RunBuilder::default(), 0, None);
            let keep = |entry: Entry| {
                marks += usize::from(entry.is_mark());
                run.push(entry);
                if run.size() > MAX_ROW_BYTES + PROBED_BYTES && row_around(&entry).is_some() {
                    overflow = Some(Key::from(entry.key));
                }
                overflow.is_none()
            };
            Walk::new(self, &rows, now, keep)
                .through(&mut sources.merge(&rows, Direction::Forward)?)?;

            let block = Block::new(run.split_before(&rows.end));
            if let Some(key) = overflow {
                let element = block.entries().rev().find(|entry| entry.row().is_some());
                collector.end_inside_row(element, key);
                break;
            }
            // The marks go where the stretch ends, which is outside any deletion.
            let item = Item::Boundary { below: None, above: None };
            empty += usize::from(block.run().is_empty());
            marks += usize::from(empty == EMPTY_STRETCHES_PER_MARK);
            empty %= EMPTY_STRETCHES_PER_MARK;
            let marks = std::iter::repeat_n(Entry { key: &start, item }, marks);
            if !block.entries().rev().chain(marks).all(|entry| collector.push(entry)) {
                break;
            }
            if collector.is_cut_from(&start) {
                break;
            }
            rest = KeyRange { start: rest.start, end: start };
        }
        Ok(())
    }
}

/// Where the last few rows of a range start: at most `wanted`, and a large one alone.
fn last_rows<S: Sources>(
    sources: &S,
    range: &KeyRange,
    wanted: usize,
) -> Result<Option<Key>, S::Error> {
    let mut merge = sources.merge(range, Direction::Backward)?;
    let (mut whole, mut current) = (None, None::<Key>);
    let (mut rows, mut entries, mut bytes) = (0, 0, 0);
    while let Some(entry) = merge.next_entry()? {
        let row = row_around(&entry).map_or(entry.key, |(row, _)| row).max(&range.start);
        if *row < *range.end && current.as_ref().is_none_or(|current| *row < **current) {
            whole = current.replace(row.into());
            rows += 1;
        }
        (entries, bytes) = (entries + 1, bytes + entry.row().map_or(0, |row| row.size()));
        let is_enough = rows > wanted || entries > PROBED_ENTRIES || bytes > PROBED_BYTES;
        if entry.is_mark() || (is_enough && current.is_some()) {
            return Ok(whole.or(current));
        }
    }
    Ok(current)
}
