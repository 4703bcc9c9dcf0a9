//! Durations: months, days and nanoseconds, all of one sign, none of which converts to another.

use std::fmt;

use super::{InvalidValue, vint};
use crate::encoding::Reader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Duration(pub [i64; 3]);

const MONTHS: usize = 0;
const DAYS: usize = 1;
const NANOS: usize = 2;

/// Each unit's symbol, the field that it adds to, and how much. They must come in this order.
const UNITS: [(&str, usize, i64); 10] = [
    ("y", MONTHS, 12),
    ("mo", MONTHS, 1),
    ("w", DAYS, 7),
    ("d", DAYS, 1),
    ("h", NANOS, 3_600_000_000_000),
    ("m", NANOS, 60_000_000_000),
    ("s", NANOS, 1_000_000_000),
    ("ms", NANOS, 1_000_000),
    ("us", NANOS, 1_000),
    ("ns", NANOS, 1),
];

/// The length of a duration such as `1d12h`, if it is a whole number of seconds. Months have none.
pub fn duration_seconds(text: &str) -> Option<i64> {
    let Duration([0, days, nanos]) = Duration::parse(text)? else { return None };
    (nanos % 1_000_000_000 == 0).then_some(days * 24 * 3600 + nanos / 1_000_000_000)
}

impl Duration {
    /// `1y2mo3d4h`, or ISO 8601's `P1Y2M3DT4H`, `P2W` or `P0001-02-03T04:00:00`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let text = text.to_lowercase().replace('µ', "u");
        let text = text.strip_prefix('p').map_or(Some(text.clone()), iso_to_units)?;

        let (mut fields, mut units, mut rest) = ([0i64; 3], UNITS.iter(), text.as_str());
        while !rest.is_empty() {
            let (count, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
            let (symbol, tail) =
                tail.split_at(tail.find(|c: char| c.is_ascii_digit()).unwrap_or(tail.len()));
            let &(_, field, size) = units.find(|unit| unit.0 == symbol)?;
            fields[field] =
                count.parse::<i64>().ok()?.checked_mul(size)?.checked_add(fields[field])?;
            rest = tail;
        }
        Self(fields.map(|field| field * sign)).checked().ok().filter(|_| !text.is_empty())
    }

    /// Three zigzag integers.
    pub(super) fn encode(self) -> Vec<u8> {
        let mut out = Vec::new();
        self.0.iter().for_each(|field| vint::put(&mut out, (field << 1 ^ field >> 63) as u64));
        out
    }

    pub(super) fn decode(value: &[u8]) -> Result<Self, InvalidValue> {
        let mut reader = Reader(value);
        let mut field = || match vint::take(&mut reader) {
            Ok(zigzag) => Ok((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64)),
            Err(cause) => Err(InvalidValue::new(cause)),
        };
        Self([field()?, field()?, field()?]).checked()
    }

    fn checked(self) -> Result<Self, InvalidValue> {
        if self.0[..NANOS].iter().any(|&field| i32::try_from(field).is_err()) {
            Err(InvalidValue::new("its months and days must each fit 32 bits"))
        } else if self.0.iter().any(|&field| field < 0) && self.0.iter().any(|&field| field > 0) {
            Err(InvalidValue::new("its months, days and nanoseconds differ in sign"))
        } else {
            Ok(self)
        }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.iter().any(|&field| field < 0) { "-" } else { "" })?;
        let mut left = self.0.map(i64::unsigned_abs);
        for (symbol, field, size) in UNITS.into_iter().filter(|unit| unit.0 != "w") {
            let count = left[field] / size as u64;
            left[field] %= size as u64;
            if count > 0 {
                write!(f, "{count}{symbol}")?;
            }
        }
        Ok(())
    }
}

/// Respells what follows the `p` of an ISO 8601 duration.
fn iso_to_units(text: &str) -> Option<String> {
    let (date, time) = text.split_once('t').unwrap_or((text, ""));
    let parts: Vec<_> = date.split('-').chain(time.split(':')).collect();
    if let [years, months, days, hours, minutes, seconds] = parts[..] {
        return Some(format!("{years}y{months}mo{days}d{hours}h{minutes}m{seconds}s"));
    }
    let has_only =
        |text: &str, symbols: &str| text.chars().all(|c| c.is_ascii_digit() || symbols.contains(c));
    (has_only(date, "ymwd") && has_only(time, "hms")).then(|| date.replace('m', "mo") + time)
}
