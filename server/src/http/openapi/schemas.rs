//! The JSON Schema of each body.

use serde_json::{Value, json};

use crate::http::admin::TOP_VIEWS;
use crate::http::cluster::VIEWS;
use crate::http::parameter::{flag, integer, level, text};
use crate::http::problem::Code;

/// It has all of these members, and may gain others.
fn object<const N: usize>(members: [(&str, Value); N]) -> Value {
    let required = Vec::from_iter(members.iter().map(|(name, _)| *name));
    json!({"type": "object", "required": required, "properties": Value::from_iter(members)})
}

fn with_optional(mut object: Value, name: &str, schema: Value) -> Value {
    object["properties"][name] = schema;
    object
}

fn array(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

fn or_null(schema: Value) -> Value {
    json!({"anyOf": [schema, {"type": "null"}]})
}

fn one_of(names: &[&str]) -> Value {
    json!({"type": "string", "enum": names})
}

fn count() -> Value {
    json!({"type": "integer", "minimum": 0})
}

pub fn any_object() -> Value {
    json!({"type": "object"})
}

pub fn row() -> Value {
    json!({"type": "object", "description": "Each column's value, under its exact name"})
}

pub fn load() -> Value {
    let other = json!({"description": "A row that is no object fails by itself, as others may"});
    json!({"anyOf": [array(row()), other]})
}

pub fn lines() -> Value {
    json!({"description": "A row on each line"})
}

pub fn page() -> Value {
    let row = with_optional(row(), "@context", text());
    let siblings = json!({"type": "object", "additionalProperties": {"type": "array"}});
    let page = object([
        ("columns", array(object([("name", text()), ("type", text())]))),
        ("rows", array(with_optional(row, "@siblings", siblings))),
        ("page", or_null(text())),
    ]);
    with_optional(page, "warnings", array(text()))
}

pub fn statement() -> Value {
    json!({
        "type": "object",
        "required": ["query"],
        "additionalProperties": false,
        "properties": {
            "query": text(),
            "values": {"type": ["array", "object", "null"], "description": "By position or name"},
            "keyspace": or_null(text()),
            "consistency": or_null(level()),
            "page_size": or_null(integer(0, u32::MAX.into())),
            "page": or_null(text()),
        },
        "examples": [{"query": "SELECT * FROM system.local WHERE key = ?", "values": ["local"]}],
    })
}

pub fn problem<'a>(codes: impl Iterator<Item = &'a str>) -> Value {
    let code = one_of(&Vec::from_iter(codes));
    object([("status", count()), ("title", text()), ("code", code), ("detail", text())])
}

pub fn token() -> Value {
    object([("token", text()), ("role", text()), ("expires_in", count())])
}

pub fn load_report() -> Value {
    let row = object([("row", count())]);
    let failure = json!({"allOf": [row, problem(Code::ALL.iter().map(|(name, _)| *name))]});
    object([("read", count()), ("written", count()), ("failed", array(failure))])
}

pub fn operation() -> Value {
    let seconds = json!({"type": "number"});
    let (rows, warnings) = (array(row()), array(text()));
    object([("operation", text()), ("seconds", seconds), ("warnings", warnings), ("rows", rows)])
}

pub fn waited() -> Value {
    object([("done", flag())])
}

pub fn top() -> Value {
    object(TOP_VIEWS.map(|view| (view, array(row()))))
}

pub fn ring() -> Value {
    let ids = || array(text());
    let range =
        object([("first", text()), ("last", text()), ("replicas", ids()), ("will_be", ids())]);
    with_optional(object([("shares", array(row()))]), "ranges", array(range))
}

pub fn cluster() -> Value {
    let ring = array(object([("token", text()), ("node", text())]));
    let cluster = object([("id", text()), ("epoch", count()), ("ring", ring)]);
    VIEWS.iter().fold(cluster, |cluster, view| with_optional(cluster, view, array(row())))
}

pub fn keyspaces() -> Value {
    object([("keyspaces", array(keyspace()))])
}

pub fn keyspace() -> Value {
    let replication = json!({
        "type": ["integer", "object", "null"],
        "description": "How many replicas there are: in all, or in each datacentre",
    });
    let keyspace = object([
        ("name", text()),
        ("system", flag()),
        ("replication", replication),
        ("sloppy_quorum", flag()),
        ("tables", array(text())),
        ("types", array(text())),
    ]);
    with_optional(keyspace, "cql", text())
}

pub fn tables() -> Value {
    object([("tables", array(table()))])
}

pub fn table() -> Value {
    let column = object([
        ("name", text()),
        ("type", text()),
        ("kind", one_of(&["partition_key", "clustering", "static", "regular"])),
        ("order", or_null(one_of(&["asc", "desc"]))),
        ("family", flag()),
    ]);
    let table = object([
        ("keyspace", text()),
        ("name", text()),
        ("columns", array(column)),
        ("causal", flag()),
        ("indexes", array(text())),
    ]);
    with_optional(table, "cql", text())
}
