//! Time zones by name. Their rules are built in, so that every node reads a literal alike.

use jiff::SignedDuration;
use jiff::civil::date;
use jiff::tz::{AmbiguousOffset, TimeZoneDatabase};

/// As in Cassandra, each stands for a region, and the date decides about summer time. Those that
/// several regions use, such as BST and IST, are left out.
const ABBREVIATIONS: [(&str, &str); 27] = [
    ("PST PDT PT", "America/Los_Angeles"),
    ("MST MDT", "America/Denver"),
    ("CST CDT CT", "America/Chicago"),
    ("EST EDT ET", "America/New_York"),
    ("AKST AKDT", "America/Anchorage"),
    ("HST", "Pacific/Honolulu"),
    ("AST ADT", "America/Halifax"),
    ("NST NDT", "America/St_Johns"),
    ("BRT", "America/Sao_Paulo"),
    ("ART", "America/Argentina/Buenos_Aires"),
    ("WET WEST", "Atlantic/Canary"),
    ("CET CEST", "Europe/Paris"),
    ("EET EEST", "Europe/Bucharest"),
    ("MSK", "Europe/Moscow"),
    ("WAT", "Africa/Lagos"),
    ("CAT", "Africa/Maputo"),
    ("EAT", "Africa/Nairobi"),
    ("SAST", "Africa/Johannesburg"),
    ("PKT", "Asia/Karachi"),
    ("ICT WIB", "Asia/Bangkok"),
    ("SGT", "Asia/Singapore"),
    ("HKT", "Asia/Hong_Kong"),
    ("JST", "Asia/Tokyo"),
    ("KST", "Asia/Seoul"),
    ("AWST", "Australia/Perth"),
    ("AEST AEDT", "Australia/Sydney"),
    ("NZST NZDT", "Pacific/Auckland"),
];

/// How many seconds a zone is ahead of UTC when its clocks show `local_millis`. Around a change
/// of the clocks, it is the offset from before the change.
pub(super) fn offset_seconds(name: &str, local_millis: i64) -> Option<i64> {
    let region = ABBREVIATIONS.iter().find(|(known, _)| known.split(' ').any(|it| it == name));
    let name = region.map_or(name, |(_, region)| region);
    let zone = TimeZoneDatabase::bundled().get(name).ok()?;
    let epoch = date(1970, 1, 1).at(0, 0, 0, 0);
    let local = epoch.checked_add(SignedDuration::from_millis(local_millis)).ok()?;
    let (AmbiguousOffset::Unambiguous { offset }
    | AmbiguousOffset::Gap { before: offset, .. }
    | AmbiguousOffset::Fold { before: offset, .. }) = zone.to_ambiguous_timestamp(local).offset();
    (zone.iana_name() == Some(name)).then_some(offset.seconds().into())
}
