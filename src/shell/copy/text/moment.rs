//! Dates and timestamps, in any spelling that has one meaning.

use std::fmt;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::civil::{Date, Time, date};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use quoit_model::value::{Type, date_from_days, days_of_date};

use crate::client::show_date;

/// The DATETIMEFORMAT of a count of milliseconds since 1970.
const MILLIS: &str = "millis";
/// Spreadsheets count days from 1900, and these are the years 1927 to 2173.
const SERIAL_DAYS: RangeInclusive<i64> = 10_000..=99_999;
/// From 1970, the years 1 to 9999. cqlsh writes any other date as such a count of days.
const SPELLED_DAYS: RangeInclusive<i64> = -719_162..=2_932_896;
/// The calendar repeats every 400 years, which takes us past the years that jiff knows.
const DAYS_IN_400_YEARS: i64 = 146_097;
const EPOCH: Date = date(1970, 1, 1);
const HAS_TIME: &str = "it has a time of day, which a date would lose";
const MONTHS: &str =
    "january february march april may june july august september october november december";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// The error of a date such as 01/02/2024, when the column's order is not known.
#[derive(Debug)]
pub struct Ambiguous;

impl fmt::Display for Ambiguous {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "ambiguous: the day or the month may come first, and no other date of the column \
             settles it; say which with DATETIMEFORMAT, such as '%d/%m/%Y' or '%m/%d/%Y %H:%M'",
        )
    }
}

impl std::error::Error for Ambiguous {}

impl DateOrder {
    pub fn of_format(format: &str) -> Option<Self> {
        let is_day_first = format.find("%d")? < format.find("%m")?;
        let order = if is_day_first { Self::DayFirst } else { Self::MonthFirst };
        (!format.starts_with("%Y")).then_some(order)
    }

    /// The order that this date can only be in.
    pub fn shown_by(text: &str) -> Option<Self> {
        let ([first, second, year], _) = parts(text)?;
        match (first.parse::<u8>().ok()?, second.parse::<u8>().ok()?) {
            _ if year.len() != 4 => None,
            (13..=31, 1..=12) => Some(Self::DayFirst),
            (1..=12, 13..=31) => Some(Self::MonthFirst),
            _ => None,
        }
    }
}

/// As 2024-02-29, unless the format would take that for another day.
pub fn write_date(stored: u32, format: Option<&str>) -> String {
    let in_format = || {
        formatted("2001-02-03", format)?.to_date().ok().filter(|&it| it != date(2001, 2, 3))?;
        let since_1970 = SignedDuration::from_hours(days_of_date(stored.to_be_bytes()) * 24);
        strtime::format(format?, EPOCH.checked_add(since_1970).ok()?).ok()
    };
    in_format().unwrap_or_else(|| show_date(stored))
}

pub fn checked_format(format: &str) -> Result<String> {
    ensure!(format.contains('%') || format == MILLIS, "use a form such as '%d/%m/%Y %H:%M'");
    strtime::format(format, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC))?;
    Ok(format.into())
}

/// A moment that the format cannot spell is written as its number.
pub fn write_timestamp(millis: i64, format: &str) -> String {
    let time = Timestamp::from_millisecond(millis).ok().filter(|_| format != MILLIS);
    // To jiff, `%f` is as few digits as will do.
    let format = format.replace(".%f", ".%3f");
    let text =
        time.and_then(|it| strtime::format(format, &it.to_zoned_datetime(TimeZone::UTC)).ok());
    text.unwrap_or_else(|| millis.to_string())
}

pub fn read_date(text: &str, format: Option<&str>, order: Option<DateOrder>) -> Result<[u8; 4]> {
    let days = match (formatted(text, format).and_then(|it| it.to_datetime().ok()), text.parse()) {
        (Some(civil), _) => {
            ensure!(civil.time() == Time::midnight(), HAS_TIME);
            days_since_1970(civil.date())
        }
        (None, Ok(days)) if !SPELLED_DAYS.contains(&days) && compact(text).is_none() => days,
        _ => {
            let (days, rest) = leading_date(text, order)?;
            let is_midnight = rest.chars().all(|c| " T0:.+Z".contains(c));
            ensure!(is_midnight, HAS_TIME);
            days
        }
    };
    date_from_days(days).context("too far from today for a date")
}

pub fn read_timestamp(
    text: &str,
    format: Option<&str>,
    order: Option<DateOrder>,
) -> Result<[u8; 8]> {
    if let Some(fields) = formatted(text, format) {
        let time = match fields.iana_time_zone() {
            Some(_) => fields.to_zoned_datetime()?.timestamp(),
            None => fields.offset().unwrap_or(Offset::UTC).to_timestamp(fields.to_datetime()?)?,
        };
        return Ok((time.as_nanosecond().div_euclid(1_000_000) as i64).to_be_bytes());
    }
    if let Ok(millis) = text.parse::<i64>() {
        ensure!(
            format == Some(MILLIS) || !SERIAL_DAYS.contains(&millis) && compact(text).is_none(),
            "ambiguous: a date or milliseconds since 1970; say which with DATETIMEFORMAT, such as \
             '%Y%m%d' or '{MILLIS}', or save a spreadsheet's dates as 2024-02-29"
        );
        return Ok(millis.to_be_bytes());
    }
    let (days, rest) = leading_date(text, order)?;
    let day = date_from_days(days).context("too far from today for a timestamp")?;
    let time = rest.strip_prefix(['T', 't']).unwrap_or(rest).trim_start_matches([' ', ',']);
    let joint = if time.is_empty() { "" } else { " " };
    let respelled = [&show_date(u32::from_be_bytes(day)), joint, &clock(time)?].concat();
    let bytes = Type::Timestamp.parse(&respelled).ok().and_then(|bytes| bytes.try_into().ok());
    bytes.context("expected a time such as 13:30:54+01:00 after the date")
}

