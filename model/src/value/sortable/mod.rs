//! Clustering values in a form whose bytewise order is Cassandra's order for their type.
//!
//! A value is a marker byte and a body. No value's form is a prefix of another's, so values can
//! follow one another in a key, and inverting every byte gives the descending order.
//!
//! ```text
//! integers, timestamps  the sign bit flipped
//! floats                the sign bit flipped, or all bits if negative
//! UUIDs                 the version first, then the time from its high bits down
//! text, blobs, inet     0x00 written as 0x00 0x01, and 0x00 0x00 at the end
//! varint                the length, inverted if negative, then the fewest bytes
//! decimal               the sign, then the exponent, digits and 0x00, inverted if negative
//! all that has parts    each part's form, or a marker for null, and a lower marker at the end
//! ```

mod fixed;
mod parts;

use std::cmp::Ordering;

use bigdecimal::num_bigint::{BigInt, Sign};

use super::Type;
use crate::encoding::{Malformed, Reader};
use crate::key::Key;
use crate::schema::Order;
use fixed::{from_order, normalize, to_order};
use parts::{push_parts, take_parts};

const EMPTY: u8 = 0x3f;
const PRESENT: u8 = 0x40;
const SIGN: u8 = 0x80;
const LONG_VARINT: u8 = 0xff;
const NEGATIVE: u8 = 0;
const ZERO: u8 = 1;
const POSITIVE: u8 = 2;

/// A valid value's ascending form, to compare it with others of its type.
pub fn sortable(kind: &Type, value: &[u8]) -> Key {
    let mut key = Key::from(&[][..]);
    push_sortable(&mut key, kind, Order::Ascending, value);
    key
}

impl Type {
    /// The order of two valid values.
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        match self {
            Self::Ascii | Self::Text | Self::Blob => a.cmp(b),
            _ => sortable(self, a).cmp(&sortable(self, b)),
        }
    }
}

/// Appends a valid value, and says whether [`take_sortable`] will give the same bytes back. It
/// may not where equal values have several spellings, as the decimals 1.0 and 1.00 do.
#[inline]
pub fn push_sortable(key: &mut Key, kind: &Type, order: Order, value: &[u8]) -> bool {
    let mut out = Writer { key, mask: mask_of(order) };
    out.put(&[if value.is_empty() { EMPTY } else { PRESENT }]);
    match kind {
        _ if value.is_empty() => true,
        Type::VarInt => out.varint(value),
        Type::Decimal => out.decimal(value),
        _ if kind.width().is_some() => {
            let mut buffer = [0; 16];
            let body = &mut buffer[..value.len()];
            body.copy_from_slice(value);
            let is_exact = normalize(kind, body);
            to_order(kind, body);
            out.put(body);
            is_exact
        }
        _ if kind.is_composite() => push_parts(out.key, kind, order, value),
        _ => {
            for (index, piece) in value.split(|&byte| byte == 0).enumerate() {
                if index > 0 {
                    out.put(&[0, 1]);
                }
                out.put(piece);
            }
            out.put(&[0, 0]);
            true
        }
    }
}

/// Takes one value from the front of `key`, and appends its bytes to `out`.
#[inline]
pub fn take_sortable(
    key: &mut Reader<'_>,
    kind: &Type,
    order: Order,
    out: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let mut source = Source { key, mask: mask_of(order) };
    match (source.byte()?, kind, kind.width()) {
        (EMPTY, ..) => Ok(()),
        (PRESENT, Type::VarInt, _) => source.varint(out),
        (PRESENT, Type::Decimal, _) => source.decimal(out),
        (PRESENT, Type::BigInt | Type::Timestamp, _) => {
            // The commonest clustering values, a word at a time.
            let mask = u64::from_be_bytes([source.mask; 8]) ^ u64::from(SIGN) << 56;
            out.extend_from_slice(&(u64::from_be_bytes(source.key.array()?) ^ mask).to_be_bytes());
            Ok(())
        }
        (PRESENT, _, Some(width)) => {
            let start = out.len();
            source.copy(width, out)?;
            from_order(kind, &mut out[start..]);
            Ok(())
        }
        (PRESENT, ..) if kind.is_composite() => take_parts(source.key, kind, order, out),
        (PRESENT, _, None) => loop {
            source.copy_through_zero(out)?;
            if source.byte()? == 0 {
                return Ok(());
            }
            out.push(0);
        },
        _ => Err(Malformed("a clustering value has no marker")),
    }
}

