//! Names and strings, as CQL text spells them.

use std::borrow::Cow;

use super::Type;

/// Whether a lower-case word must be quoted to be a name.
#[rustfmt::skip]
pub fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "add" | "allow" | "alter" | "and" | "apply" | "asc" | "authorize" | "batch" | "begin" | "by"
        | "columnfamily" | "create" | "delete" | "desc" | "describe" | "drop" | "entries"
        | "execute" | "false" | "from" | "full" | "grant" | "if" | "in" | "index" | "infinity"
        | "insert" | "into" | "is" | "keyspace" | "limit" | "materialized" | "modify" | "nan"
        | "norecursive" | "not" | "null" | "of" | "on" | "or" | "order" | "primary" | "rename"
        | "revoke" | "schema" | "select" | "set" | "table" | "to" | "token" | "true" | "truncate"
        | "unlogged" | "update" | "use" | "using" | "view" | "where" | "with"
    )
}

/// The name, in quotes if it would not be read back without them.
pub fn quote_name(name: &str) -> Cow<'_, str> {
    match is_plain(name) && !is_reserved(name) {
        true => name.into(),
        false => format!("\"{}\"", name.replace('"', "\"\"")).into(),
    }
}

pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// Whether a lower-case word must be quoted to name a user type, though not to name other things.
pub fn is_reserved_for_types(word: &str) -> bool {
    Type::scalar(word).is_some()
        || matches!(word, "bitstring" | "byte" | "complex" | "enum" | "interval" | "macaddr")
}

pub fn quote_type_name(name: &str) -> Cow<'_, str> {
    if is_reserved_for_types(name) { format!("\"{name}\"").into() } else { quote_name(name) }
}

pub(super) fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}
