//! What a SELECT shows of the registers of a causal table.

use quoit_cql_lite::plan::Select;
use quoit_model::data::{Context, Register, WholeRow};
use quoit_model::schema::{Column, ColumnId};
use quoit_model::value::serialize_list;

/// The column's register, if it has a sibling.
fn register<'a>(row: &WholeRow<'a>, column: ColumnId) -> Option<Register<'a>> {
    Register::of(row.cells().find(|cell| cell.column == column)?)
        .filter(|it| !it.siblings.is_empty())
}

pub(super) fn siblings(row: &WholeRow, column: ColumnId) -> Option<Vec<u8>> {
    Some(serialize_list(register(row, column)?.siblings.iter().map(|sibling| sibling.value)))
}

pub(super) fn newest_timestamp(row: &WholeRow, column: ColumnId) -> Option<i64> {
    Some(register(row, column)?.siblings[0].timestamp)
}

pub(super) fn context(row: &WholeRow, plan: &Select) -> Vec<u8> {
    Context::encode(&plan.table, row, |id| plan.context_columns.binary_search(&id).is_ok())
}

/// For a client whose selectors see only the newest of several siblings.
pub(super) fn warning(row: &WholeRow, plan: &Select) -> Option<String> {
    let is_contested =
        |column: &&Column| register(row, column.id).is_some_and(|it| it.siblings.len() > 1);
    let mut columns = plan.newest_only_columns.iter().map(|&index| &plan.table.columns[index]);
    let name = &columns.find(is_contested)?.name;
    Some(format!(
        "{name} has concurrent values, and this result has only the newest: \
         SELECT siblings({name}) gives them all"
    ))
}
