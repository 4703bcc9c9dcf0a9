//! A result, fetched as it is read.

use scylla::deserialize::row::ColumnIterator;
use scylla::response::PagingState;
use scylla::response::query_result::QueryResult;
use scylla::statement::Statement;
use scylla::value::CqlValue;
use uuid::Uuid;

use super::{Client, Column, Failure, value};

/// A statement that returns no rows has no columns.
pub struct Page<Cell = String> {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    pub warnings: Vec<String>,
    pub trace: Option<Uuid>,
}

pub struct Pages<'a> {
    client: &'a mut Client,
    statement: Statement,
    size: Option<i32>,
    /// `None` after the last page.
    state: Option<PagingState>,
}

impl<'a> Pages<'a> {
    pub(super) fn new(client: &'a mut Client, cql: &str, size: Option<i32>) -> Self {
        Self { statement: client.statement(cql), client, size, state: Some(PagingState::start()) }
    }

    /// Whether each page is to have a trace.
    pub fn traced(mut self, is_traced: bool) -> Self {
        self.statement.set_tracing(is_traced);
        self
    }

    /// The next page, as text.
    pub async fn next(&mut self) -> Result<Option<Page>, Failure> {
        self.next_as(|cell| value::show(cell.as_ref())).await
    }

    /// After a failure, calling it again asks for the same page.
    pub async fn next_values(&mut self) -> Result<Option<Page<Option<CqlValue>>>, Failure> {
        self.next_as(|cell| cell).await
    }

    async fn next_as<Cell>(
        &mut self,
        convert: fn(Option<CqlValue>) -> Cell,
    ) -> Result<Option<Page<Cell>>, Failure> {
        let Some(state) = &self.state else { return Ok(None) };
        let (result, next) = self.client.request(&self.statement, self.size, state).await?;
        self.state = next;
        read(result, convert).map(Some).map_err(Failure::unreadable)
    }
}

fn read<Cell>(
    result: QueryResult,
    convert: fn(Option<CqlValue>) -> Cell,
) -> anyhow::Result<Page<Cell>> {
    let warnings = result.warnings().map(str::to_owned).collect();
    let mut page =
        Page { columns: Vec::new(), rows: Vec::new(), warnings, trace: result.tracing_id() };
    if result.is_rows() {
        let result = result.into_rows_result()?;
        for spec in result.column_specs().iter() {
            page.columns.push(Column::new(spec.name(), value::alignment(spec.typ())));
        }
        for row in result.rows::<ColumnIterator>()? {
            let cells = row?.map(|cell| {
                cell.map(|it| {
                    convert(it.slice.map(|bytes| value::decode(it.spec.typ(), bytes.as_slice())))
                })
            });
            page.rows.push(cells.collect::<Result<_, _>>()?);
        }
    }
    Ok(page)
}
