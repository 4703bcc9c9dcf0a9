//! A row's cells, encoded in the order of their columns.
//!
//! The encoding is canonical, so equal rows have equal bytes.

use super::{Cell, Deletion, Life, Register, Stamp};
use crate::encoding::{Malformed, Reader, put_bytes, put_varint};
use crate::schema::ColumnId;

/// Set in a cell's head when its stamp follows. Otherwise it shares that of the cell before.
const OWN_STAMP: u64 = 1;

/// A row's first byte. Most rows have no TTL and no tombstone, and so need not be looked through.
const IMMORTAL: u8 = 1;
/// The first byte of what is no row of a table, but one [`Element`](super::Element) of one.
const ELEMENT: u8 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row<'a>(pub(super) &'a [u8]);

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn cells(self) -> Cells<'a> {
        Cells { reader: Reader(self.0.get(1..).unwrap_or_default()), next_column: 0, stamp: None }
    }

    /// Whether all its cells live for ever, and make it exist.
    #[inline]
    pub fn is_immortal(self) -> bool {
        self.0.first() == Some(&IMMORTAL)
    }

    #[inline]
    pub fn is_element(self) -> bool {
        self.0.first() == Some(&ELEMENT)
    }

    /// Whether an INSERT made it, and nothing in it can die.
    #[inline]
    pub(super) fn is_marked_for_ever(self) -> bool {
        const MARKER_HEAD: u8 = (ColumnId::ROW_MARKER.0 as u8) << 1 | OWN_STAMP as u8;
        matches!(self.0, [IMMORTAL, MARKER_HEAD, ..])
    }

    /// Whether any of its cells makes a row exist at `now`.
    #[inline]
    pub fn is_live(self, now: u32) -> bool {
        self.is_immortal()
            || self.cells().any(|cell| cell.column != ColumnId::KEY_SPELLING && cell.is_live(now))
    }

    pub fn size(self) -> usize {
        self.0.len()
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Encodes cells, given in ascending order of column, in place of what `buffer` held.
    #[inline]
    pub fn encode<'c>(buffer: &'a mut Vec<u8>, cells: impl IntoIterator<Item = Cell<'c>>) -> Self {
        let mut encoder = Encoder::new(buffer);
        cells.into_iter().for_each(|cell| encoder.push(cell));
        Self(buffer)
    }

    /// The merge of each cell of two rows, but for those that `cover` deletes.
    pub(super) fn merge(
        buffer: &'a mut Vec<u8>,
        rows: [Row<'_>; 2],
        cover: Option<Deletion>,
    ) -> Self {
        let [mut left, mut right] = rows.map(|row| row.cells().peekable());
        let (mut encoder, mut joined) = (Encoder::new(buffer), Vec::new());
        while let Some(column) =
            [left.peek(), right.peek()].into_iter().flatten().map(|cell| cell.column).min()
        {
            let cell = match [&mut left, &mut right].map(|it| it.next_if(|it| it.column == column))
            {
                [Some(a), Some(b)] if a.stamp.life.is_causal() && b.stamp.life.is_causal() => {
                    a.join(b, &mut joined)
                }
                [Some(a), Some(b)] if a.rank() < b.rank() => b,
                [Some(cell), _] | [_, Some(cell)] => cell,
                [None, None] => break,
            };
            if cover.is_none_or(|cover| cell.stamp.timestamp > cover.timestamp) {
                encoder.push(cell);
            }
        }
        Self(buffer)
    }

    /// The row without the values that have expired by `now`. It uses `buffer` only if any have.
    #[inline]
    pub(super) fn expire(self, now: u32, buffer: &'a mut Vec<u8>) -> Self {
        let is_due = |cell: Cell| matches!(cell.stamp.life, Life::Expiring { at, .. } if at <= now);
        if self.cells().any(is_due) {
            Self::encode(buffer, self.cells().map(|cell| cell.expire(now)))
        } else {
            self
        }
    }

    #[inline]
    pub(super) fn check(self) -> Result<(), Malformed> {
        let (mut cells, mut expected) = (self.cells(), IMMORTAL);
        loop {
            let is_first = cells.stamp.is_none();
            let cell = cells.decode()?;
            if cell.stamp.life.is_causal() {
                Register::decode(cell.value)?;
            }
            expected = first_byte(expected, is_first, &cell);
            if cells.reader.is_empty() {
                return (self.0[0] == expected)
                    .then_some(())
                    .ok_or(Malformed("a row's first byte belies its cells"));
            }
        }
    }
}

struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    previous: Option<(ColumnId, Stamp)>,
}

impl<'a> Encoder<'a> {
    #[inline]
    fn new(out: &'a mut Vec<u8>) -> Self {
        out.clear();
        Self { out, previous: None }
    }

    #[inline]
    fn push(&mut self, cell: Cell) {
        let (out, previous) = (&mut *self.out, self.previous.replace((cell.column, cell.stamp)));
        if previous.is_none() {
            out.push(IMMORTAL);
        }
        out[0] = first_byte(out[0], previous.is_none(), &cell);
        let next_column = previous.map_or(0, |(column, _)| column.0 + 1);
        let gap = cell.column.0.checked_sub(next_column).expect("cells in order of column");
        let own_stamp = previous.is_none_or(|(_, stamp)| stamp != cell.stamp);
        put_varint(out, u64::from(gap) << 1 | u64::from(own_stamp));
        if own_stamp {
            cell.stamp.encode(out);
        }
        put_bytes(out, cell.value);
    }
}

/// What a row's first byte becomes with one more cell.
#[inline]
fn first_byte(so_far: u8, is_first: bool, cell: &Cell) -> u8 {
    match cell.column {
        ColumnId::ELEMENT if is_first => ELEMENT,
        ColumnId::KEY_SPELLING => 0,
        _ => so_far & u8::from(cell.stamp.life == Life::Forever),
    }
}

#[derive(Clone)]
pub struct Cells<'a> {
    reader: Reader<'a>,
    next_column: u64,
    stamp: Option<Stamp>,
}

impl<'a> Cells<'a> {
    #[inline(always)]
    fn decode(&mut self) -> Result<Cell<'a>, Malformed> {
        let head = self.reader.varint()?;
        let column = self.next_column + (head >> 1);
        let id = column.try_into().map_err(|_| Malformed("a column id is too large"))?;
        self.next_column = column + 1;
        if head & OWN_STAMP != 0 {
            self.stamp = Some(Stamp::decode(&mut self.reader)?);
        }
        let stamp = self.stamp.ok_or(Malformed("a row's first cell has no stamp"))?;
        Ok(Cell { column: ColumnId(id), stamp, value: self.reader.bytes()? })
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cell<'a>;

    /// Rows are checked when they come from a file or a peer, so the only error is the end.
    #[inline(always)]
    fn next(&mut self) -> Option<Cell<'a>> {
        self.decode().ok()
    }
}
