//! CQL values as people read them: as literals, but unquoted outside collections.

use std::fmt::Debug;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use jiff::Timestamp;
use quoit_cql_lite::identifier;
use scylla::frame::response::result::{ColumnType, NativeType};
use scylla::value::{CqlDuration, CqlValue};

use super::Align;

/// A value of no bytes, in a type whose values are not text.
pub const EMPTY_VALUE: &str = "0x";
const SECOND: u64 = 1_000_000_000;

pub(super) fn alignment(kind: &ColumnType) -> Align {
    use NativeType::{BigInt, Counter, Decimal, Double, Float, Int, SmallInt, TinyInt, Varint};
    match kind {
        ColumnType::Native(
            BigInt | Counter | Decimal | Double | Float | Int | SmallInt | TinyInt | Varint,
        ) => Align::Right,
        _ => Align::Left,
    }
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
        CqlValue::Date(day) => date(day.0),
        CqlValue::Time(nanoseconds) => time(nanoseconds.0.unsigned_abs()),
        CqlValue::Timestamp(milliseconds) => timestamp(milliseconds.0),
        CqlValue::Duration(length) => duration(length),
        CqlValue::Inet(address) => address.to_string(),
        CqlValue::Uuid(id) => id.to_string(),
        CqlValue::Timeuuid(id) => id.to_string(),
        CqlValue::List(items) | CqlValue::Vector(items) => {
            enclose('[', items.iter().map(|item| nested(Some(item))), ']')
        }
        CqlValue::Set(items) => enclose('{', items.iter().map(|item| nested(Some(item))), '}'),
        CqlValue::Tuple(items) => enclose('(', items.iter().map(|item| nested(item.as_ref())), ')'),
        CqlValue::Map(pairs) => {
            let pair = |(key, value): &_| format!("{}: {}", nested(Some(key)), nested(Some(value)));
            enclose('{', pairs.iter().map(pair), '}')
        }
        CqlValue::UserDefinedType { fields, .. } => {
            let fields = fields
                .iter()
                .map(|(name, value)| format!("{}: {}", identifier(name), nested(value.as_ref())));
            enclose('{', fields, '}')
        }
        newer => newer.to_string(),
    }
}

fn nested(value: Option<&CqlValue>) -> String {
    use CqlValue::{Ascii, Date, Inet, Text, Time, Timestamp};
    match value {
        Some(Ascii(_) | Text(_) | Date(_) | Time(_) | Timestamp(_) | Inet(_)) => {
            format!("'{}'", show(value).replace('\'', "''"))
        }
        Some(CqlValue::Empty) => EMPTY_VALUE.into(),
        _ => show(value),
    }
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

/// Past the year 9999 either way, a date or a timestamp is shown as its number, which CQL accepts.
fn date(day: u32) -> String {
    let seconds = (i64::from(day) - (1 << 31)) * 86_400;
    civil(seconds * 1000).map_or_else(|| day.to_string(), |moment| moment.date().to_string())
}

fn timestamp(milliseconds: i64) -> String {
    civil(milliseconds).map_or_else(
        || milliseconds.to_string(),
        |moment| format!("{} {:.3}Z", moment.date(), moment.time()),
    )
}

/// `jiff::Timestamp` stops a day short of the end of 9999, which people do store.
fn civil(milliseconds: i64) -> Option<jiff::civil::DateTime> {
    let epoch = jiff::tz::Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH);
    epoch.checked_add(jiff::SignedDuration::from_millis(milliseconds)).ok()
}

fn time(nanoseconds: u64) -> String {
    let seconds = nanoseconds / SECOND;
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    format!("{hour:02}:{minute:02}:{second:02}.{:09}", nanoseconds % SECOND)
}

fn duration(&CqlDuration { months, days, nanoseconds }: &CqlDuration) -> String {
    const CLOCK: [(u64, &str); 6] = [
        (3600 * SECOND, "h"),
        (60 * SECOND, "m"),
        (SECOND, "s"),
        (1_000_000, "ms"),
        (1000, "us"),
        (1, "ns"),
    ];
    let parts: [(i64, &[(u64, &str)]); 3] = [
        (months.into(), &[(12, "y"), (1, "mo")]),
        (days.into(), &[(1, "d")]),
        (nanoseconds, &CLOCK),
    ];
    let mut text = String::from(if parts.iter().any(|(amount, _)| *amount < 0) { "-" } else { "" });
    for (amount, units) in parts {
        let mut rest = amount.unsigned_abs();
        for &(size, unit) in units {
            if rest >= size {
                text += &format!("{}{unit}", rest / size);
                rest %= size;
            }
        }
    }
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
        assert_eq!(date(u32::MAX), "4294967295");
    }
}
