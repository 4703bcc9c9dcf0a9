//! INSERT JSON, whose keys and columns are known only once its text is.

use quoit_cql_lite::plan::{Choice, Slices, Term};
use quoit_model::schema::{ColumnId, Role, Table};
use quoit_model::value::json::row_from_json;

use super::changes::RowChanges;
use super::family::FamilyChange;
use crate::Error;
use crate::binding::Bindings;
use crate::keys::Keys;

/// Gives the key, and the changes to the row and to the static row.
pub(super) fn insert<'a>(
    table: &'a Table,
    text: &Term,
    omitted_are_unset: bool,
    bindings: &Bindings,
) -> Result<(Keys, RowChanges<'a>, RowChanges<'a>), Error> {
    let text = bindings.required(text, "the JSON")?;
    let text = str::from_utf8(&text).map_err(Error::invalid)?;
    let mut values = row_from_json(table, text).map_err(Error::invalid)?;
    values.values().try_for_each(|value| bindings.reserve.hold(value.as_deref()))?;

    let (mut partition, mut clustering) = (Vec::new(), Slices::default());
    let (mut row, mut static_row) = (RowChanges::default(), RowChanges::default());
    row.cells.push((ColumnId::ROW_MARKER, Some(Vec::new().into())));
    for (index, column) in table.columns.iter().enumerate() {
        let value = values.remove(&index);
        let key = |value: Option<_>| Choice::One(value.map_or(Term::Null, Term::Constant));
        match column.role {
            Role::PartitionKey => partition.push(key(value.flatten())),
            Role::Clustering(_) => clustering.prefix.push(key(value.flatten())),
            _ if value.is_none() && omitted_are_unset => {}
            // A family that is left out keeps its history.
            _ if table.is_family(column.id) => {
                let change = value.and_then(|map| FamilyChange::assign(map.map(Into::into)));
                row.edits.change_family(table, column, change);
            }
            role => {
                let changes = if role == Role::Static { &mut static_row } else { &mut row };
                let value = value.flatten().map(Into::into);
                match column.kind.is_multi_cell() {
                    true => changes.edits.replace(column, value, bindings),
                    false => changes.cells.push((column.id, value)),
                }
            }
        }
    }
    for changes in [&mut row, &mut static_row] {
        changes.cells.sort_unstable_by_key(|(column, _)| *column);
    }
    Ok((Keys::new(table, &partition, &clustering, bindings)?, row, static_row))
}
