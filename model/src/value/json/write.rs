use std::borrow::Cow;
use std::fmt::Write;

use super::check_size;
use crate::value::collection::elements_with_nulls;
use crate::value::{InvalidValue, Type};

type Result<T> = std::result::Result<T, InvalidValue>;

/// What `toJson` gives. It alone takes an empty number, or the like, for null.
pub fn to_json(kind: &Type, value: Option<&[u8]>) -> Result<String> {
    let keeps_empty = matches!(kind, Type::Ascii | Type::Text | Type::Blob) || kind.is_composite();
    written(kind, value.filter(|value| keeps_empty || !value.is_empty()))
}

fn written(kind: &Type, value: Option<&[u8]>) -> Result<String> {
    let mut out = String::new();
    put(&mut out, kind, value).map(|()| out)
}

/// A row of SELECT JSON, from the name, type and value of each selector.
pub fn row_to_json<'a>(
    columns: impl IntoIterator<Item = (&'a str, &'a Type, Option<&'a [u8]>)>,
) -> Result<String> {
    let mut out = String::new();
    put_object(&mut out, columns).map(|()| out)
}

fn put(out: &mut String, kind: &Type, value: Option<&[u8]>) -> Result<()> {
    match value {
        None => out.push_str("null"),
        Some([]) if !matches!(kind, Type::Blob | Type::User { .. }) => out.push_str("\"\""),
        Some(value) if kind.is_composite() => put_composite(out, kind, value)?,
        Some(value) => put_scalar(out, kind, &kind.print(value)?.unwrap_or_default()),
    }
    check_size(out.len())
}

fn put_scalar(out: &mut String, kind: &Type, text: &str) {
    match kind {
        Type::Float | Type::Double if text.ends_with(char::is_alphabetic) => out.push_str("null"),
        Type::Timestamp => put_string(out, &text.replace('T', " ")),
        _ if kind.is_number() || *kind == Type::Boolean => out.push_str(text),
        _ => put_string(out, text),
    }
}

fn put_composite(out: &mut String, kind: &Type, value: &[u8]) -> Result<()> {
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
            put_object(out, fields.map(|(field, part)| (&field.name[..], &field.kind, part)))
        }
        Type::Map { key, value, .. } => put_all(out, ['{', '}'], parts.chunks(2), |out, entry| {
            match written(key, entry[0])? {
                name if name.starts_with('"') => out.push_str(&name),
                name => put_string(out, &name),
            }
            out.push_str(": ");
            put(out, value, entry[1])
        }),
        _ => {
            let parts = parts.into_iter().zip(kind.part_types());
            put_all(out, ['[', ']'], parts, |out, (part, kind)| put(out, kind, part))
        }
    }
}

/// A name with capitals is in quotes of its own, as in a statement.
fn put_object<'a>(
    out: &mut String,
    members: impl IntoIterator<Item = (&'a str, &'a Type, Option<&'a [u8]>)>,
) -> Result<()> {
    put_all(out, ['{', '}'], members, |out, (name, kind, value)| {
        let has_capitals = name.contains(char::is_uppercase);
        put_string(out, &if has_capitals { format!("\"{name}\"").into() } else { Cow::from(name) });
        out.push_str(": ");
        put(out, kind, value)
    })
}

fn put_all<T>(
    out: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    put_item: impl Fn(&mut String, T) -> Result<()>,
) -> Result<()> {
    out.push(open);
    for (index, item) in items.into_iter().enumerate() {
        out.push_str(if index > 0 { ", " } else { "" });
        put_item(out, item)?;
    }
    out.push(close);
    Ok(())
}

/// Unlike `serde_json`, Cassandra writes the hex digits of an escape in capitals.
fn put_string(out: &mut String, text: &str) {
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
