//! `SHOW CONTEXT`: what `context()` gave, as the vector clocks that it is.

use anyhow::{Result, anyhow};
use quoit_model::data::Context;
use quoit_model::schema::ColumnId;
use quoit_model::value::Type;

use crate::client::{Align, Column, Table};

pub const USAGE: &str =
    "SHOW takes CONTEXT and a blob that context() gave, as in SHOW CONTEXT 0x01...";

/// A context holds no names, so columns go by the numbers that their table gave them.
pub fn show(literal: &str) -> Result<String> {
    let blob = Type::Blob.parse(literal).map_err(|_| anyhow!(USAGE))?;
    let mut context = Context::decode(&blob)?;
    context.columns.retain(|(_, clock)| !clock.dots().is_empty());
    if context.columns.is_empty() {
        return Ok("The read saw no write.".into());
    }
    let rows = context.columns.iter().map(|(column, clock)| {
        let name = match *column {
            ColumnId::ROW_MARKER => "the row".into(),
            ColumnId(number) => format!("column {number}"),
        };
        vec![name, clock.to_string()]
    });
    let columns = ["of", "seen {replica: latest write}"].map(|name| Column::new(name, Align::Left));
    Ok(Table::new(columns.into()).lay_out(&Vec::from_iter(rows)))
}
