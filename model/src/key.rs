//! Keys whose bytewise order is the order of the data.
//!
//! ```text
//! partition  = token (8 bytes)  length (1 or 3 bytes)  serialized partition key
//! static row = partition 0x01
//! row        = partition 0x02  clustering values, each in its sortable form
//! element    = row or static row 0x01  its column and its place there
//! ```
//!
//! No part starts with 0xFF, so all that lies under a prefix (a token, a partition, some leading
//! clustering values, a row) is the range from that prefix to the prefix followed by 0xFF.

use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Token;
use crate::encoding::{Malformed, Reader};

const STATIC_ROW: u8 = 0x01;
const ROWS: u8 = 0x02;
const LONG_PARTITION_KEY: u8 = 0x80;
const AFTER: u8 = 0xff;

/// The most bytes in a serialized partition key, and in a row's clustering values together.
pub const MAX_KEY_BYTES: usize = u16::MAX as usize;

/// The key of a row, or a place between rows. It always starts with a token.
#[derive(Clone)]
pub struct Key(Storage);

/// Each request makes several keys, and copying a whole short one costs less than measuring it.
#[derive(Clone)]
enum Storage {
    Short { bytes: [u8; 46], length: u8 },
    Long(Vec<u8>),
}

impl Key {
    /// The prefix of every partition with this token.
    #[inline]
    pub fn token(token: Token) -> Self {
        Self::from(&token.to_offset().to_be_bytes()[..])
    }

    /// The prefix of a partition. The caller has checked the key against [`MAX_KEY_BYTES`].
    #[inline]
    pub fn partition(partition_key: &[u8]) -> Self {
        let mut key = Self::token(Token::of(partition_key));
        let length = u16::try_from(partition_key.len()).expect("a key within the limit");
        match length.to_be_bytes() {
            [0, low] if low < LONG_PARTITION_KEY => key.push(&[low]),
            [high, low] => key.push(&[LONG_PARTITION_KEY, high, low]),
        }
        key.push(partition_key);
        key
    }

    /// The key of this partition's static row.
    #[inline]
    pub fn static_row(&self) -> Self {
        self.with(STATIC_ROW)
    }

    /// The prefix of this partition's rows, to which clustering values are then pushed.
    #[inline]
    pub fn rows(&self) -> Self {
        self.with(ROWS)
    }

    /// The place just past everything that has this prefix.
    #[inline]
    pub fn after(&self) -> Self {
        self.with(AFTER)
    }

    #[inline(always)]
    pub fn push(&mut self, more: &[u8]) {
        match &mut self.0 {
            Storage::Short { bytes, length } => {
                match bytes[usize::from(*length)..].get_mut(..more.len()) {
                    Some(room) => {
                        room.copy_from_slice(more);
                        *length += more.len() as u8;
                    }
                    None => self.push_long(more),
                }
            }
            Storage::Long(_) => self.push_long(more),
        }
    }

    #[inline(never)]
    fn push_long(&mut self, more: &[u8]) {
        match &mut self.0 {
            Storage::Short { .. } => self.0 = Storage::Long([&self[..], more].concat()),
            Storage::Long(bytes) => bytes.extend_from_slice(more),
        }
    }

    #[inline(always)]
    fn with(&self, byte: u8) -> Self {
        let mut key = self.clone();
        key.push(&[byte]);
        key
    }
}

impl From<&[u8]> for Key {
    #[inline]
    fn from(bytes: &[u8]) -> Self {
        let mut key = Self(Storage::Short { bytes: [0; _], length: 0 });
        key.push(bytes);
        key
    }
}

impl Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match &self.0 {
            Storage::Short { bytes, length } => &bytes[..usize::from(*length)],
            Storage::Long(bytes) => bytes,
        }
    }
}

impl PartialEq for Key {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Eq for Key {}

impl Ord for Key {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (**self).cmp(other)
    }
}

impl PartialOrd for Key {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for Key {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self)
    }
}

impl<'de> Deserialize<'de> for Key {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer).map(Self::from)
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02x?}", &**self)
    }
}

/// The token that a key starts with.
#[inline]
pub fn token_of(key: &[u8]) -> Token {
    key.first_chunk().map_or(Token::MIN, |head| Token::from_offset(u64::from_be_bytes(*head)))
}

/// The partition that a key starts with, and the rest of it.
#[inline]
pub fn split_partition(key: &[u8]) -> Option<(&[u8], &[u8])> {
    let length = match *key.get(8..)? {
        [LONG_PARTITION_KEY, high, low, ..] => 11 + usize::from(u16::from_be_bytes([high, low])),
        [short, ..] if short < LONG_PARTITION_KEY => 9 + usize::from(short),
        _ => return None,
    };
    key.split_at_checked(length)
}

#[inline]
pub fn is_static_row(key: &[u8]) -> bool {
    matches!(split_partition(key), Some((_, [STATIC_ROW, ..])))
}

/// A row's key, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowKey<'a> {
    /// What [`Key::partition`] gives.
    pub partition: &'a [u8],
    /// The serialized partition key.
    pub partition_key: &'a [u8],
    /// The sortable clustering values, or `None` for the static row.
    pub clustering: Option<&'a [u8]>,
}

impl<'a> RowKey<'a> {
    #[inline]
    pub fn parse(key: &'a [u8]) -> Result<Self, Malformed> {
        let (partition, rest) = split_partition(key).ok_or(Malformed("a key has no partition"))?;
        let partition_key = &partition[if partition[8] == LONG_PARTITION_KEY { 11 } else { 9 }..];
        let mut reader = Reader(rest);
        let clustering = match reader.u8()? {
            STATIC_ROW => None,
            ROWS => Some(reader.0),
            _ => return Err(Malformed("a key names no row")),
        };
        Ok(Self { partition, partition_key, clustering })
    }
}

/// The keys from `start` up to, but not including, `end`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyRange {
    pub start: Key,
    pub end: Key,
}

impl KeyRange {
    pub fn all() -> Self {
        Self::tokens(Token::MIN, Token::MAX)
    }

    /// Every partition from the token `first` to the token `last`, both included.
    pub fn tokens(first: Token, last: Token) -> Self {
        Self { start: Key::token(first), end: Key::token(last).after() }
    }

    /// Everything that has this prefix.
    #[inline]
    pub fn under(prefix: Key) -> Self {
        Self { end: prefix.after(), start: prefix }
    }

    /// One key, and nothing under it.
    pub fn only(key: Key) -> Self {
        Self { end: key.with(0), start: key }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    /// Whether it is just what lies under some partition's [`Key::rows`].
    #[inline]
    pub fn is_all_rows_of_a_partition(&self) -> bool {
        matches!(split_partition(&self.start), Some((_, [ROWS])))
            && self.end.split_last() == Some((&AFTER, &self.start))
    }

    /// The one token that the whole range lies in, if there is one.
    #[inline]
    pub fn single_token(&self) -> Option<Token> {
        let token = token_of(&self.start);
        (token == token_of(&self.end)).then_some(token)
    }
}
