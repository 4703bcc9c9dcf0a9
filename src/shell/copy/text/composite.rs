//! Collections, tuples, user types and vectors: as CQL literals, or as cqlsh loosens them, with
//! dates and times unquoted and nothing at all for a null.
//!
//! The type leads the reading, so nesting goes no deeper than the type's.

use anyhow::{Context, Result, anyhow, bail, ensure};
use quoit_model::value::Type;
use scylla::deserialize::FrameSlice;
use scylla::deserialize::value::DeserializeValue;
use scylla::frame::response::result::{CollectionType, ColumnType, NativeType, UserDefinedType};
use scylla::serialize::value::SerializeValue;
use scylla::serialize::writers::CellWriter;
use scylla::value::CqlValue;

use super::{Parser, Style};
use crate::client::EMPTY_VALUE;
use crate::shell::tokens::{quoted_length, tokens};

pub fn read(parser: &Parser, kind: &ColumnType, text: &str, out: &mut Vec<u8>) -> Result<()> {
    let style = Style { decimal_mark: '.', thousands_mark: None, ..parser.style.clone() };
    let literals =
        Parser { style: Style { moment_format: None, ..style.clone() }, ..parser.clone() };
    let mut reader = Reader { rest: text, parser: Parser { style, ..parser.clone() }, literals };
    let value = reader.element(kind, false)?;
    ensure!(reader.rest.trim().is_empty(), "text follows its closing bracket");
    value.serialize(kind, CellWriter::new_without_size(out))?;
    Ok(())
}

struct Reader<'a> {
    rest: &'a str,
    parser: Parser,
    /// For what is in quotes, which is spelled as in CQL whatever DATETIMEFORMAT says.
    literals: Parser,
}

impl<'a> Reader<'a> {
    fn field(&mut self, kind: &ColumnType) -> Result<Option<CqlValue>> {
        self.rest = self.rest.trim_start();
        let start = self.rest;
        let after = |null: &str| {
            start.strip_prefix(null).filter(|rest| rest.trim_start().starts_with([',', ')', '}']))
        };
        if let Some(rest) = ["null", "NULL", ""].into_iter().find_map(after) {
            self.rest = rest;
            return Ok(None);
        }
        // cqlsh puts the NULL option here too. We do not, so where it spells a value, as NaN
        // does, it is that value. Text would be in quotes.
        let is_text = matches!(kind, ColumnType::Native(NativeType::Ascii | NativeType::Text));
        match (after(&self.parser.null), self.element(kind, false)) {
            (Some(rest), value) if is_text || value.is_err() => {
                self.rest = rest;
                Ok(None)
            }
            (_, value) => value.map(Some),
        }
    }

    fn element(&mut self, kind: &ColumnType, is_key: bool) -> Result<CqlValue> {
        match kind {
            ColumnType::Native(native) => self.scalar(native, is_key),
            _ if self.eat(EMPTY_VALUE) => Ok(CqlValue::Empty),
            ColumnType::Collection { typ: CollectionType::List(item), .. } => {
                self.items(|reader, _| reader.element(item, false)).map(CqlValue::List)
            }
            ColumnType::Collection { typ: CollectionType::Set(item), .. } => {
                self.items(|reader, _| reader.element(item, false)).map(CqlValue::Set)
            }
            ColumnType::Collection { typ: CollectionType::Map(key, value), .. } => {
                let pairs = self.items(|reader, _| {
                    let key = reader.element(key, true)?;
                    reader.expect(":")?;
                    Ok((key, reader.element(value, false)?))
                });
                pairs.map(CqlValue::Map)
            }
            ColumnType::Vector { typ, dimensions } => {
                let items = self.items(|reader, _| reader.element(typ, false))?;
                ensure!(items.len() == usize::from(*dimensions), "expected {dimensions} elements");
                Ok(CqlValue::Vector(items))
            }
            ColumnType::Tuple(kinds) => {
                let fields = self.items(|reader, index| {
                    reader.field(kinds.get(index).context("the tuple has too many fields")?)
                });
                fields.map(CqlValue::Tuple)
            }
            ColumnType::UserDefinedType { definition, .. } => self.user_type(definition),
            other => bail!("COPY FROM cannot load the type {other:?}"),
        }
    }

