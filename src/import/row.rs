//! A row taken apart into cells, and what it means for two to be the same.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use quoit_model::value::{list_elements, map_entries, tuple_fields};

use super::table::Shape;

/// A TTL is read and written in whole seconds, by requests that take some time.
const EXPIRY_SLACK_SECONDS: u64 = 5;

/// A partition's static columns make a row of their own, named by the partition key alone.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub values: Vec<Bytes>,
    pub is_static: bool,
}

#[derive(Clone)]
pub struct Row {
    pub token: i64,
    pub key: Key,
    /// The cells of each of the table's `values`.
    pub columns: Vec<Vec<Cell>>,
    /// In Unix seconds.
    pub read_at: i64,
}

#[derive(Clone)]
pub struct Cell {
    /// Of a user type's field.
    pub position: usize,
    /// In a map.
    pub key: Bytes,
    pub value: Bytes,
    /// `None` for a counter, and where the server does not tell.
    pub stamp: Option<Stamp>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stamp {
    pub written: i64,
    /// In Unix seconds by this machine's clock, or [`NEVER`].
    pub expires: i64,
}

pub const NEVER: i64 = i64::MAX;

pub fn unix_seconds() -> i64 {
    jiff::Timestamp::now().as_second()
}

/// None, if there is no row.
pub fn cells_of(row: Option<&Row>, column: usize) -> &[Cell] {
    row.map_or(&[], |row| &row.columns[column])
}

/// Takes apart what a query gave for a column, its `writetime` and its `ttl`.
pub fn cells(
    shape: &Shape,
    [value, times, ttls]: [Option<Bytes>; 3],
    now: i64,
) -> Result<Vec<Cell>> {
    let Some(whole) = value else { return Ok(Vec::new()) };
    let keyless = |value| Some([&[][..], value]);
    let parts: Vec<Option<[&[u8]; 2]>> = match shape {
        Shape::Single | Shape::Counter => vec![keyless(&whole[..])],
        Shape::List | Shape::Set => list_elements(&whole)?.into_iter().map(keyless).collect(),
        Shape::Map => map_entries(&whole)?.into_iter().map(Some).collect(),
        Shape::Fields(_) => tuple_fields(&whole)?.into_iter().map(|it| keyless(it?)).collect(),
    };
    if let Shape::Fields(names) = shape {
        ensure!(parts.len() <= names.len(), "its type has gained a field");
    }
    let times = numbers(shape, times, |it| Some(i64::from_be_bytes(it.try_into().ok()?)))?;
    let ttls = numbers(shape, ttls, |it| Some(i32::from_be_bytes(it.try_into().ok()?).into()))?;
    let cell = |(position, part): (usize, Option<[&[u8]; 2]>)| {
        let [key, value] = part?.map(|it| whole.slice_ref(it));
        let of_cell = |numbers: &[Option<i64>]| numbers.get(position).copied().flatten();
        let expires = of_cell(&ttls).map_or(NEVER, |ttl| now + ttl);
        let stamp = of_cell(&times).map(|written| Stamp { written, expires });
        Some(Cell { position, key, value, stamp })
    };
    Ok(parts.into_iter().enumerate().filter_map(cell).collect())
}

/// One number for a single cell, or else a list that may hold nulls.
fn numbers(
    shape: &Shape,
    value: Option<Bytes>,
    read: fn(&[u8]) -> Option<i64>,
) -> Result<Vec<Option<i64>>> {
    let Some(value) = value else { return Ok(Vec::new()) };
    let items = match shape {
        Shape::Single => vec![Some(&value[..])],
        _ => tuple_fields(value.get(4..).unwrap_or_default())?.into_iter().collect(),
    };
    let number = |bytes| read(bytes).context("a write time or a TTL is malformed");
    items.into_iter().map(|it| it.map(number).transpose()).collect()
}

/// How a column's cells are unlike, in words that quote no value.
pub fn difference(source: &[Cell], quoit: &[Cell]) -> Option<String> {
    let pairs = || source.iter().zip(quoit);
    let is_alike =
        |(a, b): (&Cell, &Cell)| (a.position, &a.key, &a.value) == (b.position, &b.key, &b.value);
    if source.len() != quoit.len() || !pairs().all(is_alike) {
        return Some(match (source, quoit) {
            ([], _) => "is null at the source".into(),
            (_, []) => "is null in Quoit".into(),
            _ => "has another value".into(),
        });
    }
    pairs().filter_map(|(a, b)| a.stamp.zip(b.stamp)).find_map(|(a, b)| {
        let ttl = |it: Stamp| match it.expires {
            NEVER => "none".into(),
            at => (at - unix_seconds()).to_string(),
        };
        if a.written != b.written {
            Some(format!("was written at {} at the source and {} in Quoit", a.written, b.written))
        } else if a.expires.abs_diff(b.expires) > EXPIRY_SLACK_SECONDS {
            Some(format!("has the TTL {} at the source and {} in Quoit", ttl(a), ttl(b)))
        } else {
            None
        }
    })
}
