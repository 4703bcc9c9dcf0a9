//! JSON is taken apart one level at a time, as the type asks. So no text, however deep, is
//! followed further than its type goes, and numbers keep their digits.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Dialect, check_size};
use crate::schema::Table;
use crate::value::number::Number;
use crate::value::{InvalidValue, Type, quote_name};

type Result<T> = std::result::Result<T, InvalidValue>;
type Object<'a> = BTreeMap<String, &'a RawValue>;

/// A value or null, under the index of each column that INSERT JSON names.
pub type JsonRow = BTreeMap<usize, Option<Vec<u8>>>;

/// What `fromJson` gives.
pub fn from_json(kind: &Type, text: &str) -> Result<Option<Vec<u8>>> {
    Reading::default().value(kind, parse(text)?)
}

/// Reads a value, and keeps every digit. Most text is not even copied.
#[inline]
pub fn from_exact_json<'a>(kind: &Type, json: &'a RawValue) -> Result<Option<Cow<'a, [u8]>>> {
    match json.get().as_bytes() {
        [b'"', text @ .., b'"'] if *kind == Type::Text && !text.contains(&b'\\') => {
            Ok(Some(text.into()))
        }
        _ => Ok(Reading::exact().value(kind, json)?.map(Cow::Owned)),
    }
}

/// The same, from what a JSON string holds. Any value may be spelled so.
#[inline]
pub fn from_json_string<'a>(kind: &Type, text: &'a str) -> Result<Cow<'a, [u8]>> {
    match kind {
        Type::Text => Ok(text.as_bytes().into()),
        _ => Reading::exact().string(kind, text).map(Cow::Owned),
    }
}

pub fn row_from_json(table: &Table, text: &str) -> Result<JsonRow> {
    let (mut reading, mut row) = (Reading::default(), JsonRow::new());
    for (name, json) in members(text)? {
        let Some(index) = table.columns.iter().position(|column| column.name == name) else {
            let hint = case_hint(&name, table.columns.iter().map(|column| &column.name));
            let name = excerpt(&name);
            return Err(format!("the JSON names {name}, which is no column{hint}").into());
        };
        let value = reading.value(&table.columns[index].kind, json);
        row.insert(index, value.map_err(|cause| format!("in the JSON for {name}, {cause}"))?);
    }
    Ok(row)
}

#[derive(Default)]
struct Reading {
    dialect: Dialect,
    /// The bytes of the lengths before all the parts so far.
    overhead: usize,
}

impl Reading {
    fn exact() -> Self {
        Self { dialect: Dialect::Exact, overhead: 0 }
    }

    fn value(&mut self, kind: &Type, json: &RawValue) -> Result<Option<Vec<u8>>> {
        match json.get() {
            "null" => Ok(None),
            text if text.starts_with('"') => self.string(kind, &parse::<String>(text)?).map(Some),
            text if kind.is_composite() => self.composite(kind, text).map(Some),
            text => bare(kind, text, self.dialect).map(Some),
        }
    }

    /// Any value may be spelled in a string, as the keys of a map must be.
    fn string(&mut self, kind: &Type, text: &str) -> Result<Vec<u8>> {
        let is_exact = self.dialect == Dialect::Exact;
        match kind {
            _ if is_exact && text.is_empty() && kind.validate(&[]).is_ok() => Ok(Vec::new()),
            _ if kind.is_composite() => self.composite(kind, text),
            Type::Time if is_exact && text.parse::<i64>().is_ok() => bare(kind, text, self.dialect),
            Type::Blob => scalar(kind, text),
            Type::Duration if text.is_empty() => scalar(kind, "0s"),
            _ if text.is_empty() && kind.validate(&[]).is_ok() => Ok(Vec::new()),
            _ => scalar(kind, text),
        }
    }

