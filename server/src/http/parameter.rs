//! What a request may say in its query and its headers.

use quoit_cql_lite::MAX_TTL;
use quoit_model::Consistency;
use serde_json::{Value, json};

pub(super) struct Parameter {
    pub name: &'static str,
    pub place: Place,
    pub meaning: &'static str,
    pub schema: fn() -> Value,
    pub is_required: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Query,
    Header,
}

impl Parameter {
    pub const fn query(name: &'static str, schema: fn() -> Value, meaning: &'static str) -> Self {
        Self { name, place: Place::Query, meaning, schema, is_required: false }
    }

    pub const fn header(name: &'static str, schema: fn() -> Value, meaning: &'static str) -> Self {
        Self { name, place: Place::Header, meaning, schema, is_required: false }
    }

    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }
}

pub(super) fn text() -> Value {
    json!({"type": "string"})
}

pub(super) fn flag() -> Value {
    json!({"type": "boolean"})
}

pub(super) fn integer(min: i64, max: i64) -> Value {
    json!({"type": "integer", "minimum": min, "maximum": max})
}

pub(super) fn level() -> Value {
    json!({"type": "string", "enum": Consistency::NAMED.map(|level| level.to_string())})
}

fn replicas() -> Value {
    integer(1, u8::MAX.into())
}

fn count() -> Value {
    integer(1, i32::MAX.into())
}

pub(super) const CONSISTENCY: Parameter =
    Parameter::query("consistency", level, "The consistency level. The default is QUORUM");
pub(super) const SERIAL: Parameter = Parameter::query(
    "serial_consistency",
    || json!({"type": "string", "enum": ["SERIAL", "LOCAL_SERIAL"]}),
    "Where a condition is decided",
);
pub(super) const R: Parameter =
    Parameter::query("r", replicas, "How many replicas to read, in place of a level");
pub(super) const W: Parameter =
    Parameter::query("w", replicas, "How many replicas must have a write, in place of a level");
pub(super) const COLUMNS: Parameter = Parameter::query(
    "columns",
    text,
    "Separated by commas, each as `name`, `name:qualifier` or, in a read, `name:from..to`",
);
pub(super) const VERSIONS: Parameter =
    Parameter::query("versions", count, "Gives this many versions of each family's qualifiers");
pub(super) const PAGE_SIZE: Parameter =
    Parameter::query("page_size", count, "The most rows in a page. The default is 1000");
pub(super) const PAGE: Parameter =
    Parameter::query("page", text, "The token that came with the page before");
pub(super) const TTL: Parameter = Parameter::query(
    "ttl",
    || integer(0, MAX_TTL.into()),
    "Seconds until the values expire, or 0 for never",
);
pub(super) const TIMESTAMP: Parameter = Parameter::query(
    "timestamp",
    || integer(-i64::MAX, i64::MAX),
    "When the write counts as made, in microseconds since 1970",
);
pub(super) const KEYSPACE: Parameter = Parameter::query("keyspace", text, "Only this keyspace");
pub(super) const TABLE: Parameter = Parameter::query("table", text, "Only this table of it");
pub(super) const IF_NONE_MATCH: Parameter = Parameter::header(
    "if-none-match",
    || json!({"type": "string", "enum": ["*"]}),
    "Writes only a row that does not exist",
);
pub(super) const CONTEXT: Parameter = Parameter::header(
    "quoit-context",
    text,
    "In a causal table, the `@context` of the read whose values this replaces",
);
