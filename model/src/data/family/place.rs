//! The paths of a family's elements. They can be told from any other without a schema.
//!
//! ```text
//! version  = 0xF0  qualifier  0x00 0x01  timestamp (8 bytes)  rule (2), both inverted
//! presence = 0xF1  family (4 bytes)  0x01  rule (2)  lifespan (8, inverted), if it expires
//! ```
//!
//! A 0x00 in a qualifier is followed by 0xFF. With 0x00 or 0x02 in place of the 0x01, either path
//! ends there, and is the place just before or just past all that share its start.

use std::borrow::Cow;

use super::rules::MICROS_PER_SECOND;
use crate::data::element::{AFTER_PATHS, BEFORE_PATHS, split};
use crate::data::{Entry, Life, Stamp};
use crate::key::{Key, KeyRange};
use crate::schema::ColumnId;

const VERSION: u8 = 0xf0;
const PRESENCE: u8 = 0xf1;
const ESCAPED_ZERO: [u8; 2] = [0x00, 0xff];
/// What follows a qualifier in a version's key, with the length of the row's key.
const TAIL_BYTES: usize = 2 + 8 + 2 + 4;
/// The lifespan in a presence's key, with the length of the row's key.
const LIFESPAN_TAIL_BYTES: usize = 8 + 4;

/// Presences come first in a row, so a read that needs no version stops before any.
pub(super) const PRESENCES: ColumnId = ColumnId::ROW_MARKER;

#[derive(Clone, Copy)]
pub(super) enum Side {
    Before = 0,
    Within = 1,
    Past = 2,
}

/// What the key of a family's element says.
#[derive(Clone, Copy, Debug)]
pub(in crate::data) struct Place<'a> {
    pub family: ColumnId,
    /// The number of the family's last rule when it was written.
    pub rule: usize,
    /// `None` for a presence.
    pub version: Option<VersionPlace<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub(in crate::data) struct VersionPlace<'a> {
    pub timestamp: i64,
    pub path: &'a [u8],
    /// The start of the key, which all versions of the qualifier share.
    pub prefix: &'a [u8],
    escaped: &'a [u8],
}

impl<'a> Place<'a> {
    #[inline]
    pub fn of(entry: &Entry<'a>) -> Option<Self> {
        entry.row().filter(|row| row.is_element())?;
        let (_, column, path) = split(entry.key)?;
        match *path {
            [VERSION, ref rest @ ..] => {
                let (rest, rule) = rest.split_last_chunk()?;
                let (rest, timestamp) = rest.split_last_chunk()?;
                let version = VersionPlace {
                    timestamp: i64::from_be_bytes(*timestamp) ^ i64::MAX,
                    path,
                    escaped: rest.strip_suffix(&[0, Side::Within as u8])?,
                    prefix: &entry.key[..entry.key.len() - TAIL_BYTES],
                };
                let rule = (!u16::from_be_bytes(*rule)).into();
                Some(Self { family: column, rule, version: Some(version) })
            }
            [PRESENCE, a, b, c, d, _, high, low, ..] => Some(Self {
                family: ColumnId(u32::from_be_bytes([a, b, c, d])),
                rule: u16::from_be_bytes([high, low]).into(),
                version: None,
            }),
            _ => None,
        }
    }
}

impl<'a> VersionPlace<'a> {
    pub fn qualifier(&self) -> Cow<'a, [u8]> {
        if !self.escaped.contains(&0) {
            return self.escaped.into();
        }
        let parts = self.escaped.split_inclusive(|&byte| byte == 0).enumerate();
        parts.flat_map(|(index, part)| &part[index.min(1)..]).copied().collect()
    }

    /// The path of the qualifier's last version at `timestamp`, whether or not it has one.
    pub fn path_at(&self, timestamp: i64) -> Key {
        version_path(&self.qualifier(), timestamp, 0)
    }

    /// The path just past the qualifier's oldest version.
    pub fn past_qualifier(&self) -> Key {
        let mut path = Key::from(&self.path[..1 + self.escaped.len()]);
        path.push(&[0, Side::Past as u8]);
        path
    }
}

#[inline]
pub(in crate::data) fn is_family_path(path: &[u8]) -> bool {
    matches!(path, [VERSION | PRESENCE, ..])
}

/// The family that an entry is a version of, if it is one.
#[inline]
pub fn family_of(entry: &Entry) -> Option<ColumnId> {
    Place::of(entry).filter(|place| place.version.is_some()).map(|place| place.family)
}

