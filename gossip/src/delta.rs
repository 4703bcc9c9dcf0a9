//! Checks a delta before chitchat sees it, since chitchat asserts what it should refuse.
//!
//! A delta is private to chitchat, so this works on its bytes: blocks that hold a list of operations.

use chitchat::{ChitchatId, Deserializable};

/// A block begins with one of these.
const END: u8 = 0;
const COMPRESSED: u8 = 1;
const PLAIN: u8 = 2;

/// An operation begins with one of these.
const NODE: u8 = 0;
const KEY: u8 = 1;
const LAST_VERSION: u8 = 2;

const MAX_EXPANDED_BYTES: usize = 1 << 20;
/// Of a key and its value. chitchat must be able to pass them on.
const MAX_KEY_BYTES: usize = 1 << 10;
/// Leaves room to count on.
const MAX_VERSION: u64 = u64::MAX / 2;

/// `None` unless it is a delta that a healthy peer could have written.
pub(crate) fn check(delta: &[u8]) -> Option<()> {
    let operations = expand(delta)?;
    let rest = &mut &operations[..];
    let mut version = 0;
    while let Some(&operation) = rest.split_off_first() {
        match operation {
            NODE => {
                read::<ChitchatId>(rest)?;
                let (collected, _from) = (read::<u64>(rest)?, read::<u64>(rest)?);
                // No key is ever deleted, so none is collected.
                (collected == 0).then_some(())?;
                version = 0;
            }
            KEY => {
                let bytes = read::<String>(rest)?.len() + read::<String>(rest)?.len();
                version = read_version(rest, version)?;
                let is_deleted = *rest.split_off_first()? != 0;
                (bytes <= MAX_KEY_BYTES && !is_deleted).then_some(())?;
            }
            LAST_VERSION => version = read_version(rest, version)?,
            _ => return None,
        }
    }
    Some(())
}

fn expand(mut blocks: &[u8]) -> Option<Vec<u8>> {
    let mut operations = Vec::new();
    while operations.len() <= MAX_EXPANDED_BYTES {
        let kind = *blocks.split_off_first()?;
        if kind == END {
            return Some(operations);
        }
        let length = usize::from(read::<u16>(&mut blocks)?);
        let block = blocks.split_off(..length)?;
        match kind {
            COMPRESSED => operations.extend(zstd::bulk::decompress(block, u16::MAX.into()).ok()?),
            PLAIN => operations.extend(block),
            _ => return None,
        }
    }
    None
}

fn read<T: Deserializable>(bytes: &mut &[u8]) -> Option<T> {
    T::deserialize(bytes).ok()
}

fn read_version(bytes: &mut &[u8], previous: u64) -> Option<u64> {
    read(bytes).filter(|version| (previous..=MAX_VERSION).contains(version))
}

#[cfg(test)]
mod tests {
    use chitchat::Serializable;
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn delta(value: &str, version: u64, last_version: u64) -> Vec<u8> {
        let mut operations = vec![NODE];
        ChitchatId::new("node", 1, ([10, 0, 0, 1], 1).into()).serialize(&mut operations);
        operations.extend([0; 16].into_iter().chain([KEY]));
        "key".serialize(&mut operations);
        value.serialize(&mut operations);
        version.serialize(&mut operations);
        operations.extend([0, LAST_VERSION]);
        last_version.serialize(&mut operations);
        [&[PLAIN][..], &(operations.len() as u16).to_le_bytes(), &operations, &[END]].concat()
    }

    #[test]
    fn versions_and_sizes_are_bounded() {
        assert_eq!(check(&delta("value", 2, 2)), Some(()));
        assert_eq!(check(&delta("value", 2, 1)), None);
        assert_eq!(check(&delta("value", 2, u64::MAX)), None);
        assert_eq!(check(&delta(&"v".repeat(MAX_KEY_BYTES), 2, 2)), None);
    }

    #[test]
    fn a_damaged_delta_causes_no_panic_and_a_short_one_is_refused() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..5_000 {
            let mut bytes = delta("value", 2, 2);
            let length = bytes.len();
            bytes[random.random_range(0..length)] = random.random();
            check(&bytes);
            assert_eq!(check(&delta("value", 2, 2)[..random.random_range(0..length)]), None);
        }
    }
}