    fn user_type(&mut self, definition: &UserDefinedType) -> Result<CqlValue> {
        let kinds = &definition.field_types;
        let mut fields = Vec::from_iter(kinds.iter().map(|(name, _)| (name.to_string(), None)));
        self.items(|reader, _| {
            let name = reader.quoted()?.unwrap_or_else(|| reader.bare(":").into());
            reader.expect(":")?;
            // cqlsh gives only the position of a field whose name Python could not have.
            let position = || name.strip_prefix("field_")?.strip_suffix('_')?.parse().ok();
            let index = (kinds.iter().position(|(known, _)| *known == name))
                .or_else(|| kinds.iter().position(|(known, _)| known.eq_ignore_ascii_case(&name)))
                .or_else(|| position().filter(|&index| index < kinds.len()))
                .with_context(|| format!("{} has no field {name:?}", definition.name))?;
            fields[index].1 = reader.field(&kinds[index].1)?;
            Ok(())
        })?;
        let (keyspace, name) = (definition.keyspace.to_string(), definition.name.to_string());
        Ok(CqlValue::UserDefinedType { keyspace, name, fields })
    }

    /// What is between brackets of any shape.
    fn items<T>(&mut self, mut item: impl FnMut(&mut Self, usize) -> Result<T>) -> Result<Vec<T>> {
        let brackets = [("[", "]"), ("{", "}"), ("(", ")")].into_iter().find(|it| self.eat(it.0));
        let (_, close) = brackets.context("expected a bracket, as in ['a', 'b'] or {'a': 1}")?;
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(",").map_err(|_| anyhow!("expected a comma or {close}"))?;
            }
            items.push(item(self, items.len())?);
        }
        Ok(items)
    }

    fn scalar(&mut self, native: &NativeType, is_key: bool) -> Result<CqlValue> {
        use NativeType::{Ascii, Date, Duration, Inet, Text, Time, Timestamp};
        let mut bytes = Vec::new();
        match (self.quoted()?, native) {
            // In quotes it is CQL's number for a date, which is not cqlsh's.
            (Some(text), Date) if text.parse::<u32>().is_ok() => bytes = Type::Date.parse(&text)?,
            (Some(text), Timestamp) if let Ok(millis) = text.parse::<i64>() => {
                bytes.extend(millis.to_be_bytes());
            }
            (Some(text), _) => self.literals.scalar(native, &text, &mut bytes)?,
            (None, _) => {
                let text = self.bare(match native {
                    _ if !is_key => ",",
                    Inet | Time | Timestamp => ": ",
                    _ => ":",
                });
                let text = if text.is_empty() && *native == Duration { "0s" } else { text };
                let is_text = matches!(native, Ascii | Text);
                let is_missing = text.is_empty() || is_text && text == "null";
                ensure!(!is_missing, "an element is missing");
                self.parser.scalar(native, text, &mut bytes)?;
            }
        }
        let kind = ColumnType::Native(native.clone());
        Ok(CqlValue::deserialize(&kind, Some(FrameSlice::new_borrowed(&bytes)))?)
    }

    fn quoted(&mut self) -> Result<Option<String>> {
        self.rest = self.rest.trim_start();
        if !self.rest.starts_with(['\'', '"']) {
            return Ok(None);
        }
        let length = quoted_length(self.rest).context("a quote in it is never closed")?;
        let (text, rest) = self.rest.split_at(length);
        self.rest = rest;
        // In JSON a backslash is an escape, and in CQL it is not.
        ensure!(!(text.starts_with('"') && text.contains('\\')), "put text in single quotes");
        Ok(tokens(text).next().map(|token| token.unquoted()))
    }

    /// Up to a comma, a closing bracket or `stop`.
    fn bare(&mut self, stop: &str) -> &'a str {
        let ends_at = |&at: &usize| {
            let rest = &self.rest[at..];
            rest.starts_with([',', ']', '}', ')']) || rest.starts_with(stop)
        };
        let length = self.rest.char_indices().map(|(at, _)| at).find(ends_at);
        let (text, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
        self.rest = rest;
        text.trim()
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        ensure!(self.eat(symbol), "expected {symbol:?}");
        Ok(())
    }
}
