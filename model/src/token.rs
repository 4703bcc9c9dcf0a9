use serde::{Deserialize, Serialize};

/// A position on the ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Token(pub i64);

impl Token {
    /// Below every key: no key has this token.
    pub const MIN: Self = Self(i64::MIN);
    pub const MAX: Self = Self(i64::MAX);

    /// The token of a serialized partition key, as Cassandra's `Murmur3Partitioner` has it.
    pub fn of(partition_key: &[u8]) -> Self {
        match Self(murmur3(partition_key) as i64) {
            Self::MIN => Self::MAX,
            token => token,
        }
    }

    /// The same order, as an unsigned number.
    #[inline]
    pub fn to_offset(self) -> u64 {
        self.0 as u64 ^ (1 << 63)
    }

    pub fn from_offset(offset: u64) -> Self {
        Self((offset ^ (1 << 63)) as i64)
    }
}

/// The first half of MurmurHash3 x64 128, but that the last, partial block is read as signed
/// bytes. Cassandra does that, so drivers do too, and no general library does.
fn murmur3(bytes: &[u8]) -> u64 {
    const C1: u64 = 0x87c3_7b91_1142_53d5;
    const C2: u64 = 0x4cf5_ad43_2745_937f;
    let scramble = |[low, high]: [u64; 2]| {
        [
            low.wrapping_mul(C1).rotate_left(31).wrapping_mul(C2),
            high.wrapping_mul(C2).rotate_left(33).wrapping_mul(C1),
        ]
    };
    let avalanche = |mut half: u64| {
        half = (half ^ (half >> 33)).wrapping_mul(0xff51_afd7_ed55_8ccd);
        half = (half ^ (half >> 33)).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
        half ^ (half >> 33)
    };

    let (mut a, mut b) = (0u64, 0u64);
    let (blocks, tail) = bytes.as_chunks::<16>();
    for block in blocks {
        let block = u128::from_le_bytes(*block);
        let [low, high] = scramble([block as u64, (block >> 64) as u64]);
        a = (a ^ low).rotate_left(27).wrapping_add(b).wrapping_mul(5).wrapping_add(0x52dc_e729);
        b = (b ^ high).rotate_left(31).wrapping_add(a).wrapping_mul(5).wrapping_add(0x3849_5ab5);
    }
    let mut last = [0; 2];
    for (index, &byte) in tail.iter().enumerate() {
        last[index / 8] ^= (byte as i8 as u64) << (index % 8 * 8);
    }
    let [low, high] = scramble(last);
    b ^= high ^ bytes.len() as u64;
    a = (a ^ low ^ bytes.len() as u64).wrapping_add(b);
    avalanche(a).wrapping_add(avalanche(b.wrapping_add(a)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is what Cassandra's `token()` gives for that blob.
    #[test]
    fn tokens_are_cassandras() {
        let high_bytes: Vec<u8> = (0xe0..0xff).collect();
        assert_eq!(Token::of(&[0, 0, 0, 1]), Token(-4069959284402364209));
        assert_eq!(Token::of(b"sixteen bytes ok"), Token(-1422601140654516155));
        assert_eq!(Token::of(&high_bytes), Token(-7291870741502709738));
    }
}
