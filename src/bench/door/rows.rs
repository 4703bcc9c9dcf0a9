//! The rows of an answer, in the native protocol's bytes.

use scylla::deserialize::row::ColumnIterator;
use scylla::response::PagingStateResponse;
use scylla::response::query_result::{QueryResult, QueryRowsResult};

use super::Page;
use crate::bench::check::Outcome;
use crate::client::Failure;

pub type Cell<'a> = Option<&'a [u8]>;

// The large variant is the usual one.
#[expect(clippy::large_enum_variant)]
pub enum Rows {
    Native(QueryRowsResult),
    Decoded(Vec<Vec<Option<Vec<u8>>>>),
}

impl Rows {
    pub(super) fn of(result: QueryResult) -> Result<Self, Failure> {
        if !result.is_rows() {
            return Ok(Self::Decoded(Vec::new()));
        }
        result.into_rows_result().map(Self::Native).map_err(Failure::unreadable)
    }

    pub(super) fn page(
        (result, next): (QueryResult, PagingStateResponse),
    ) -> Result<Page, Failure> {
        Ok((Self::of(result)?, next.into_paging_control_flow().continue_value()))
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Native(rows) => rows.rows_num() as u64,
            Self::Decoded(rows) => rows.len() as u64,
        }
    }

    /// Of the first row. With no row, or no such column, it is null.
    pub fn cell(&self, index: usize) -> Result<Cell<'_>, Failure> {
        match self {
            Self::Native(rows) => {
                let row = rows.maybe_first_row::<ColumnIterator>().map_err(Failure::unreadable)?;
                let column = row.and_then(|mut row| row.nth(index)).transpose();
                Ok(column.map_err(Failure::unreadable)?.and_then(|it| Some(it.slice?.as_slice())))
            }
            Self::Decoded(rows) => Ok(rows.first().and_then(|row| row.get(index)?.as_deref())),
        }
    }

    /// Shows the first `N` cells of each row to `visit`.
    pub fn each<'a, const N: usize>(
        &'a self,
        mut visit: impl FnMut([Cell<'a>; N]) -> Outcome<()>,
    ) -> Outcome<()> {
        match self {
            Self::Native(rows) => {
                for row in rows.rows::<ColumnIterator>().map_err(Failure::unreadable)? {
                    let mut cells = [None; N];
                    for (cell, column) in cells.iter_mut().zip(row.map_err(Failure::unreadable)?) {
                        *cell = column.map_err(Failure::unreadable)?.slice.map(|it| it.as_slice());
                    }
                    visit(cells)?;
                }
                Ok(())
            }
            Self::Decoded(rows) => rows
                .iter()
                .try_for_each(|row| visit(std::array::from_fn(|it| row.get(it)?.as_deref()))),
        }
    }

    /// Of a conditional write.
    pub fn is_applied(&self) -> Result<bool, Failure> {
        match self.cell(0)? {
            Some(&[truth]) => Ok(truth != 0),
            _ => Err(Failure::unreadable("it has no [applied]")),
        }
    }
}

/// Or a counter.
pub fn bigint(cell: Cell) -> Option<i64> {
    Some(i64::from_be_bytes(cell?.try_into().ok()?))
}