fn mask_of(order: Order) -> u8 {
    if order == Order::Descending { 0xff } else { 0 }
}

struct Writer<'a> {
    key: &'a mut Key,
    mask: u8,
}

impl Writer<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        match self.mask {
            0 => self.key.push(bytes),
            mask => bytes.iter().for_each(|byte| self.key.push(&[byte ^ mask])),
        }
    }

    fn varint(&mut self, value: &[u8]) -> bool {
        let is_padding = |pair: &&[u8]| matches!(pair, [0, 0..SIGN] | [0xff, SIGN..=0xff]);
        let shortest = &value[value.windows(2).take_while(is_padding).count()..];
        let sign_mask = if shortest[0] & SIGN == 0 { 0 } else { 0xff };
        self.mask ^= sign_mask;
        match u8::try_from(usize::from(SIGN) + shortest.len()) {
            Ok(head) if head != LONG_VARINT => self.put(&[head]),
            _ => {
                self.put(&[LONG_VARINT]);
                self.put(&(shortest.len() as u32).to_be_bytes());
            }
        }
        self.mask ^= sign_mask;
        self.put(shortest);
        shortest.len() == value.len()
    }

    fn decimal(&mut self, value: &[u8]) -> bool {
        let (scale, unscaled) = value.split_first_chunk().expect("a valid decimal");
        let number = BigInt::from_signed_bytes_be(unscaled);
        match number.sign() {
            Sign::NoSign => {
                self.put(&[ZERO]);
                return value == [0; 5];
            }
            Sign::Plus => self.put(&[POSITIVE]),
            Sign::Minus => {
                self.put(&[NEGATIVE]);
                self.mask ^= 0xff;
            }
        }
        let digits = number.magnitude().to_string();
        let exponent = digits.len() as i64 - i64::from(i32::from_be_bytes(*scale));
        self.put(&(exponent ^ i64::MIN).to_be_bytes());
        self.put(digits.trim_end_matches('0').as_bytes());
        self.put(&[0]);
        !digits.ends_with('0') && number.to_signed_bytes_be() == unscaled
    }
}

struct Source<'a, 'k> {
    key: &'a mut Reader<'k>,
    mask: u8,
}

impl Source<'_, '_> {
    #[inline]
    fn byte(&mut self) -> Result<u8, Malformed> {
        Ok(self.key.u8()? ^ self.mask)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        Ok(self.key.array()?.map(|byte| byte ^ self.mask))
    }

    #[inline]
    fn copy(&mut self, length: usize, out: &mut Vec<u8>) -> Result<(), Malformed> {
        out.extend(self.key.take(length)?.iter().map(|byte| byte ^ self.mask));
        Ok(())
    }

    /// Copies up to the next zero, and skips that.
    #[inline]
    fn copy_through_zero(&mut self, out: &mut Vec<u8>) -> Result<(), Malformed> {
        let length = self.key.0.iter().take_while(|&&byte| byte != self.mask).count();
        self.copy(length, out)?;
        self.byte().map(drop)
    }

    fn varint(&mut self, out: &mut Vec<u8>) -> Result<(), Malformed> {
        let head = self.byte()?;
        let sign_mask = if head & SIGN == 0 { 0xff } else { 0 };
        let length = match head ^ sign_mask {
            LONG_VARINT => u32::from_be_bytes(self.array()?.map(|byte| byte ^ sign_mask)) as usize,
            head => usize::from(head - SIGN),
        };
        self.copy(length, out)
    }

    fn decimal(&mut self, out: &mut Vec<u8>) -> Result<(), Malformed> {
        let sign = match self.byte()? {
            ZERO => {
                out.extend([0; 5]);
                return Ok(());
            }
            POSITIVE => Sign::Plus,
            _ => {
                self.mask ^= 0xff;
                Sign::Minus
            }
        };
        let exponent = i64::from_be_bytes(self.array()?) ^ i64::MIN;
        let mut digits = Vec::new();
        self.copy_through_zero(&mut digits)?;
        let magnitude =
            BigInt::parse_bytes(&digits, 10).ok_or(Malformed("a decimal has no digits"))?;
        let scale = (digits.len() as i64).saturating_sub(exponent);
        out.extend((scale.clamp(i32::MIN.into(), i32::MAX.into()) as i32).to_be_bytes());
        out.extend(if sign == Sign::Minus { -magnitude } else { magnitude }.to_signed_bytes_be());
        Ok(())
    }
}
