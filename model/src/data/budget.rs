//! How much more an answer may take, and where it then stops.

use std::cmp::Ordering;

use super::block::PlainRows;
use super::element::{enclosing_row, just_past};
use super::{Direction, Entries, Entry, MAX_ROW_BYTES};
use crate::key::{Key, is_static_row};

/// An answer stops with the first row that takes it past this, however many were asked for.
const ANSWER_BYTES: usize = 1 << 20;
/// What passing over a stretch of deleted rows counts as.
const DELETED_ROWS_BYTES: usize = ANSWER_BYTES / 4;

pub(super) struct Budget {
    rows: usize,
    bytes: usize,
    /// What has been taken since it was spent, to finish a row.
    excess: usize,
    counted: Option<Counted>,
}

/// The entry that last counted as a row.
#[derive(Clone, Copy)]
struct Counted {
    offset: usize,
    is_element: bool,
}

impl Budget {
    pub fn new(row_limit: u32) -> Self {
        Self { rows: row_limit.max(1) as usize, bytes: ANSWER_BYTES, excess: 0, counted: None }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    #[inline]
    pub fn is_spent(&self) -> bool {
        self.rows == 0 || self.bytes == 0
    }

    pub fn start_run(&mut self) {
        self.counted = None;
    }

    /// Adds an entry to `run`, and pays for it. A row counts once, however many entries it has.
    #[inline]
    pub fn append(&mut self, entry: &Entry, now: u32, run: &mut Vec<u8>) {
        if entry.is_mark() {
            self.bytes = self.bytes.saturating_sub(DELETED_ROWS_BYTES);
            return;
        }
        let offset = run.len();
        entry.encode(run);
        if self.is_spent() {
            self.excess += run.len() - offset;
        }
        self.bytes = self.bytes.saturating_sub(run.len() - offset);
        if let Some(row) = entry.row()
            && row.is_live(now)
            && !is_static_row(entry.key)
        {
            let is_element = row.is_element();
            let previous = self.counted.filter(|it| it.is_element || is_element);
            let previous = previous.and_then(|it| Entries::of(&run[it.offset..]).next());
            if previous.is_none_or(|previous| previous.row_key() != entry.row_key()) {
                self.rows = self.rows.saturating_sub(1);
                self.counted = Some(Counted { offset, is_element });
            }
        }
    }

    /// Adds rows that leave some of the budget.
    #[inline]
    pub fn append_plain(&mut self, rows: PlainRows, run: &mut Vec<u8>) {
        self.counted = Some(Counted { offset: run.len() + rows.last, is_element: false });
        self.rows -= rows.count;
        self.bytes -= rows.bytes.len();
        run.extend_from_slice(rows.bytes);
    }

    /// The nearest place past `entry` that is between two rows, unless its row is too large.
    pub fn cut_past(&self, entry: &Entry, direction: Direction) -> Key {
        let row = entry.row_key().or_else(|| enclosing_row(entry.key));
        let is_too_large = self.excess > MAX_ROW_BYTES;
        match (row, direction) {
            (Some(row), Direction::Forward) if !is_too_large || row == entry.key => {
                Key::from(row).after()
            }
            (Some(row), Direction::Backward) if !is_too_large => row.into(),
            (_, Direction::Forward) if entry.row().is_some() => {
                just_past(entry.key).expect("an element's key")
            }
            _ => entry.key.into(),
        }
    }
}

/// Whether an answer that is cut at `cut` leaves `entry` for the next.
pub(super) fn is_past(entry: &Entry, cut: &[u8], direction: Direction) -> bool {
    match (entry.key.cmp(cut), direction) {
        (Ordering::Equal, Direction::Backward) => entry.row().is_none(),
        (order, Direction::Backward) => order.is_lt(),
        (order, Direction::Forward) => order.is_ge(),
    }
}
