//! What one statement sees of stored rows.

use quoit_cql_lite::plan::Select;
use quoit_model::data::{Answer, Focus, RowTooLarge, Version, Want, WholeRow};
use quoit_model::schema::Table;

use super::Sight;
use super::family::Wanted;
use crate::Error;

#[derive(Clone, Copy)]
pub(super) struct Lens<'a> {
    pub table: &'a Table,
    /// The columns that are stored as elements and are wanted, in order of id.
    pub assembled: &'a [usize],
    /// What the rows were read with.
    pub focus: Option<&'a Focus>,
    /// Without these, a row is seen only as its columns' values.
    pub select: Option<(&'a Select, &'a Wanted)>,
    pub now: u32,
}

impl<'a> Lens<'a> {
    #[inline]
    pub fn new(plan: &'a Select, wanted: &'a Wanted, now: u32) -> Self {
        let (table, assembled) = (&*plan.table, &*plan.multi_cell_columns);
        Self { table, assembled, focus: wanted.focus.as_deref(), select: Some((plan, wanted)), now }
    }

    /// Takes out of an answer what no statement may see.
    #[inline]
    pub fn prepare(&self, answer: &mut Answer, sight: Sight) -> Result<(), Error> {
        answer.runs.iter_mut().for_each(|run| run.hide_dropped(self.table));
        answer.check_rows_are_whole().map_err(|row| self.too_large(&row, sight))
    }

    #[cold]
    fn too_large(&self, row: &RowTooLarge, sight: Sight) -> Error {
        let error = match sight {
            Sight::Table => Error::too_large(row, self.table),
            // The row may hold nothing that the reader is allowed to know of.
            Sight::Families => Error::invalid(row),
        };
        match self.select.and_then(|(plan, _)| plan.families.first()) {
            Some(part) => Error::Invalid(format!(
                "{error}. Read a family in parts, as with page({}, null, 1000)",
                self.table.columns[part.column].name
            )),
            None => error,
        }
    }

    #[inline]
    pub fn sees(&self, row: &WholeRow) -> bool {
        row.is_live_in(self.focus, self.now, self.table)
    }

    /// Whether it sees the row only by a presence, which may have outlasted the last version.
    #[inline]
    pub fn doubts(&self, row: &WholeRow) -> bool {
        self.focus
            .is_some_and(|it| !row.is_surely_live_in(it, self.now, self.table) && self.sees(row))
    }

    pub fn versions<'r>(
        &'r self,
        row: WholeRow<'r>,
        want: &'r Want,
    ) -> impl Iterator<Item = Version<'r>> {
        self.focus.map(|focus| row.versions(focus, want, self.now)).into_iter().flatten()
    }
}
