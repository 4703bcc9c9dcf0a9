//! The form of values that all have one length. It is made in place.

use super::{SIGN, Type};

/// A version 1 UUID's bytes, by significance.
const BY_TIME: [usize; 8] = [6, 7, 4, 5, 0, 1, 2, 3];

/// Gives all NaNs one spelling, and all trues. Says whether the value had that spelling already.
#[inline]
pub(super) fn normalize(kind: &Type, value: &mut [u8]) -> bool {
    let is_nan = |value: &[u8]| {
        value.try_into().is_ok_and(|bytes| f32::from_be_bytes(bytes).is_nan())
            || value.try_into().is_ok_and(|bytes| f64::from_be_bytes(bytes).is_nan())
    };
    let normal: &[u8] = match kind {
        Type::Boolean if value[0] != 0 => &[1],
        Type::Float if is_nan(value) => &[0x7f, 0xc0, 0, 0],
        Type::Double if is_nan(value) => &[0x7f, 0xf8, 0, 0, 0, 0, 0, 0],
        _ => return true,
    };
    let was_normal = value == normal;
    value.copy_from_slice(normal);
    was_normal
}

#[inline]
pub(super) fn to_order(kind: &Type, value: &mut [u8]) {
    match kind {
        Type::Float | Type::Double if value[0] & SIGN != 0 => flip(value, 0xff),
        Type::Uuid | Type::TimeUuid => {
            let high: [u8; 8] = std::array::from_fn(|index| value[index]);
            let (bits, version) = (u64::from_be_bytes(high), high[6] >> 4);
            value[..8].copy_from_slice(&match version {
                1 => BY_TIME.map(|index| high[index]),
                _ => (u64::from(version) << 60 | bits >> 16 << 12 | bits & 0xfff).to_be_bytes(),
            });
            flip_signs(kind, value);
        }
        _ => flip_signs(kind, value),
    }
}

#[inline]
pub(super) fn from_order(kind: &Type, value: &mut [u8]) {
    match kind {
        Type::Float | Type::Double if value[0] & SIGN == 0 => flip(value, 0xff),
        Type::Uuid | Type::TimeUuid => {
            let high: [u8; 8] = std::array::from_fn(|index| value[index]);
            let bits = u64::from_be_bytes(high);
            match bits >> 60 {
                1 => BY_TIME.into_iter().zip(high).for_each(|(index, byte)| value[index] = byte),
                version => {
                    let bits = bits >> 12 << 16 | version << 12 | bits & 0xfff;
                    value[..8].copy_from_slice(&bits.to_be_bytes());
                }
            }
            flip_signs(kind, value);
        }
        _ => flip_signs(kind, value),
    }
}

/// Turns what compares as signed into what compares as unsigned, and back.
#[inline]
fn flip_signs(kind: &Type, value: &mut [u8]) {
    match kind {
        Type::Boolean | Type::Date | Type::Time | Type::Uuid => {}
        Type::TimeUuid => flip(&mut value[8..], SIGN),
        _ => value[0] ^= SIGN,
    }
}

fn flip(bytes: &mut [u8], mask: u8) {
    bytes.iter_mut().for_each(|byte| *byte ^= mask);
}