pub(super) fn qualifier_path(qualifier: &[u8], side: Side) -> Key {
    let mut path = Key::from(&[VERSION][..]);
    for (index, part) in qualifier.split(|&byte| byte == 0).enumerate() {
        path.push(if index > 0 { &ESCAPED_ZERO } else { &[] });
        path.push(part);
    }
    path.push(&[0, side as u8]);
    path
}

pub(super) fn version_path(qualifier: &[u8], timestamp: i64, rule: u16) -> Key {
    let mut path = qualifier_path(qualifier, Side::Within);
    path.push(&(timestamp ^ i64::MAX).to_be_bytes());
    path.push(&(!rule).to_be_bytes());
    path
}

fn presences_path(family: ColumnId, side: Side) -> Key {
    let [a, b, c, d] = family.0.to_be_bytes();
    Key::from(&[PRESENCE, a, b, c, d, side as u8][..])
}

/// Presences share a path only if they expire equally long after their timestamps, so the one that
/// wins lives at least as long as the one that it replaces.
pub(super) fn presence_path(family: ColumnId, rule: u16, stamp: Stamp) -> Key {
    let mut path = presences_path(family, Side::Within);
    path.push(&rule.to_be_bytes());
    if let Life::Expiring { at, .. } = stamp.life {
        let lifespan = i64::from(at) - stamp.timestamp.div_euclid(MICROS_PER_SECOND);
        path.push(&(lifespan ^ i64::MAX).to_be_bytes());
    }
    path
}

/// If `key` is an expiring presence's, the start that it shares with those of other lifespans.
pub(super) fn before_lifespan(key: &[u8]) -> Option<&[u8]> {
    let (_, _, path) = split(key)?;
    let has_lifespan =
        matches!(path, [PRESENCE, _, _, _, _, _, _, _, rest @ ..] if rest.len() == 8);
    has_lifespan.then(|| &key[..key.len() - LIFESPAN_TAIL_BYTES])
}

impl KeyRange {
    pub(super) fn qualifier(row: &[u8], family: ColumnId, qualifier: &[u8]) -> Self {
        Self::either_side(|side| Key::element(row, family, &qualifier_path(qualifier, side)))
    }

    pub(super) fn presences(row: &[u8], family: ColumnId) -> Self {
        Self::either_side(|side| Key::element(row, PRESENCES, &presences_path(family, side)))
    }

    fn either_side(key: impl Fn(Side) -> Key) -> Self {
        Self { start: key(Side::Before), end: key(Side::Past) }
    }
}

/// The part of a version's path, or of a place beside one, that names the qualifier.
fn qualifier_in(path: &[u8]) -> Option<&[u8]> {
    let end = path.windows(2).position(|pair| pair[0] == 0 && pair != ESCAPED_ZERO)?;
    (path[0] == VERSION).then_some(&path[..end])
}

/// Where the qualifier starts that `key` lies inside or beside, and whose it is. A family's
/// presences count as one qualifier, since they too are trimmed by those before them.
pub fn qualifier_start(key: &[u8]) -> Option<(Key, ColumnId)> {
    let (row, family, path) = split(key)?;
    if let [PRESENCE, a, b, c, d, ..] = *path {
        let family = ColumnId(u32::from_be_bytes([a, b, c, d]));
        return Some((KeyRange::presences(row, family).start, family)).filter(|it| *it.0 <= *key);
    }
    let path = [qualifier_in(path)?, &[0, Side::Before as u8]].concat();
    Some((Key::element(row, family, &path), family))
}

/// The row and the column of an element, or of a boundary that lies among elements. A boundary
/// between rows could pass for one only if ten bytes of clustering values were chosen to.
#[inline]
pub(in crate::data) fn row_around<'a>(entry: &Entry<'a>) -> Option<(&'a [u8], ColumnId)> {
    if entry.row().is_some_and(|row| !row.is_element()) {
        return None;
    }
    let (row, column, path) = split(entry.key)?;
    let is_ours = || match path {
        [BEFORE_PATHS | AFTER_PATHS] => true,
        [PRESENCE, _, _, _, _, _] => column == PRESENCES,
        _ => qualifier_in(path).is_some(),
    };
    (entry.row().is_some() || (column.0 <= u16::MAX.into() && is_ours())).then_some((row, column))
}
