//! The statement that writes one row of a file, and the values that a row gives it.

use anyhow::{Result, ensure};
use quoit_cql_lite::identifier;
use scylla::serialize::SerializationError;
use scylla::serialize::row::{RowSerializationContext, SerializeRow};
use scylla::serialize::writers::RowWriter;
use scylla::statement::prepared::PreparedStatement;

use super::decode::Row;
use crate::client::Client;
use crate::shell::copy::table::{Column, Conflicts, History, Role, Table, list};

pub struct Write {
    pub statement: PreparedStatement,
    conflicts: Conflicts,
    /// Which of a row's cells it takes. An UPDATE takes its counters, and then its key.
    passes: Vec<Vec<bool>>,
    /// For each of a row's cells, whether a null leaves the column as it is.
    skips_null: Vec<bool>,
}

impl Write {
    /// `columns` are those of a row's cells, and `takes` picks some of them.
    pub async fn prepare(
        client: &mut Client,
        table: &Table,
        columns: &[&Column],
        takes: fn(Role) -> bool,
        ttl: Option<u64>,
    ) -> Result<Self> {
        let taken = Vec::from_iter(columns.iter().copied().filter(|column| takes(column.role)));
        let pass = |picks: fn(&Column) -> bool| {
            Vec::from_iter(columns.iter().map(|column| takes(column.role) && picks(column)))
        };
        let conflicts = table.conflicts;
        let timestamp = (conflicts == Conflicts::LastWriteWins).then(|| "TIMESTAMP ?".into());
        let options =
            Vec::from_iter(timestamp.into_iter().chain(ttl.map(|ttl| format!("TTL {ttl}"))));
        let using = if options.is_empty() {
            String::new()
        } else {
            format!("USING {}", options.join(" AND "))
        };
        let (cql, passes) = if conflicts == Conflicts::Counted {
            (increment(table, &taken, &using)?, vec![pass(|it| !it.is_key()), pass(Column::is_key)])
        } else {
            let (markers, names) = (vec!["?"; taken.len()].join(", "), list(taken));
            (
                format!("INSERT INTO {} ({names}) VALUES ({markers}) {using}", table.name),
                vec![pass(|_| true)],
            )
        };
        let skips_null = Vec::from_iter(columns.iter().map(|column| {
            conflicts == Conflicts::Counted || matches!(column.history, Some(History::Versions))
        }));
        Ok(Self { statement: client.prepare(&cql).await?, conflicts, passes, skips_null })
    }
}

fn increment(table: &Table, columns: &[&Column], using: &str) -> Result<String> {
    let (mut additions, mut key) = (Vec::new(), Vec::new());
    for column in columns {
        let name = identifier(&column.name);
        ensure!(
            column.role != Role::Static,
            "the static counter {name} would be added once for each row; leave it out with SKIPCOLS"
        );
        match column.is_key() {
            true => key.push(format!("{name} = ?")),
            false => additions.push(format!("{name} = {name} + ?")),
        }
    }
    ensure!(
        !additions.is_empty(),
        "a row of {} needs a counter, and the file has none",
        table.name
    );
    Ok(format!(
        "UPDATE {} {using} SET {} WHERE {}",
        table.name,
        additions.join(", "),
        key.join(" AND ")
    ))
}

pub struct Bound<'a> {
    pub write: &'a Write,
    pub row: &'a Row,
    pub timestamp: i64,
}

impl SerializeRow for Bound<'_> {
    fn serialize(
        &self,
        _: &RowSerializationContext,
        writer: &mut RowWriter,
    ) -> Result<(), SerializationError> {
        let Write { conflicts, passes, skips_null, .. } = self.write;
        let cells = passes.iter().flat_map(|pass| self.row.cells().zip(skips_null).zip(pass));
        let cells = cells.filter_map(|(cell, is_taken)| is_taken.then_some(cell));
        let timestamp = self.timestamp.to_be_bytes();
        let timestamp =
            (*conflicts == Conflicts::LastWriteWins).then_some((Some(&timestamp[..]), &false));
        for (cell, &skips_null) in cells.chain(timestamp) {
            match (cell, writer.make_cell_writer()) {
                (Some(bytes), place) => place.set_value(bytes).map_err(SerializationError::new)?,
                (None, place) if skips_null => place.set_unset(),
                (None, place) => place.set_null(),
            };
        }
        Ok(())
    }

    fn is_empty(&self) -> bool {
        false
    }
}
