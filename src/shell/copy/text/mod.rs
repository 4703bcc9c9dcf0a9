//! Values as a file spells them, both ways.

mod composite;
mod moment;
mod number;
#[cfg(test)]
mod tests;

use anyhow::{Result, anyhow, bail};
use quoit_model::value::Type;
use scylla::frame::response::result::{ColumnType, NativeType};
use scylla::value::CqlValue;

pub use self::moment::{Ambiguous, DateOrder};
use crate::client::{EMPTY_VALUE, show};

/// How a file spells the values that people spell in several ways. Inside a collection, values are
/// written as CQL literals whatever the style.
#[derive(Clone, Debug)]
pub struct Style {
    pub decimal_mark: char,
    pub thousands_mark: Option<char>,
    /// True, then false.
    pub truths: [String; 2],
    pub moment_format: Option<String>,
}

impl Default for Style {
    fn default() -> Self {
        let truths = ["true".into(), "false".into()];
        Self { decimal_mark: '.', thousands_mark: None, truths, moment_format: None }
    }
}

impl Style {
    pub(super) fn set_moment_format(&mut self, format: &str) -> Result<()> {
        self.moment_format = Some(moment::checked_format(format)?);
        Ok(())
    }

    pub fn write(&self, value: &CqlValue) -> String {
        use CqlValue::{BigInt, Counter, Decimal, Double, Float, Int, SmallInt, TinyInt, Varint};
        match value {
            CqlValue::Empty => EMPTY_VALUE.into(),
            CqlValue::Boolean(truth) => self.truths[usize::from(!truth)].clone(),
            CqlValue::Date(day) => moment::write_date(day.0, self.moment_format.as_deref()),
            CqlValue::Timestamp(time) => match &self.moment_format {
                Some(format) => moment::write_timestamp(time.0, format),
                None => show(Some(value)),
            },
            BigInt(_) | Counter(_) | Decimal(_) | Double(_) | Float(_) | Int(_) | SmallInt(_)
            | TinyInt(_) | Varint(_) => number::with_marks(show(Some(value)), self),
            _ => show(Some(value)),
        }
    }
}

/// Reads the values of one column.
#[derive(Clone)]
pub struct Parser {
    kind: ColumnType<'static>,
    style: Style,
    null: String,
    pub date_order: Option<DateOrder>,
}

impl Parser {
    pub fn new(kind: ColumnType<'static>, style: Style, null: String) -> Self {
        let date_order = style.moment_format.as_deref().and_then(DateOrder::of_format);
        Self { kind, style, null, date_order }
    }

    pub fn is_text(&self) -> bool {
        matches!(self.kind, ColumnType::Native(NativeType::Text | NativeType::Ascii))
    }

    /// Whether this is a fraction that cannot be read, but could be with a decimal comma.
    pub fn needs_decimal_comma(&self, text: &str) -> bool {
        let reads = |style: &Style| number::read_fraction(&Type::Decimal, text, style).is_ok();
        let with_comma =
            |mark| Style { decimal_mark: ',', thousands_mark: Some(mark), ..Style::default() };
        is_fraction(&self.kind)
            && text.contains(',')
            && !reads(&self.style)
            && ".' \u{a0}\u{202f}".chars().any(|mark| reads(&with_comma(mark)))
    }

    /// Appends the value's bytes in the native protocol.
    pub fn read(&self, text: &str, out: &mut Vec<u8>) -> Result<()> {
        match &self.kind {
            ColumnType::Native(kind) => self.scalar(kind, text, out),
            _ if text == EMPTY_VALUE => Ok(()),
            kind => composite::read(self, kind, text, out),
        }
    }

    fn scalar(&self, native: &NativeType, text: &str, out: &mut Vec<u8>) -> Result<()> {
        let kind = scalar_type(native)?;
        let (format, order) = (self.style.moment_format.as_deref(), self.date_order);
        let parse = |text: &str| kind.parse(text).map_err(|error| anyhow!(error.0));
        match kind {
            Type::Text => out.extend_from_slice(text.as_bytes()),
            Type::Ascii => out.extend(parse(text)?),
            _ if text == EMPTY_VALUE => {}
            Type::TinyInt | Type::SmallInt | Type::Int | Type::BigInt | Type::VarInt => {
                number::read_whole(&kind, text, &self.style, out)?;
            }
            Type::Float | Type::Double | Type::Decimal => {
                out.extend(number::read_fraction(&kind, text, &self.style)?);
            }
            Type::Boolean => {
                let [yes, no] = &self.style.truths;
                let words = [(yes.as_str(), 1), (no, 0), ("true", 1), ("false", 0)];
                match words.iter().find(|(word, _)| word.eq_ignore_ascii_case(text)) {
                    Some((_, truth)) => out.push(*truth),
                    None => bail!("expected {yes} or {no}; BOOLSTYLE gives other words"),
                }
            }
            Type::Date => out.extend(moment::read_date(text, format, order)?),
            Type::Timestamp => out.extend(moment::read_timestamp(text, format, order)?),
            Type::Time => out.extend(parse(&moment::clock(text)?)?),
            _ => out.extend(parse(text)?),
        }
        Ok(())
    }
}

pub fn is_fraction(kind: &ColumnType) -> bool {
    matches!(kind, ColumnType::Native(NativeType::Decimal | NativeType::Double | NativeType::Float))
}

fn scalar_type(native: &NativeType) -> Result<Type> {
    Ok(match native {
        NativeType::Ascii => Type::Ascii,
        NativeType::BigInt | NativeType::Counter => Type::BigInt,
        NativeType::Blob => Type::Blob,
        NativeType::Boolean => Type::Boolean,
        NativeType::Date => Type::Date,
        NativeType::Decimal => Type::Decimal,
        NativeType::Double => Type::Double,
        NativeType::Duration => Type::Duration,
        NativeType::Float => Type::Float,
        NativeType::Inet => Type::Inet,
        NativeType::Int => Type::Int,
        NativeType::SmallInt => Type::SmallInt,
        NativeType::Text => Type::Text,
        NativeType::Time => Type::Time,
        NativeType::Timestamp => Type::Timestamp,
        NativeType::Timeuuid => Type::TimeUuid,
        NativeType::TinyInt => Type::TinyInt,
        NativeType::Uuid => Type::Uuid,
        NativeType::Varint => Type::VarInt,
        other => bail!("COPY FROM cannot load the type {other:?}"),
    })
}
