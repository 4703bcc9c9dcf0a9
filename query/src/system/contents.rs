//! Turns named values into the run that a stored table would hold.

use std::collections::BTreeMap;
use std::net::IpAddr;

use quoit_model::Origin;
use quoit_model::data::{Cell, Entry, Item, Life, Row, Run, RunBuilder, Stamp};
use quoit_model::key::Key;
use quoit_model::schema::{ColumnId, Table};
use quoit_model::value::row_key;
use uuid::Uuid;

const STAMP: Stamp = Stamp { timestamp: 0, origin: Origin::CLIENT, life: Life::Forever };

/// A value, serialized.
pub(super) struct Datum(pub Vec<u8>);

macro_rules! datum_from {
    ($($kind:ty: |$value:ident| $bytes:expr;)*) => {$(
        impl From<$kind> for Datum {
            fn from($value: $kind) -> Self {
                Self($bytes.into())
            }
        }
    )*};
}

datum_from! {
    &str: |text| text;
    &String: |text| text.as_str();
    bool: |flag| [u8::from(flag)];
    u16: |port| i32::from(port).to_be_bytes();
    i32: |number| number.to_be_bytes();
    u32: |number| number.to_be_bytes();
    i64: |number| number.to_be_bytes();
    u64: |number| number.to_be_bytes();
    f64: |number| number.to_be_bytes();
    Uuid: |id| id.into_bytes();
    IpAddr: |ip| match ip {
        IpAddr::V4(ip) => ip.octets().to_vec(),
        IpAddr::V6(ip) => ip.octets().to_vec(),
    };
}

/// Leaves out the columns that are null.
pub(super) fn present<const N: usize>(
    values: [(&'static str, Option<Datum>); N],
) -> impl Iterator<Item = (&'static str, Datum)> {
    values.into_iter().filter_map(|(name, value)| Some((name, value?)))
}

pub(super) struct Contents<'a> {
    pub table: &'a Table,
    rows: BTreeMap<Key, Vec<(ColumnId, Datum)>>,
}

impl<'a> Contents<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { table, rows: BTreeMap::new() }
    }

    /// Adds a row, from its primary key and its other columns by name.
    ///
    /// Names that the table lacks are passed over, so tables that overlap can share their code.
    pub fn add<'n>(&mut self, key: &[Datum], values: impl IntoIterator<Item = (&'n str, Datum)>) {
        let key: Vec<_> = key.iter().map(|datum| &datum.0[..]).collect();
        let mut cells = vec![(ColumnId::ROW_MARKER, Datum(Vec::new()))];
        cells.extend(
            values
                .into_iter()
                .filter_map(|(name, datum)| Some((self.table.column(name)?.id, datum))),
        );
        cells.sort_unstable_by_key(|(column, _)| *column);
        self.rows.insert(row_key(self.table, &key), cells);
    }

    pub fn finish(self) -> Run {
        let (mut run, mut buffer) = (RunBuilder::default(), Vec::new());
        for (key, cells) in &self.rows {
            let cells = cells.iter().map(|(column, datum)| Cell {
                column: *column,
                stamp: STAMP,
                value: &datum.0,
            });
            run.push(Entry { key, item: Item::Row(Row::encode(&mut buffer, cells)) });
        }
        run.finish()
    }
}
