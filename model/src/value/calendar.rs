//! Dates, times and timestamps, in the spellings that Cassandra reads.

use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::{Date, date};

use super::zone;

pub const MILLIS_PER_DAY: i64 = 86_400_000;
pub(super) const NANOS_PER_MILLI: i64 = 1_000_000;
/// The calendar repeats every 400 years, which takes us past the years that jiff knows.
const DAYS_PER_CYCLE: i64 = 146_097;
const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub(super) const NANOS_PER_DAY: i64 = 86_400 * NANOS_PER_SECOND;

/// The `date` that many days from 1970, if the type reaches that far.
pub fn date_from_days(days: i64) -> Option<[u8; 4]> {
    Some((i32::try_from(days).ok()? ^ i32::MIN).to_be_bytes())
}

pub fn days_of_date(date: [u8; 4]) -> i64 {
    (i32::from_be_bytes(date) ^ i32::MIN).into()
}

/// `2024-02-29`, or the stored number, in which 1970 starts at 2^31.
pub(super) fn parse_date(text: &str) -> Option<[u8; 4]> {
    if let Ok(stored) = text.parse::<u32>() {
        return Some(stored.to_be_bytes());
    }
    let mut text = Scanner(text);
    date_from_days(text.date(2..=2)?).filter(|_| text.0.is_empty())
}

/// `13:30:54.234`, or nanoseconds since midnight.
pub(super) fn parse_time(text: &str) -> Option<i64> {
    let clock = || {
        let mut text = Scanner(text.trim());
        text.clock(true).filter(|_| text.0.is_empty())
    };
    text.parse().ok().or_else(clock).filter(|nanos| (0..NANOS_PER_DAY).contains(nanos))
}

/// `2024-02-29[ 13:30[:54[.234]]][+01:00| Europe/Paris]`, or milliseconds since 1970. The default zone is UTC.
pub(super) fn parse_timestamp(text: &str) -> Option<i64> {
    if let Ok(millis) = text.parse() {
        return Some(millis);
    }
    let mut text = Scanner(text);
    let days = text.date(1..=2)?;
    let has_clock = matches!(text.0.as_bytes(), [b'T' | b' ', b'0'..=b'9', ..]);
    let nanos = if has_clock && (text.eat("T") || text.eat(" ")) { text.clock(false)? } else { 0 };
    let local = days.checked_mul(MILLIS_PER_DAY)?.checked_add(nanos / NANOS_PER_MILLI)?;
    let named = text.0.strip_prefix(' ').filter(|name| name.starts_with(char::is_alphabetic));
    let offset = text.offset_seconds().or_else(|| zone::offset_seconds(named?, local))?;
    local.checked_sub(offset * 1000).filter(|_| nanos <= NANOS_PER_DAY)
}

/// The days from 1970 to the first of a month, and the days in it.
pub(super) fn month_of(year: i64, month: i64) -> Option<(i64, i64)> {
    let first = Date::new(year.rem_euclid(400) as i16, month as i8, 1).ok()?;
    let days = first.duration_since(date(1970, 1, 1)).as_hours() / 24;
    Some((days + year.div_euclid(400) * DAYS_PER_CYCLE, first.days_in_month().into()))
}

/// The year, month and day that many days from 1970.
pub(super) fn civil_date(days: i64) -> (i64, i64, i64) {
    let within =
        date(1970, 1, 1) + SignedDuration::from_hours(days.rem_euclid(DAYS_PER_CYCLE) * 24);
    let year = i64::from(within.year()) + days.div_euclid(DAYS_PER_CYCLE) * 400;
    (year, within.month().into(), within.day().into())
}

pub(super) fn print_date(days: i64) -> String {
    let (year, month, day) = civil_date(days);
    match year {
        0..=9999 => format!("{year:04}-{month:02}-{day:02}"),
        _ => format!("{year:+05}-{month:02}-{day:02}"),
    }
}

pub(super) fn print_time(nanos: i64) -> String {
    let nanos = nanos.rem_euclid(NANOS_PER_DAY);
    let (seconds, fraction) = (nanos / NANOS_PER_SECOND, nanos % NANOS_PER_SECOND);
    format!("{:02}:{:02}:{:02}.{fraction:09}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub(super) fn print_timestamp(millis: i64) -> String {
    let time = print_time(millis.rem_euclid(MILLIS_PER_DAY) * NANOS_PER_MILLI);
    format!("{}T{}Z", print_date(millis.div_euclid(MILLIS_PER_DAY)), &time[..12])
}

struct Scanner<'a>(&'a str);

impl Scanner<'_> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    fn sign(&mut self) -> Option<i64> {
        self.expect("+").map(|()| 1).or_else(|| self.expect("-").map(|()| -1))
    }

    fn number(&mut self, digits: RangeInclusive<usize>, range: RangeInclusive<i64>) -> Option<i64> {
        let length = self.0.bytes().take(*digits.end()).take_while(u8::is_ascii_digit).count();
        let (number, rest) = self.0.split_at(length);
        self.0 = rest;
        number.parse().ok().filter(|number| digits.contains(&length) && range.contains(number))
    }

    /// Days since 1970.
    fn date(&mut self, digits: RangeInclusive<usize>) -> Option<i64> {
        let year = self.sign().unwrap_or(1) * self.number(*digits.start()..=9, 0..=i64::MAX)?;
        self.expect("-")?;
        let month = self.number(digits.clone(), 1..=12)?;
        self.expect("-")?;
        let (first, length) = month_of(year, month)?;
        Some(first + self.number(digits, 1..=length)? - 1)
    }

    /// Nanoseconds since midnight.
    fn clock(&mut self, needs_seconds: bool) -> Option<i64> {
        let hours = self.number(1..=2, 0..=24)?;
        self.expect(":")?;
        let minutes = hours * 60 + self.number(1..=2, 0..=59)?;
        if !self.eat(":") {
            return (!needs_seconds).then_some(minutes * 60 * NANOS_PER_SECOND);
        }
        let mut nanos = (minutes * 60 + self.number(1..=2, 0..=59)?) * NANOS_PER_SECOND;
        if self.eat(".") {
            let before = self.0.len();
            let fraction = self.number(1..=9, 0..=i64::MAX)?;
            nanos += fraction * 10i64.pow((9 - (before - self.0.len())) as u32);
        }
        Some(nanos)
    }

    /// All the rest: nothing, `Z`, or `+01`, `+0100` or `UTC+01:00:00` and the like.
    fn offset_seconds(&mut self) -> Option<i64> {
        let has_space = self.eat(" ");
        let has_name = ["Z", "UTC", "UT", "GMT"].iter().any(|name| self.eat(name));
        let Some(sign) = self.sign() else {
            return (self.0.is_empty() && (has_name || !has_space)).then_some(0);
        };
        let mut seconds = self.number(2..=2, 0..=18)? * 3600;
        for unit in [60, 1] {
            if self.eat(":") || !self.0.is_empty() {
                seconds += self.number(2..=2, 0..=59)? * unit;
            }
        }
        self.0.is_empty().then_some(sign * seconds)
    }
}
