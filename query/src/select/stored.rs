//! Rows as the values of all their columns, for a write that must look before it acts.

use std::sync::Arc;

use quoit_model::data::{Answer, ReadRequest};
use quoit_model::key::{Key, RowKey};
use quoit_model::schema::Table;

use super::lens::Lens;
use super::row::{Decoder, Statics};
use crate::Error;
use crate::functions::Source;

pub(crate) struct StoredRow {
    pub key: Key,
    /// One for each of the table's columns.
    pub values: Vec<Option<Vec<u8>>>,
}

impl Source for StoredRow {
    fn value(&self, column: usize) -> Option<&[u8]> {
        self.values[column].as_deref()
    }
}

/// The live rows of an answer that was read forward. A static row is one of them, and the later
/// rows of its partition have its values too. A family has what the request wanted of it.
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
    lens.prepare(&mut answer)?;

    let (mut rows, mut decoder) = (Vec::new(), Decoder::default());
    let mut statics: Option<(&[u8], Arc<Statics>)> = None;
    for row in answer.runs.iter().flat_map(|run| run.whole_rows()).filter(|it| lens.sees(it)) {
        let key = RowKey::parse(row.key)?;
        if key.clustering.is_none() {
            statics = Some((key.partition, Statics::new(&lens, row)?.into()));
        }
        let statics = statics.as_ref().filter(|it| it.0 == key.partition).map(|it| &it.1);
        decoder.show(&lens, key, row, statics, |view| {
            let values = (0..table.columns.len()).map(|index| view.value(index).map(Vec::from));
            rows.push(StoredRow { key: row.key.into(), values: values.collect() });
            Ok(())
        })?;
    }
    Ok(rows)
}
