//! What a statement gives back.

use std::sync::{Arc, OnceLock};

use quoit_cql_lite::ColumnSpec;

#[derive(Debug)]
pub enum Outcome {
    Void,
    Rows(Rows),
    /// The connection's keyspace is now this one.
    SetKeyspace(String),
    SchemaChange(Box<SchemaEvent>),
    /// One of the others, and what its client should be told besides.
    Warned(Box<Outcome>, Vec<String>),
}

impl Outcome {
    #[inline]
    pub fn with_warnings(self, warnings: Vec<String>) -> Self {
        match self {
            _ if warnings.is_empty() => self,
            Self::Warned(plain, earlier) => Self::Warned(plain, [earlier, warnings].concat()),
            plain => Self::Warned(plain.into(), warnings),
        }
    }

    #[inline]
    pub fn warnings(&self) -> &[String] {
        if let Self::Warned(_, warnings) = self { warnings } else { &[] }
    }

    /// The outcome without its warnings.
    #[inline]
    pub fn plain(&self) -> &Self {
        if let Self::Warned(plain, _) = self { plain } else { self }
    }

    #[inline]
    pub fn rows(&self) -> Option<&Rows> {
        if let Self::Rows(rows) = self.plain() { Some(rows) } else { None }
    }
}

/// One page of a result.
#[derive(Debug)]
pub struct Rows {
    /// To be sent with every page, even to a client that asks to skip them: protocol v4 cannot
    /// tell whether the columns that a client remembers are still those of the table.
    pub columns: Arc<Columns>,
    pub count: u32,
    /// Row after row, each value as a big-endian `i32` length (-1 for null) and its bytes.
    pub values: Vec<u8>,
    /// Present when more rows may follow.
    pub paging_state: Option<Vec<u8>>,
}

impl Rows {
    /// Each value of each row, in turn.
    #[inline]
    pub fn cells(&self) -> impl Iterator<Item = Option<&[u8]>> {
        let mut rest = &self.values[..];
        std::iter::from_fn(move || {
            let length;
            (length, rest) = rest.split_first_chunk()?;
            Some(
                usize::try_from(i32::from_be_bytes(*length))
                    .ok()
                    .and_then(|it| rest.split_off(..it)),
            )
        })
    }
}

/// The columns of a result, or the markers of a statement. They all belong to one table, but for
/// those of a batch: see [`Prepared::marker_tables`](crate::Prepared::marker_tables).
#[derive(Debug, Default)]
pub struct Columns {
    pub keyspace: String,
    pub table: String,
    pub specs: Vec<ColumnSpec>,
    encoded: OnceLock<Vec<u8>>,
}

impl Columns {
    pub fn new(keyspace: &str, table: &str, specs: Vec<ColumnSpec>) -> Self {
        Self { keyspace: keyspace.into(), table: table.into(), specs, encoded: OnceLock::new() }
    }

    /// The native protocol's form of these columns, which `encode` makes the first time.
    pub fn encoded(&self, encode: impl FnOnce(&Self) -> Vec<u8>) -> &[u8] {
        self.encoded.get_or_init(|| encode(self))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SchemaEvent {
    pub change: Change,
    pub keyspace: String,
    pub target: Target,
}

/// What has changed in a keyspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Keyspace,
    Table(String),
    Type(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Created,
    Updated,
    Dropped,
}

/// Appends one value of a row.
#[inline]
pub(crate) fn put_value(out: &mut Vec<u8>, value: Option<&[u8]>) {
    // Most numbers and times are this long, and calling memcpy costs more than copying them.
    if let Some(word) = value.and_then(<[u8]>::as_array::<8>) {
        out.extend_from_slice(&8i32.to_be_bytes());
        return out.extend_from_slice(word);
    }
    out.extend_from_slice(&value.map_or(-1, |bytes| bytes.len() as i32).to_be_bytes());
    out.extend_from_slice(value.unwrap_or_default());
}
