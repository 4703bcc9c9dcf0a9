//! Arithmetic on the moments in timestamps, dates and time UUIDs. All of it is in UTC.

use super::calendar::{
    MILLIS_PER_DAY, NANOS_PER_MILLI, civil_date, date_from_days, days_of_date, month_of,
};
use super::duration::Duration;
use super::{InvalidValue, Type, timeuuid};

type Result<T> = std::result::Result<T, InvalidValue>;

/// The moment in a `timeuuid`, a `timestamp` or a `date`, which differ in length. An empty value has none.
pub fn unix_millis(value: &[u8]) -> Option<i64> {
    let from_uuid = value.try_into().map(timeuuid::unix_millis);
    let from_date = value.try_into().map(|date| days_of_date(date) * MILLIS_PER_DAY);
    value.try_into().map(i64::from_be_bytes).or(from_uuid).or(from_date).ok()
}

/// The `date`, `time` or `timestamp` of a moment.
pub fn encode(kind: &Type, millis: i64) -> Result<Vec<u8>> {
    match kind {
        Type::Date => date_from_days(millis.div_euclid(MILLIS_PER_DAY))
            .map(Vec::from)
            .ok_or_else(|| "the moment is outside the range of dates".into()),
        Type::Time => {
            Ok((millis.rem_euclid(MILLIS_PER_DAY) * NANOS_PER_MILLI).to_be_bytes().into())
        }
        _ => Ok(millis.to_be_bytes().into()),
    }
}

/// Moves a timestamp or a date by a duration.
pub fn shift(kind: &Type, value: &[u8], duration: &[u8], back: bool) -> Result<Option<Vec<u8>>> {
    let step = Step::new(kind, duration)?;
    let moved = |millis| step.taken(if back { -1 } else { 1 }, millis).ok_or(OUT_OF_RANGE);
    unix_millis(value).map(|millis| encode(kind, moved(millis)?)).transpose()
}

/// The last of `start`, `start + duration`, `start + 2 * duration` and so on that is not after
/// `value`. The start is 1970, or for a `time` midnight, unless one is given.
pub fn floor(
    kind: &Type,
    value: &[u8],
    duration: &[u8],
    start: Option<&[u8]>,
) -> Result<Option<Vec<u8>>> {
    let Some((moment, start)) = unix_millis(value).zip(start.map_or(Some(0), unix_millis)) else {
        return Ok(None);
    };
    let Duration([months, days, nanos]) = Duration::decode(duration)?;
    if months.min(days).min(nanos) < 0 {
        return Err("floor cannot take a negative duration".into());
    }
    if *kind == Type::Time {
        if months > 0 || days > 0 || nanos > MILLIS_PER_DAY * NANOS_PER_MILLI {
            return Err("floor of a time takes a duration of less than a day".into());
        }
        return Ok(Some((moment - moment.checked_rem(nanos).unwrap_or(0)).to_be_bytes().into()));
    }
    if moment < start {
        return Err("floor cannot take a moment before its start".into());
    }
    encode(kind, Step::new(kind, duration)?.last_until(start, moment)).map(Some)
}

/// The months from the start of the year 0 to a moment.
fn month_number(millis: i64) -> i64 {
    let (year, month, _) = civil_date(millis.div_euclid(MILLIS_PER_DAY));
    year * 12 + month - 1
}

const OUT_OF_RANGE: &str = "the result is outside the range of timestamps";

struct Step {
    months: i64,
    millis: i64,
}

impl Step {
    fn new(kind: &Type, duration: &[u8]) -> Result<Self> {
        let Duration([months, days, nanos]) = Duration::decode(duration)?;
        if *kind == Type::Date && nanos != 0 {
            return Err("a date takes a duration of whole days".into());
        }
        if nanos % NANOS_PER_MILLI != 0 {
            return Err("a timestamp takes a duration of whole milliseconds".into());
        }
        Ok(Self { months, millis: days * MILLIS_PER_DAY + nanos / NANOS_PER_MILLI })
    }

    /// Months are added first. A day that the new month lacks becomes its last.
    fn taken(&self, times: i64, from: i64) -> Option<i64> {
        let mut moment = from;
        if self.months != 0 {
            let today = from.div_euclid(MILLIS_PER_DAY);
            let (_, _, day) = civil_date(today);
            let months = i32::try_from(self.months.checked_mul(times)?).ok()?;
            let months = month_number(from) + i64::from(months);
            let (first, length) = month_of(months.div_euclid(12), months.rem_euclid(12) + 1)?;
            let days = first + day.min(length) - 1 - today;
            moment = from.checked_add(days.checked_mul(MILLIS_PER_DAY)?)?;
        }
        moment.checked_add(self.millis.checked_mul(times)?)
    }

    fn last_until(&self, start: i64, end: i64) -> i64 {
        let span = end.abs_diff(start);
        if self.months == 0 {
            return end - span.checked_rem(self.millis as u64).unwrap_or(0) as i64;
        }
        if self.millis == 0 {
            // A step that ends in the month of `end` may end after it.
            let times = (month_number(end) - month_number(start)) / self.months;
            let reached = |times| self.taken(times, start).filter(|moment| *moment <= end);
            return reached(times).or_else(|| reached(times - 1)).unwrap_or(start);
        }
        // Months differ in length, so the number of steps is found bit by bit.
        let most = span / (28 * MILLIS_PER_DAY as u64) + 1;
        let (mut times, mut last) = (0, start);
        for bit in (0..=most.ilog2()).rev() {
            if let Some(moment) = self.taken(times | 1 << bit, start).filter(|it| *it <= end) {
                (times, last) = (times | 1 << bit, moment);
            }
        }
        last
    }
}
