//! One statement of a workload, ready to run.

use scylla::frame::response::result::ColumnSpec;
use scylla::response::PagingState;
use scylla::serialize::row::SerializeRow;
use scylla::statement::prepared::PreparedStatement;

use super::spelling::{Template, json_array};
use super::{Door, Page, Purpose, Rows};
use crate::bench::check::Outcome;
use crate::client::Failure;

pub type Bound<'a> = &'a (dyn SerializeRow + Sync);

pub struct Statement {
    pub(super) door: Door,
    pub(super) purpose: Purpose,
    pub prepared: PreparedStatement,
    /// If it is sent as text.
    pub(super) template: Option<Template>,
}

impl Statement {
    pub fn markers(&self) -> &[ColumnSpec<'static>] {
        self.prepared.get_variable_col_specs().as_slice()
    }

    /// All its rows come at once.
    pub async fn run(&self, values: Bound<'_>) -> Result<Rows, Failure> {
        if self.is_native() {
            return Rows::of(self.door.session.execute_unpaged(&self.prepared, values).await?);
        }
        // Boxed, so that the usual request does not carry room for it.
        Ok(Box::pin(self.page(values, None)).await?.0)
    }

    /// Shows each page to `visit`, and gives the number of rows.
    pub async fn run_in_pages(
        &self,
        values: Bound<'_>,
        mut visit: impl FnMut(&Rows) -> Outcome<()> + Send,
    ) -> Outcome<u64> {
        let (mut count, mut paging) = (0, Some(PagingState::start()));
        while paging.is_some() {
            let (rows, next) = self.page(values, paging).await?;
            visit(&rows)?;
            (count, paging) = (count + rows.count(), next);
        }
        Ok(count)
    }

    pub(super) fn is_native(&self) -> bool {
        self.template.is_none() && self.door.http.is_none()
    }

    async fn page(&self, values: Bound<'_>, paging: Option<PagingState>) -> Result<Page, Failure> {
        let Self { door, purpose, prepared, template } = self;
        if let Some(template) = template {
            return door.run_text(*purpose, template.fill(self.markers(), values)?, paging).await;
        }
        if let Some(http) = &door.http {
            let values = json_array(self.markers(), values)?;
            let level = door.level(*purpose);
            return http.run(prepared.get_statement(), Some(&values), level, paging).await;
        }
        let state = paging.unwrap_or_else(PagingState::start);
        Rows::page(door.session.execute_single_page(prepared, values, state).await?)
    }
}
