//! The protocol's integers of variable length: the first byte's leading ones count the others.

use crate::encoding::{Malformed, Reader};

pub(super) fn put(out: &mut Vec<u8>, number: u64) {
    let further = ((63 - (number | 1).leading_zeros()) / 7).min(8) as usize;
    let start = out.len();
    out.extend_from_slice(&u128::from(number).to_be_bytes()[15 - further..]);
    out[start] |= (0xff00u16 >> further) as u8;
}

pub(super) fn take(reader: &mut Reader) -> Result<u64, Malformed> {
    let first = reader.u8()?;
    let further = reader.take(first.leading_ones() as usize)?;
    let high = u64::from(first) & 0xff >> further.len();
    Ok(further.iter().fold(high, |number, &byte| number << 8 | u64::from(byte)))
}
