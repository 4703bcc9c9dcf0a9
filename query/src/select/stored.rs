//! A row as the values of all its columns, for a write that must look before it acts.

use quoit_model::data::{Answer, ReadRequest};
use quoit_model::key::RowKey;
use quoit_model::schema::Table;

use super::Sight;
use super::lens::Lens;
use super::row::{Decoder, Statics};
use crate::Error;
use crate::functions::Source;

pub(crate) struct StoredRow {
    /// One for each of the table's columns. Only a static row has those of static columns.
    pub values: Vec<Option<Vec<u8>>>,
}

/// The live rows of an answer. A family has what the request wanted of it.
pub(crate) fn stored_rows(
    table: &Table,
    request: &ReadRequest,
    mut answer: Answer,
) -> Result<Vec<StoredRow>, Error> {
    let mut assembled = Vec::from_iter(0..table.columns.len());
    assembled.retain(|&index| table.columns[index].kind.has_elements());
    assembled.sort_by_key(|&index| table.columns[index].id);
    let (focus, now) = (request.focus.as_deref(), request.now);
    let lens = Lens { table, assembled: &assembled, focus, select: None, now };
    lens.prepare(&mut answer, Sight::Table)?;

    let (mut rows, mut decoder) = (Vec::new(), Decoder::default());
    for row in answer.runs.iter().flat_map(|run| run.whole_rows()).filter(|it| lens.sees(it)) {
        let key = RowKey::parse(row.key)?;
        let statics = key.clustering.is_none().then(|| Statics::new(&lens, row)).transpose()?;
        decoder.show(&lens, key, row, statics.map(Into::into).as_ref(), |view| {
            let values = (0..table.columns.len()).map(|index| view.value(index).map(Vec::from));
            rows.push(StoredRow { values: values.collect() });
            Ok(())
        })?;
    }
    Ok(rows)
}
