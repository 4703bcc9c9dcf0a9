//! A row as a query sees it: the entry that holds its plain cells, with the entries of its elements.

use super::element::enclosing_row;
use super::family::{Place, is_family_path};
use super::{
    Answer, Cells, Element, Entries, Entry, Item, MAX_MUTATION_BYTES, Row, Run, RunBuilder,
};
use crate::key::Key;
use crate::schema::{ColumnId, Table};

/// The most that is read of one row, with the keys and the tombstones of its elements.
pub const MAX_ROW_BYTES: usize = MAX_MUTATION_BYTES;

/// Holds the row's key.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "a row is too large to read: its collections, with their deleted elements, may take {} MiB",
    MAX_ROW_BYTES >> 20
)]
pub struct RowTooLarge(pub Key);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WholeRow<'a> {
    pub key: &'a [u8],
    /// The cells of the columns that have one value each. There may be none.
    plain: Row<'a>,
    /// Encoded entries, with any boundaries between them.
    elements: &'a [u8],
}

impl<'a> WholeRow<'a> {
    /// The cells of the columns that have one value each, dead ones too.
    #[inline(always)]
    pub fn cells(&self) -> Cells<'a> {
        self.plain.cells()
    }

    #[inline(always)]
    pub fn has_elements(&self) -> bool {
        !self.elements.is_empty()
    }

    /// The elements that are live at `now`, by column id and then in their collection's order.
    /// A family's are left to [`Self::versions`].
    pub fn live_elements(&self, now: u32) -> impl Iterator<Item = Element<'a>> + Clone + use<'a> {
        let elements = self.element_entries().filter_map(Element::of);
        elements.filter(move |it| it.is_live(now) && !is_family_path(it.path))
    }

    pub(super) fn element_entries(&self) -> Entries<'a> {
        Entries::of(self.elements)
    }

    /// Those of one column.
    pub fn live_elements_of(
        &self,
        column: ColumnId,
        now: u32,
    ) -> impl Iterator<Item = Element<'a>> + Clone + use<'a> {
        let rest = self.live_elements(now).skip_while(move |it| it.column < column);
        rest.take_while(move |it| it.column == column)
    }

    /// Whether a query at `now` that reads no family sees this row. Columns that `table` has
    /// dropped do not count.
    #[inline]
    pub fn is_live(&self, now: u32, table: &Table) -> bool {
        self.is_live_with(now, table, |_| true)
    }

    #[inline]
    pub(super) fn is_live_with(
        &self,
        now: u32,
        table: &Table,
        counts_presence: impl Fn(ColumnId) -> bool,
    ) -> bool {
        let exists = |id| id == ColumnId::ROW_MARKER || table.columns.iter().any(|it| it.id == id);
        let makes_live = |entry: Entry| match Place::of(&entry) {
            Some(Place { family, version: None, .. }) => exists(family) && counts_presence(family),
            Some(_) => false,
            None => Element::of(entry).is_some_and(|element| exists(element.column)),
        };
        let is_live = |entry: &Entry| entry.row().is_some_and(|row| row.is_live(now));
        self.plain.is_marked_for_ever()
            || self.cells().any(|cell| cell.is_live(now) && exists(cell.column))
            || self.element_entries().filter(is_live).any(makes_live)
    }

    /// The clustering values as the client spelled them, each after its length, if the key has
    /// lost that.
    #[inline]
    pub fn spelling(&self) -> Option<&'a [u8]> {
        if self.plain.is_immortal() && !self.has_elements() {
            return None;
        }
        let cells = self.cells().take_while(|cell| cell.column <= ColumnId::KEY_SPELLING);
        let of_cells = cells.filter(|cell| cell.column == ColumnId::KEY_SPELLING);
        let of_elements = Entries::of(self.elements).filter_map(Element::of);
        let spellings = of_cells
            .map(|cell| (cell.stamp.timestamp, cell.value))
            .chain(of_elements.map(|element| (element.stamp.timestamp, element.row_spelling)));
        spellings.filter(|(_, spelling)| !spelling.is_empty()).max().map(|(_, spelling)| spelling)
    }

    /// A copy that [`Run::whole_rows`] gives back.
    pub fn to_run(&self) -> Run {
        let mut copy = RunBuilder::default();
        if !self.plain.is_empty() {
            copy.push(Entry { key: self.key, item: Item::Row(self.plain) });
        }
        Entries::of(self.elements).filter(|it| it.row().is_some()).for_each(|it| copy.push(it));
        copy.finish()
    }
}

impl Run {
    /// The rows, dead ones too, ascending. To go backwards, collect them.
    #[inline]
    pub fn whole_rows(&self) -> WholeRows<'_> {
        let mut rows = WholeRows { entries: self.entries(), from_next: &[], next: None };
        rows.advance();
        rows
    }
}

pub struct WholeRows<'a> {
    entries: Entries<'a>,
    /// The first entry that is not a boundary and has not been returned, and the bytes from it on.
    next: Option<(&'a [u8], Row<'a>)>,
    from_next: &'a [u8],
}

impl WholeRows<'_> {
    #[inline(always)]
    fn advance(&mut self) {
        self.next = loop {
            self.from_next = self.entries.rest();
            let Some(entry) = self.entries.next() else { break None };
            if let Some(row) = entry.row() {
                break Some((entry.key, row));
            }
        };
    }
}

impl<'a> Iterator for WholeRows<'a> {
    type Item = WholeRow<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<WholeRow<'a>> {
        let (key, plain) = match self.next? {
            (key, row) if row.is_element() => (enclosing_row(key)?, Row(&[])),
            plain => {
                self.advance();
                plain
            }
        };
        let start = self.from_next;
        while self.next.is_some_and(|(it, row)| row.is_element() && enclosing_row(it) == Some(key))
        {
            self.advance();
        }
        Some(WholeRow { key, plain, elements: &start[..start.len() - self.from_next.len()] })
    }
}

impl Answer {
    /// An answer is cut inside a row only if that is past [`MAX_ROW_BYTES`], so that even such a
    /// row can be copied. Whoever shows rows must not show half of one.
    #[inline]
    pub fn check_rows_are_whole(&self) -> Result<(), RowTooLarge> {
        match (self.cut.as_deref().and_then(enclosing_row), self.runs.last()) {
            (Some(cut), Some(run)) if run.whole_rows().any(|row| row.key == cut) => {
                Err(RowTooLarge(cut.into()))
            }
            _ => Ok(()),
        }
    }
}
