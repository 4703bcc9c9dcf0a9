//! CQL values as people read them: as literals, but unquoted outside collections.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use quoit_cql_lite::identifier;
use quoit_model::value::{Type, tuple_fields};
use scylla::deserialize::FrameSlice;
use scylla::deserialize::value::DeserializeValue;
use scylla::frame::response::result::{CollectionType, ColumnType, NativeType};
use scylla::serialize::value::SerializeValue;
use scylla::serialize::writers::CellWriter;
use scylla::value::{CqlDuration, CqlValue};

use super::Align;

/// A value of no bytes, in a type whose values are not text.
pub const EMPTY_VALUE: &str = "0x";
/// The years 0 to 9999. Any other timestamp is shown as its number, which CQL accepts.
const SPELLED_MILLIS: RangeInclusive<i64> = -62_167_219_200_000..=253_402_300_799_999;

pub(super) fn alignment(kind: &ColumnType) -> Align {
    use NativeType::{BigInt, Counter, Decimal, Double, Float, Int, SmallInt, TinyInt, Varint};
    match kind {
        ColumnType::Native(
            BigInt | Counter | Decimal | Double | Float | Int | SmallInt | TinyInt | Varint,
        ) => Align::Right,
        _ => Align::Left,
    }
}

/// A server may send what the driver refuses. A list with nulls, as `ttl` gives, becomes its text,
/// and anything else its bytes.
pub fn decode(kind: &ColumnType, bytes: &[u8]) -> CqlValue {
    let list_with_nulls = || {
        let ColumnType::Collection { typ: CollectionType::List(item), .. } = kind else {
            return None;
        };
        let items = tuple_fields(bytes.get(4..)?).ok()?.into_iter();
        let items = items.map(|bytes| literal(bytes.map(|it| decode(item, it)).as_ref()));
        Some(CqlValue::Text(enclose('[', items, ']')))
    };
    let value = CqlValue::deserialize(kind, Some(FrameSlice::new_borrowed(bytes)));
    value.ok().or_else(list_with_nulls).unwrap_or_else(|| CqlValue::Blob(bytes.into()))
}

pub fn show(value: Option<&CqlValue>) -> String {
    let Some(value) = value else { return "null".into() };
    match value {
        CqlValue::Empty => String::new(),
        CqlValue::Ascii(text) | CqlValue::Text(text) => text.clone(),
        CqlValue::Blob(bytes) => format!("0x{:x}", bytes::Bytes::copy_from_slice(bytes)),
        CqlValue::Boolean(truth) => truth.to_string(),
        CqlValue::TinyInt(number) => number.to_string(),
        CqlValue::SmallInt(number) => number.to_string(),
        CqlValue::Int(number) => number.to_string(),
        CqlValue::BigInt(number) => number.to_string(),
        CqlValue::Counter(counter) => counter.0.to_string(),
        CqlValue::Varint(number) => {
            BigInt::from_signed_bytes_be(number.as_signed_bytes_be_slice()).to_string()
        }
        CqlValue::Decimal(number) => {
            let (digits, scale) = number.as_signed_be_bytes_slice_and_exponent();
            decimal(BigInt::from_signed_bytes_be(digits), scale.into())
        }
        CqlValue::Float(number) => float(number),
        CqlValue::Double(number) => float(number),
        CqlValue::Date(day) => show_date(day.0),
        CqlValue::Time(nanoseconds) => print(Type::Time, &nanoseconds.0.to_be_bytes()),
        CqlValue::Timestamp(milliseconds) => timestamp(milliseconds.0),
        CqlValue::Duration(length) => duration(length),
        CqlValue::Inet(address) => address.to_string(),
        CqlValue::Uuid(id) => id.to_string(),
        CqlValue::Timeuuid(id) => id.to_string(),
        CqlValue::List(items) | CqlValue::Vector(items) => {
            enclose('[', items.iter().map(|item| literal(Some(item))), ']')
        }
        CqlValue::Set(items) => enclose('{', items.iter().map(|item| literal(Some(item))), '}'),
        CqlValue::Tuple(items) => {
            enclose('(', items.iter().map(|item| literal(item.as_ref())), ')')
        }
        CqlValue::Map(pairs) => {
            let pair =
                |(key, value): &_| format!("{}: {}", literal(Some(key)), literal(Some(value)));
            enclose('{', pairs.iter().map(pair), '}')
        }
        CqlValue::UserDefinedType { fields, .. } => {
            let fields = fields
                .iter()
                .map(|(name, value)| format!("{}: {}", identifier(name), literal(value.as_ref())));
            enclose('{', fields, '}')
        }
        newer => newer.to_string(),
    }
}

/// As a statement spells it.
pub fn literal(value: Option<&CqlValue>) -> String {
    use CqlValue::{Ascii, Date, Inet, Text, Time, Timestamp};
    match value {
        Some(Ascii(_) | Text(_) | Date(_) | Time(_) | Timestamp(_) | Inet(_)) => {
            quote_text(&show(value))
        }
        Some(CqlValue::Empty) => EMPTY_VALUE.into(),
        _ => show(value),
    }
}

/// As a CQL string.
pub fn quote_text(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn enclose(open: char, items: impl Iterator<Item = String>, close: char) -> String {
    format!("{open}{}{close}", items.collect::<Vec<_>>().join(", "))
}

fn float(number: impl Debug) -> String {
    format!("{number:?}").replace("inf", "Infinity")
}

/// Keeps the scale, since 1.0 and 1.00 are stored apart, and never spells out a huge exponent.
fn decimal(digits: BigInt, scale: i64) -> String {
    if (0..=40).contains(&scale) {
        BigDecimal::new(digits, scale).to_plain_string()
    } else {
        format!("{digits}e{}", -scale)
    }
}

fn print(kind: Type, bytes: &[u8]) -> String {
    kind.print(bytes).ok().flatten().unwrap_or_else(|| show(Some(&CqlValue::Blob(bytes.into()))))
}

pub fn show_date(stored: u32) -> String {
    print(Type::Date, &stored.to_be_bytes())
}

fn timestamp(milliseconds: i64) -> String {
    match SPELLED_MILLIS.contains(&milliseconds) {
        true => print(Type::Timestamp, &milliseconds.to_be_bytes()).replace('T', " "),
        false => milliseconds.to_string(),
    }
}

fn duration(length: &CqlDuration) -> String {
    let (kind, mut bytes) = (ColumnType::Native(NativeType::Duration), Vec::new());
    length.serialize(&kind, CellWriter::new_without_size(&mut bytes)).expect("it is of that type");
    let text = print(Type::Duration, &bytes);
    if text.is_empty() { "0s".into() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_quoted_only_inside_a_collection() {
        let text = CqlValue::Text("it's".into());
        assert_eq!(show(Some(&text)), "it's");
        let tuple = CqlValue::Tuple(vec![Some(CqlValue::Int(1)), None]);
        let map = CqlValue::Map(vec![(text, CqlValue::List(vec![tuple]))]);
        assert_eq!(show(Some(&map)), "{'it''s': [(1, null)]}");
    }

    #[test]
    fn extremes_stay_short() {
        assert_eq!(decimal(1.into(), i32::MIN.into()), "1e2147483648");
        assert_eq!(timestamp(i64::MIN), "-9223372036854775808");
        assert_eq!(timestamp(253_402_300_799_999), "9999-12-31 23:59:59.999Z");
        assert_eq!(show_date(u32::MAX), "+5881580-07-11");
    }
}