/// Respells `1:30 PM` as `13:30:00`, and leaves what follows it.
pub fn clock(text: &str) -> Result<String> {
    let length = text.find(|c: char| !c.is_ascii_digit() && !":.".contains(c));
    let (time, rest) = text.split_at(length.unwrap_or(text.len()));
    let Some((hour, finer)) = time.split_once(':') else { return Ok(text.into()) };
    let seconds = if finer.contains(':') { "" } else { ":00" };
    let half = rest.trim_start().split_at_checked(2);
    let half = half.filter(|(_, after)| !after.starts_with(char::is_alphabetic));
    let Some((half, rest)) = half.filter(|(half, _)| half.ends_with(['m', 'M'])) else {
        return Ok([time, seconds, rest].concat());
    };
    let hour = match (hour.parse::<u8>(), half.to_lowercase().as_str()) {
        (Ok(hour @ 1..=12), "am") => hour % 12,
        (Ok(hour @ 1..=12), "pm") => hour % 12 + 12,
        _ => bail!("expected a time such as 13:30:54 or 1:30 PM"),
    };
    Ok(format!("{hour}:{finer}{seconds}{rest}"))
}

fn formatted(text: &str, format: Option<&str>) -> Option<strtime::BrokenDownTime> {
    let mut fields = strtime::parse(format?, text).ok()?;
    // `%s` gives a moment and no zone, and its date needs one.
    if let Some(time) = fields.timestamp() {
        fields = time.into();
    }
    Some(fields)
}

/// The date that the text starts with, in days since 1970, and the rest of the text.
fn leading_date(text: &str, order: Option<DateOrder>) -> Result<(i64, &str)> {
    if let Some(day) = compact(text) {
        return Ok((days_since_1970(day), ""));
    }
    ensure!(
        text.parse::<f64>().is_err() || text.starts_with(char::is_alphabetic),
        "ambiguous: a number of days, such as a spreadsheet's; save the dates as 2024-02-29"
    );
    let unknown = || anyhow!("expected a date such as 2024-02-29, or as DATETIMEFORMAT says");
    let ([first, second, third], rest) =
        parts(text.strip_prefix(['+', '-']).unwrap_or(text)).ok_or_else(unknown)?;
    let is_year = |part: &str| part.len() >= 4 && part.starts_with(|c: char| c.is_ascii_digit());
    let (year, month, day) = if is_year(first) {
        (first, second, third)
    } else if !is_year(third) {
        bail!("ambiguous: it has no year of four digits; spell out its form in DATETIMEFORMAT")
    } else if month_named(first).is_some() {
        (third, first, second)
    } else if month_named(second).is_some() || first.parse::<u8>() == second.parse() {
        (third, second, first)
    } else {
        match order.or(DateOrder::shown_by(text)).ok_or(Ambiguous)? {
            DateOrder::DayFirst => (third, second, first),
            DateOrder::MonthFirst => (third, first, second),
        }
    };
    let year = year.parse::<i32>().map_err(|_| unknown())?;
    let year = i64::from(if text.starts_with('-') { -year } else { year });
    let month = month.parse().ok().or_else(|| month_named(month)).ok_or_else(unknown)?;
    let day = Date::new(year.rem_euclid(400) as i16, month, day.parse().map_err(|_| unknown())?);
    let day = day.ok().context("there is no such day")?;
    Ok((days_since_1970(day) + year.div_euclid(400) * DAYS_IN_400_YEARS, rest))
}

/// The first three numbers or words, and what follows them.
fn parts(mut text: &str) -> Option<([&str; 3], &str)> {
    let mut parts = [""; 3];
    for (index, part) in parts.iter_mut().enumerate() {
        if index > 0 {
            text = text.trim_start_matches(['-', '/', '.', ',', ' ']);
        }
        let is_number = text.starts_with(|c: char| c.is_ascii_digit());
        let belongs = if is_number { u8::is_ascii_digit } else { u8::is_ascii_alphabetic };
        (*part, text) = text.split_at(text.bytes().take_while(belongs).count());
    }
    parts.iter().all(|part| !part.is_empty()).then_some((parts, text))
}

fn month_named(word: &str) -> Option<i8> {
    let starts =
        |name: &str| name.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
    MONTHS.split(' ').zip(1..).find(|(name, _)| word.len() >= 3 && starts(name)).map(|it| it.1)
}

/// `20240229`
fn compact(text: &str) -> Option<Date> {
    let day = (text.len() == 8).then(|| Date::strptime("%Y%m%d", text).ok())?;
    day.filter(|day| (1800..2200).contains(&day.year()))
}

fn days_since_1970(day: Date) -> i64 {
    day.duration_since(EPOCH).as_hours() / 24
}
