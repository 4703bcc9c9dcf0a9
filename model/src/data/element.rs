//! An element of a list, set, map or user type that is not frozen. Each is an entry of its own, so
//! a change costs the same however many there are, and the merge knows nothing of collections.
//!
//! ```text
//! key   = row  0x01  column id (4 bytes)  path  length of the row's key (4 bytes)
//! value = spelling of the row  spelling of the path  the element's value
//! ```
//!
//! So a row's elements follow it, by column and then by path, and deleting the row deletes them.
//! No path is a prefix of another, so the length decides no order. It is there because only a
//! schema could tell where clustering values end, and a replica must know where a row does.

use super::{Cell, Entry, Row, Stamp};
use crate::encoding::{Reader, put_bytes, put_varint};
use crate::key::{Key, KeyRange};
use crate::schema::ColumnId;

const ELEMENTS: u8 = 0x01;
pub(super) const BEFORE_PATHS: u8 = 0x00;
pub(super) const AFTER_PATHS: u8 = 0xff;

impl ColumnId {
    /// What an element's one cell has in place of its column, which is in the key.
    pub(super) const ELEMENT: Self = Self(u32::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element<'a> {
    pub column: ColumnId,
    /// Its place in the column. No path starts with 0x00 or 0xFF.
    pub path: &'a [u8],
    /// A set's member or a map's key as it was given, if the path has lost that. Otherwise empty.
    pub path_spelling: &'a [u8],
    /// What [`ColumnId::KEY_SPELLING`] would hold, since a row may have nothing but elements.
    pub row_spelling: &'a [u8],
    pub stamp: Stamp,
    /// Empty for a member of a set, and when the element is expired or deleted.
    pub value: &'a [u8],
}

impl<'a> Element<'a> {
    /// The element that an entry is, if it is one.
    pub fn of(entry: Entry<'a>) -> Option<Self> {
        let Cell { stamp, value, .. } =
            entry.row().filter(|row| row.is_element())?.cells().next()?;
        let (_, column, path) = split(entry.key)?;
        let mut value = Reader(value);
        let [row_spelling, path_spelling] = [(); 2].map(|()| value.bytes().unwrap_or_default());
        Some(Self { column, path, path_spelling, row_spelling, stamp, value: value.0 })
    }

    /// Whether it has a value at `now`, in Unix seconds.
    pub fn is_live(&self, now: u32) -> bool {
        self.stamp.is_live(now)
    }

    /// Encodes what its entry holds, in place of what `cells` held.
    pub(super) fn encode<'b>(&self, cells: &'b mut Vec<u8>) -> Row<'b> {
        Row::encode(cells, [Cell { column: ColumnId::ELEMENT, stamp: self.stamp, value: &[] }]);
        if self.stamp.has_value() {
            // The value comes last, so its parts can be put straight in place of the empty one.
            cells.pop();
            let spelled = |it: &[u8]| varint_length(it.len()) + it.len();
            let spellings = spelled(self.row_spelling) + spelled(self.path_spelling);
            put_varint(cells, (spellings + self.value.len()) as u64);
            put_bytes(cells, self.row_spelling);
            put_bytes(cells, self.path_spelling);
            cells.extend_from_slice(self.value);
        }
        Row(cells)
    }
}

fn varint_length(number: usize) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

impl Key {
    pub fn element(row: &[u8], column: ColumnId, path: &[u8]) -> Self {
        let mut key = Self::from(row);
        key.push(&[ELEMENTS]);
        key.push(&column.0.to_be_bytes());
        key.push(path);
        key.push(&(row.len() as u32).to_le_bytes());
        key
    }
}

impl KeyRange {
    /// All the elements of one column of a row.
    pub fn elements(row: &[u8], column: ColumnId) -> Self {
        let [start, end] = [BEFORE_PATHS, AFTER_PATHS].map(|it| Key::element(row, column, &[it]));
        Self { start, end }
    }
}

/// The row that a key lies inside, if it has the form of an element's key. Clustering values can
/// have that form by chance, so for a boundary this is a guess. A wrong one is still the start of
/// some rows' keys, and so lies inside none.
#[inline]
pub(super) fn enclosing_row(key: &[u8]) -> Option<&[u8]> {
    split(key).map(|(row, ..)| row)
}

/// A place just past an element, and inside its row.
pub(super) fn just_past(element: &[u8]) -> Option<Key> {
    let (row, column, path) = split(element)?;
    Some(Key::element(row, column, &[path, &[AFTER_PATHS; 4]].concat()))
}

#[inline]
pub(super) fn split(key: &[u8]) -> Option<(&[u8], ColumnId, &[u8])> {
    let (key, length) = key.split_last_chunk()?;
    let (row, rest) = key.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let (column, path) = rest.strip_prefix(&[ELEMENTS])?.split_first_chunk()?;
    Some((row, ColumnId(u32::from_be_bytes(*column)), path))
}
