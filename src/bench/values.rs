//! A value says which write it came from, and the rest of it follows from that and from its cell.
//! So any read can be checked, without remembering what was written.

use std::ops::RangeInclusive;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;

pub const VALUE_SIZES: RangeInclusive<usize> = 10..=1 << 24;
/// The version of a value whose write carries no timestamp. It is older than any other.
pub const ORIGINAL: u64 = 1;
/// The first bytes hold the version, six bits in each, so that text can too.
const VERSION_BYTES: usize = 9;
const DIGIT: u8 = 63;

/// The time in microseconds, and higher at each call. A write takes it as its timestamp, so the
/// server ranks two writes as their versions do, whichever of them arrives or is answered first.
pub fn next_version() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(ORIGINAL);
    LAST.fetch_max(Timestamp::now().as_microsecond() as u64, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

#[derive(Clone, Copy)]
pub enum Values {
    /// Of this many bytes, which no compressor can shrink.
    Blobs(usize),
    /// Of this many characters, from an alphabet of 64.
    Texts(usize),
}

impl Values {
    /// `name` tells the cell from every other.
    pub fn make(self, name: u64, version: u64) -> Vec<u8> {
        let (Self::Blobs(size) | Self::Texts(size)) = self;
        let mut value = random_bytes(noise(name, version), size);
        let masked = version ^ noise(name, 0);
        for (index, byte) in value[..VERSION_BYTES].iter_mut().enumerate() {
            *byte = *byte & !DIGIT | (masked >> (6 * index)) as u8 & DIGIT;
        }
        if let Self::Texts(_) = self {
            value.iter_mut().for_each(|byte| *byte = b'0' + (*byte & DIGIT));
        }
        value
    }

    /// `None` unless [`make`](Self::make) gives these very bytes, for that cell.
    pub fn version_of(self, name: u64, value: &[u8]) -> Option<u64> {
        let zero = if let Self::Texts(_) = self { b'0' } else { 0 };
        let digits = value.get(..VERSION_BYTES)?.iter().map(|it| it.wrapping_sub(zero) & DIGIT);
        let masked = digits.rfold(0, |number, digit| number << 6 | u64::from(digit));
        let version = (masked ^ noise(name, 0)) & ((1 << (6 * VERSION_BYTES)) - 1);
        (self.make(name, version) == value).then_some(version)
    }
}

pub fn random_bytes(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size.next_multiple_of(8)];
    for (index, word) in (1..).zip(bytes.as_chunks_mut().0) {
        *word = split_mix(seed, index).to_le_bytes();
    }
    bytes.truncate(size);
    bytes
}

/// Random bits that follow from two numbers.
pub fn noise(first: u64, second: u64) -> u64 {
    split_mix(split_mix(first, 1), second)
}

/// The output of the generator SplitMix64, at this place in its sequence.
fn split_mix(seed: u64, index: u64) -> u64 {
    let state = seed.wrapping_add(index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mixed = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn values_have_their_size_and_share_nothing() {
        let values: Vec<_> = (0..100).map(|it| Values::Blobs(203).make(it / 2, it % 2)).collect();
        assert!(values.iter().all(|value| value.len() == 203));
        let words: HashSet<_> = values.iter().flat_map(|value| value.as_chunks::<8>().0).collect();
        assert_eq!(words.len(), 100 * 25);
    }

    #[test]
    fn a_value_gives_its_version_unless_it_is_damaged_or_misplaced() {
        for version in [ORIGINAL, 1_800_000_000_000_000] {
            for values in [Values::Blobs(10), Values::Texts(10), Values::Texts(100)] {
                assert_eq!(values.version_of(5, &values.make(5, version)), Some(version));
            }
            for values in [Values::Blobs(30), Values::Texts(30)] {
                let value = values.make(5, version);
                assert_eq!(values.version_of(6, &value), None);
                for index in 0..value.len() {
                    let mut damaged = value.clone();
                    damaged[index] ^= 1;
                    assert_eq!(values.version_of(5, &damaged), None);
                    assert_eq!(values.version_of(5, &value[..index]), None);
                }
            }
        }
    }
}
