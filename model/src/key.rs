//! Keys whose bytewise order is the order of the data.
//!
//! ```text
//! partition  = token (8 bytes)  length (1 or 3 bytes)  serialized partition key
//! static row = partition 0x01
//! row        = partition 0x02  clustering values, each in its sortable form
//! ```
//!
//! No part starts with 0xFF, so all that lies under a prefix (a token, a partition, some leading
//! clustering values, a row) is the range from that prefix to the prefix followed by 0xFF.

use std::ops::Deref;

use smallvec::SmallVec;

use crate::Token;
use crate::encoding::{Malformed, Reader};

const STATIC_ROW: u8 = 0x01;
const ROWS: u8 = 0x02;
const LONG_PARTITION_KEY: u8 = 0x80;
const AFTER: u8 = 0xff;

/// The most bytes in a serialized partition key, and in a row's clustering values together.
pub const MAX_KEY_BYTES: usize = u16::MAX as usize;

/// The key of a row, or a place between rows. It always starts with a token.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(SmallVec<[u8; 48]>);

impl Key {
    /// The prefix of every partition with this token.
    pub fn token(token: Token) -> Self {
        Self::from(&token.to_offset().to_be_bytes()[..])
    }

    /// The prefix of a partition. The caller has checked the key against [`MAX_KEY_BYTES`].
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
    pub fn static_row(&self) -> Self {
        self.with(STATIC_ROW)
    }

    /// The prefix of this partition's rows, to which clustering values are then pushed.
    pub fn rows(&self) -> Self {
        self.with(ROWS)
    }

    /// The place just past everything that has this prefix.
    pub fn after(&self) -> Self {
        self.with(AFTER)
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn with(&self, byte: u8) -> Self {
        let mut key = Self::from(&self[..]);
        key.0.push(byte);
        key
    }
}

impl From<&[u8]> for Key {
    fn from(bytes: &[u8]) -> Self {
        Self(SmallVec::from_slice(bytes))
    }
}

impl Deref for Key {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl std::borrow::Borrow<[u8]> for Key {
    fn borrow(&self) -> &[u8] {
        self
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
#[derive(Clone, Debug, PartialEq, Eq)]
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
    pub fn under(prefix: Key) -> Self {
        Self { end: prefix.after(), start: prefix }
    }

    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    /// The one token that the whole range lies in, if there is one.
    pub fn single_token(&self) -> Option<Token> {
        let token = token_of(&self.start);
        (token == token_of(&self.end)).then_some(token)
    }
}
