//! From a scalar's bytes to its text, as CAST gives it.

use std::net::{Ipv4Addr, Ipv6Addr};

use uuid::Uuid;

use super::calendar::{print_date, print_time, print_timestamp};
use super::duration::Duration;
use super::number::Number;
use super::{InvalidValue, Type, days_of_date};

impl Type {
    /// The text of a valid scalar. An empty value has none, unless it is a string or a blob.
    pub fn print(&self, value: &[u8]) -> Result<Option<String>, InvalidValue> {
        let long = || value.try_into().map(i64::from_be_bytes).ok();
        Ok(match self {
            Self::Ascii | Self::Text => Some(String::from_utf8_lossy(value).into()),
            Self::Blob => Some(print_hex(value)),
            Self::Boolean => value.first().map(|&byte| (byte != 0).to_string()),
            Self::Uuid | Self::TimeUuid => Uuid::from_slice(value).ok().map(|it| it.to_string()),
            Self::Inet => print_address(value),
            Self::Date => value.try_into().ok().map(days_of_date).map(print_date),
            Self::Time => long().map(print_time),
            Self::Timestamp => long().map(print_timestamp),
            Self::Duration => Some(Duration::decode(value)?.to_string()),
            _ if self.is_number() => Number::decode(self, value)?.map(|it| it.to_string()),
            _ => None,
        })
    }
}

fn print_hex(value: &[u8]) -> String {
    let digit = |half: u8| half + if half < 10 { b'0' } else { b'a' - 10 };
    let mut pairs = vec![*b"0x"; 1 + value.len()];
    for (pair, byte) in pairs[1..].iter_mut().zip(value) {
        *pair = [digit(byte >> 4), digit(byte & 0xf)];
    }
    String::from_utf8(pairs.into_flattened()).expect("hex digits are ASCII")
}

/// An IPv6 address has all its eight groups.
fn print_address(value: &[u8]) -> Option<String> {
    let Ok(long) = <[u8; 16]>::try_from(value).map(Ipv6Addr::from) else {
        return Some(Ipv4Addr::from(<[u8; 4]>::try_from(value).ok()?).to_string());
    };
    let groups = || long.segments().map(|group| format!("{group:x}")).join(":");
    Some(long.to_ipv4_mapped().map_or_else(groups, |short| short.to_string()))
}
