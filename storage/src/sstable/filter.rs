//! A bloom filter of tokens, in which each token's bits share a cache line.

use quoit_model::Token;
use xxhash_rust::xxh3::xxh3_128;

const LINE_BYTES: usize = 64;
/// About one absent token in 250 gets through.
const BITS_PER_TOKEN: usize = 12;
const PROBES: usize = 7;

/// What is also put in the filter when a partition has a deleted row, range or whole.
pub fn deletion_in(token: Token) -> Token {
    Token(!token.0)
}

pub fn build(tokens: &[Token]) -> Vec<u8> {
    let mut filter = vec![0; (tokens.len() * BITS_PER_TOKEN / 8 + 1).next_multiple_of(LINE_BYTES)];
    for &token in tokens {
        for (byte, mask) in probes(token, filter.len()) {
            filter[byte] |= mask;
        }
    }
    filter
}

pub fn may_contain(filter: &[u8], token: Token) -> bool {
    probes(token, filter.len()).all(|(byte, mask)| filter.get(byte).is_none_or(|it| it & mask != 0))
}

#[inline]
fn probes(token: Token, filter_bytes: usize) -> impl Iterator<Item = (usize, u8)> {
    // Neighbouring tokens share their top bits, so they are hashed again.
    let hash = xxh3_128(&token.0.to_le_bytes());
    let line = (((hash >> 64) * (filter_bytes / LINE_BYTES) as u128) >> 64) as usize;
    (0..PROBES).map(move |probe| {
        let bit = (hash as u64 >> (probe * 9)) as usize % (LINE_BYTES * 8);
        (line * LINE_BYTES + bit / 8, 1 << (bit % 8))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_token_that_it_holds_and_few_others() {
        let tokens: Vec<_> = (0..5000).map(Token).collect();
        let filter = build(&tokens);
        assert!(tokens.iter().all(|&token| may_contain(&filter, token)));
        let passed = (5000..105_000).filter(|&token| may_contain(&filter, Token(token))).count();
        assert!(passed < 700, "{passed} of 100,000");
    }
}
