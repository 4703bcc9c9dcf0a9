use std::borrow::Cow;
use std::fmt::Write;

use super::{Dialect, check_size};
use crate::value::calendar::NANOS_PER_DAY;
use crate::value::collection::elements_with_nulls;
use crate::value::{InvalidValue, Type};

type Result<T> = std::result::Result<T, InvalidValue>;

/// What `toJson` gives. It alone takes an empty number, or the like, for null.
pub fn to_json(kind: &Type, value: Option<&[u8]>) -> Result<String> {
    let keeps_empty = matches!(kind, Type::Ascii | Type::Text | Type::Blob) || kind.is_composite();
    written(kind, value.filter(|value| keeps_empty || !value.is_empty()), Dialect::Cassandra)
}

/// Appends a value, so that [`from_exact_json`](super::from_exact_json) reads the same one back.
#[inline]
pub fn put_exact_json(out: &mut String, kind: &Type, value: Option<&[u8]>) -> Result<()> {
    put(out, kind, value, Dialect::Exact)
}

fn written(kind: &Type, value: Option<&[u8]>, dialect: Dialect) -> Result<String> {
    let mut out = String::new();
    put(&mut out, kind, value, dialect).map(|()| out)
}

/// A row of SELECT JSON, from the name, type and value of each selector.
pub fn row_to_json<'a>(
    columns: impl IntoIterator<Item = (&'a str, &'a Type, Option<&'a [u8]>)>,
) -> Result<String> {
    let mut out = String::new();
    put_object(&mut out, columns, Dialect::Cassandra).map(|()| out)
}

fn put(out: &mut String, kind: &Type, value: Option<&[u8]>, dialect: Dialect) -> Result<()> {
    match value {
        None => out.push_str("null"),
        Some([]) if !matches!(kind, Type::Blob | Type::User { .. }) => out.push_str("\"\""),
        Some(value) if kind.is_composite() => put_composite(out, kind, value, dialect)?,
        Some(value) => match kind {
            Type::Text if let Ok(text) = str::from_utf8(value) => put_json_string(out, text),
            // A driver can store a time that no day has, and that would print as another.
            Type::Time if dialect == Dialect::Exact && !is_time_of_day(value) => {
                put(out, &Type::BigInt, Some(value), dialect)?
            }
            _ => put_scalar(out, kind, &kind.print(value)?.unwrap_or_default(), dialect),
        },
    }
    check_size(out.len())
}

fn is_time_of_day(value: &[u8]) -> bool {
    value.try_into().is_ok_and(|nanos| (0..NANOS_PER_DAY).contains(&i64::from_be_bytes(nanos)))
}

fn put_scalar(out: &mut String, kind: &Type, text: &str, dialect: Dialect) {
    match kind {
        Type::Float | Type::Double if text.ends_with(char::is_alphabetic) => match dialect {
            Dialect::Cassandra => out.push_str("null"),
            Dialect::Exact => put_json_string(out, text),
        },
        Type::Timestamp => put_json_string(out, &text.replace('T', " ")),
        _ if kind.is_number() || *kind == Type::Boolean => out.push_str(text),
        _ => put_json_string(out, text),
    }
}

fn put_composite(out: &mut String, kind: &Type, value: &[u8], dialect: Dialect) -> Result<()> {
    let mut parts = match kind {
        Type::List { .. } => elements_with_nulls(value)?,
        _ => kind.split(value)?,
    };
    if let Type::Tuple(_) | Type::User { .. } = kind {
        parts.resize(kind.parts().count(), None);
    }
    match kind {
        Type::User { definition, .. } => {
            let fields = definition.fields.iter().zip(parts);
            put_object(
                out,
                fields.map(|(field, part)| (&field.name[..], &field.kind, part)),
                dialect,
            )
        }
        Type::Map { key, value, .. } => {
            put_all(out, ['{', '}'], parts.chunks(2), dialect, |out, entry| {
                match written(key, entry[0], dialect)? {
                    name if name.starts_with('"') => out.push_str(&name),
                    name => put_json_string(out, &name),
                }
                out.push_str(dialect.spaced(": "));
                put(out, value, entry[1], dialect)
            })
        }
        _ => {
            let parts = parts.into_iter().zip(kind.part_types());
            put_all(out, ['[', ']'], parts, dialect, |out, (part, kind)| {
                put(out, kind, part, dialect)
            })
        }
    }
}

/// A name with capitals is in quotes of its own, as in a statement.
fn put_object<'a>(
    out: &mut String,
    members: impl IntoIterator<Item = (&'a str, &'a Type, Option<&'a [u8]>)>,
    dialect: Dialect,
) -> Result<()> {
    put_all(out, ['{', '}'], members, dialect, |out, (name, kind, value)| {
        let has_capitals = name.contains(char::is_uppercase);
        put_json_string(
            out,
            &if has_capitals { format!("\"{name}\"").into() } else { Cow::from(name) },
        );
        out.push_str(dialect.spaced(": "));
        put(out, kind, value, dialect)
    })
}

fn put_all<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    dialect: Dialect,
    put_item: impl Fn(&mut String, T) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        out.push_str(if index > 0 { dialect.spaced(", ") } else { "" });
        put_item(out, item)?;
    }
    out.push(close);
    Ok(())
}

/// Unlike `serde_json`, Cassandra writes the hex digits of an escape in capitals.
pub fn put_json_string(out: &mut String, text: &str) {
    let needs_escape = |byte| (byte < b' ') | (byte == b'"') | (byte == b'\\');
    // With no early exit, the compiler looks at many bytes at once.
    if !text.bytes().fold(false, |found, byte| found | needs_escape(byte)) {
        return out.extend(["\"", text, "\""]);
    }
    out.push('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => out.extend(['\\', character]),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            ..' ' => _ = write!(out, "\\u{:04X}", character as u32),
            _ => out.push(character),
        }
    }
    out.push('"');
}