    fn composite(&mut self, kind: &Type, text: &str) -> Result<Vec<u8>> {
        let mut parts = Vec::new();
        match kind {
            Type::Map { key, value, .. } => {
                for (name, json) in shaped::<Object>(text, '{', kind)? {
                    parts.extend([Some(self.string(key, &name)?), self.value(value, json)?]);
                }
            }
            Type::User { definition, .. } => {
                let mut members = members(text)?;
                for field in &definition.fields {
                    let json = members.remove(&field.name);
                    parts.push(json.map_or(Ok(None), |json| self.value(&field.kind, json))?);
                }
                if let Some(name) = members.keys().next() {
                    let hint = case_hint(name, definition.fields.iter().map(|field| &field.name));
                    let name = excerpt(name);
                    return Err(format!("{} has no field {name}{hint}", definition.name).into());
                }
            }
            _ => {
                let items: Vec<&RawValue> = shaped(text, '[', kind)?;
                if matches!(kind, Type::Tuple(fields) if fields.len() != items.len()) {
                    return Err(format!("{kind} cannot be made of {} items", items.len()).into());
                }
                for (json, kind) in items.into_iter().zip(kind.part_types()) {
                    parts.push(self.value(kind, json)?);
                }
            }
        }
        self.overhead += 4 * parts.len();
        check_size(self.overhead)?;
        kind.pack(&parts)
    }
}

/// A value that is not in quotes.
fn bare(kind: &Type, text: &str, dialect: Dialect) -> Result<Vec<u8>> {
    let has_fraction = text.contains(['.', 'e', 'E']);
    match kind {
        Type::Decimal if has_fraction && dialect == Dialect::Cassandra => decimal(text),
        Type::Time if dialect == Dialect::Exact => scalar(&Type::BigInt, text),
        Type::Boolean | Type::Timestamp => scalar(kind, text),
        _ if kind.is_number() => scalar(kind, text),
        _ => Err(mismatch(kind, text)),
    }
}

/// Cassandra reads it as a double first, so `1.10` is 1.1 and `1e3` is 1000.0. We give it that
/// scale too, but only where the value stays the same.
fn decimal(text: &str) -> Result<Vec<u8>> {
    let kind = &Type::Decimal;
    let exact = scalar(kind, text)?;
    let rounded = text.parse().ok().and_then(|double| Number::Double(double).encode(kind).ok());
    Ok(rounded.filter(|rounded| kind.compare(rounded, &exact).is_eq()).unwrap_or(exact))
}

fn scalar(kind: &Type, text: &str) -> Result<Vec<u8>> {
    kind.parse(text).map_err(|cause| format!("{}: {cause}", mismatch(kind, text)).into())
}

/// The members of an object, under names that are read as in a statement.
fn members(text: &str) -> Result<Object<'_>> {
    let name = |key: String| match key.strip_prefix('"').and_then(|key| key.strip_suffix('"')) {
        Some(quoted) => quoted.into(),
        None => key.to_lowercase(),
    };
    let object: Object = shaped(text, '{', &"object")?;
    Ok(object.into_iter().map(|(key, json)| (name(key), json)).collect())
}

/// The end of a message about the unknown name `wrong`, if a `known` one differs only in case.
fn case_hint<'a>(wrong: &str, mut known: impl Iterator<Item = &'a String>) -> String {
    let wrong = wrong.to_lowercase();
    match known.find(|name| name.to_lowercase() == wrong) {
        None => String::new(),
        Some(name) if *name == wrong => format!("; did you mean {}?", quote_name(name)),
        Some(name) => format!(
            "; did you mean {}? In JSON, a name with capitals has quotes of its own: {}",
            quote_name(name),
            serde_json::Value::from(format!("\"{name}\""))
        ),
    }
}

fn shaped<'a, T: Deserialize<'a>>(
    text: &'a str,
    open: char,
    kind: &impl std::fmt::Display,
) -> Result<T> {
    if text.trim_start().starts_with(open) { parse(text) } else { Err(mismatch(kind, text)) }
}

fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T> {
    serde_json::from_str(text).map_err(|cause| format!("the text is not JSON: {cause}").into())
}

fn mismatch(kind: &impl std::fmt::Display, text: &str) -> InvalidValue {
    format!("{} is no valid {kind}", excerpt(text)).into()
}

fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(60)]
}
