//! From the text of a value to its bytes.

use std::net::IpAddr;
use std::str::FromStr;

use bigdecimal::num_bigint::BigInt;
use uuid::Uuid;

use super::calendar::{parse_date, parse_time, parse_timestamp};
use super::duration::Duration;
use super::number::decimal;
use super::{InvalidValue, Type};

/// Reading a number takes time that grows with the square of its length.
const MAX_NUMBER_CHARS: usize = 100_000;

impl Type {
    /// Reads a value as a statement spells it, without quotes. A blob starts with `0x`.
    pub fn parse(&self, text: &str) -> Result<Vec<u8>, InvalidValue> {
        fn bytes<T: FromStr, const N: usize>(
            text: &str,
            encode: fn(T) -> [u8; N],
        ) -> Option<Vec<u8>> {
            Some(encode(text.parse().ok()?).into())
        }
        let value = match self {
            Self::Ascii | Self::Text => Some(text.into()),
            Self::Inet | Self::Timestamp if text.is_empty() => Some(Vec::new()),
            Self::VarInt | Self::Decimal if text.len() > MAX_NUMBER_CHARS => {
                return Err(InvalidValue(format!("a number may have {MAX_NUMBER_CHARS} digits")));
            }
            Self::VarInt | Self::Decimal if text.contains('_') => None,
            Self::TinyInt => bytes(text, i8::to_be_bytes),
            Self::SmallInt => bytes(text, i16::to_be_bytes),
            Self::Int => bytes(text, i32::to_be_bytes),
            Self::BigInt | Self::Counter => bytes(text, i64::to_be_bytes),
            Self::Float => bytes(text, f32::to_be_bytes),
            Self::Double => bytes(text, f64::to_be_bytes),
            Self::Uuid | Self::TimeUuid => bytes(text, Uuid::into_bytes),
            Self::Boolean => bytes(&text.to_ascii_lowercase(), |truth: bool| [truth.into()]),
            Self::VarInt => text.parse().ok().map(|number: BigInt| number.to_signed_bytes_be()),
            Self::Decimal => text.parse().ok().and_then(|number| decimal::encode(&number).ok()),
            Self::Blob => parse_hex(text),
            Self::Inet => text.parse().ok().map(|address: IpAddr| match address.to_canonical() {
                IpAddr::V4(address) => address.octets().into(),
                IpAddr::V6(address) => address.octets().into(),
            }),
            Self::Date => parse_date(text).map(Vec::from),
            Self::Time => parse_time(text).map(|nanos| nanos.to_be_bytes().into()),
            Self::Timestamp => parse_timestamp(text).map(|millis| millis.to_be_bytes().into()),
            Self::Duration => Duration::parse(text).map(Duration::encode),
            Self::Tuple(_) => Some(self.parse_tuple(text)?),
            _ => None,
        };
        let value = value.ok_or_else(|| InvalidValue(format!("expected {}", self.spelling())))?;
        self.validate(&value).map(|()| value)
    }

    /// An old spelling, `1:a\:b:@`: fields between colons, with `@` for null.
    fn parse_tuple(&self, text: &str) -> Result<Vec<u8>, InvalidValue> {
        let (mut fields, mut rest) = (Vec::new(), Some(text).filter(|text| !text.is_empty()));
        while let Some(text) = rest {
            let kind = self.part(fields.len()).ok_or("it has too many fields")?;
            let end = text.match_indices(':').find(|(at, _)| !text[..*at].ends_with('\\'));
            let field = end.map_or(text, |(at, _)| &text[..at]);
            let parse = || kind.parse(&field.replace("\\:", ":").replace("\\@", "@"));
            fields.push((field != "@").then(parse).transpose()?);
            rest = text.get(field.len() + 1..);
        }
        self.pack(&fields)
    }

    fn spelling(&self) -> &'static str {
        match self {
            Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt | Self::Counter => {
                "a whole number in the type's range"
            }
            Self::Blob => "0x and an even number of hex digits",
            Self::Inet => "an IPv4 or IPv6 address",
            Self::Date => "a date such as 2024-02-29",
            Self::Time => "a time such as 13:30:54.234",
            Self::Timestamp => "a moment such as 2024-02-29 13:30:54.234+01:00",
            Self::Duration => "a duration such as 1y2mo3d4h or P1Y2M3DT4H, largest unit first",
            _ => "a value of that type",
        }
    }
}

fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))?;
    let (pairs, []) = digits.as_bytes().as_chunks() else { return None };
    // Neither pass branches on the digits, so each takes many at once.
    let is_hex = digits.bytes().fold(true, |all, byte| all & byte.is_ascii_hexdigit());
    let digit = |byte: u8| (byte & 0xf) + 9 * (byte >> 6);
    is_hex.then(|| pairs.iter().map(|&[high, low]| digit(high) << 4 | digit(low)).collect())
}
