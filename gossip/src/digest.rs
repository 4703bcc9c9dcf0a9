//! Reads chitchat's messages, less the lives that a restart has superseded.
//!
//! To chitchat each life of a node is another member, and a new node learns them all. Two nodes that
//! restarted in turn would hand an ever longer list back and forth. A message's digest is
//! private to chitchat, so this works on its bytes.

use std::collections::{BTreeMap, BTreeSet};

use chitchat::{ChitchatId, ChitchatMessage, Deserializable, Serializable};
use quoit_model::Origin;

use crate::delta;

/// The largest that chitchat writes, with room for its header.
pub(crate) const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// A full cluster, and some that have just left it.
const MAX_NODES: usize = 1050;
/// The last byte of a message's header is its type. These two go on with a digest.
const SYN: u8 = 0;
const SYN_ACK: u8 = 1;
/// This and a SynAck end with a delta.
const ACK: u8 = 2;

/// A heartbeat and two versions.
pub(crate) type Progress = [u8; 24];

fn node_of(life: &ChitchatId) -> Option<Origin> {
    u32::from_str_radix(&life.node_id, 16).ok().map(Origin)
}

/// Leaves out the lives that are not admitted, too.
pub(crate) fn decode(
    bytes: &[u8],
    mut admit: impl FnMut(&ChitchatId) -> bool,
) -> Option<ChitchatMessage> {
    let (header, mut rest) = bytes.split_first_chunk::<4>()?;
    if bytes.len() > MAX_MESSAGE_BYTES {
        return None;
    }
    let mut pruned = header.to_vec();
    if matches!(header[3], SYN | SYN_ACK) {
        let mut lives = latest_lives(&mut rest)?;
        lives.retain(|_, (life, _)| admit(life));
        (lives.len() as u16).serialize(&mut pruned);
        for (life, progress) in lives.values() {
            life.serialize(&mut pruned);
            progress.serialize(&mut pruned);
        }
    }
    if matches!(header[3], SYN_ACK | ACK) {
        delta::check(rest)?;
    }
    pruned.extend(rest);
    ChitchatMessage::deserialize(&mut &pruned[..]).ok()
}

/// Every life in the digest of a Syn.
pub(crate) fn lives_in(syn: &[u8]) -> Option<BTreeSet<ChitchatId>> {
    let (_header, mut digest) = syn.split_first_chunk::<4>()?;
    Some(read_lives(&mut digest)?.into_iter().map(|(life, _)| life).collect())
}

fn read_lives(digest: &mut &[u8]) -> Option<Vec<(ChitchatId, Progress)>> {
    let mut lives = Vec::new();
    for _ in 0..u16::deserialize(digest).ok()? {
        lives.push((ChitchatId::deserialize(digest).ok()?, Progress::deserialize(digest).ok()?));
    }
    Some(lives)
}

fn latest_lives(digest: &mut &[u8]) -> Option<BTreeMap<Origin, (ChitchatId, Progress)>> {
    let mut lives = BTreeMap::new();
    for (life, progress) in read_lives(digest)? {
        // A digest is sorted, so a node's later life replaces its earlier one.
        lives.insert(node_of(&life)?, (life, progress));
    }
    (lives.len() <= MAX_NODES).then_some(lives)
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn decode(bytes: &[u8]) -> Option<ChitchatMessage> {
        super::decode(bytes, |_| true)
    }

    fn syn(lives: &[(u32, u64)]) -> Vec<u8> {
        let mut bytes = vec![0x53, 0xb0, 0, SYN];
        (lives.len() as u16).serialize(&mut bytes);
        for &(node, generation) in lives {
            let (name, address) = (format!("{node:x}"), ([10, 0, 0, 1], 1).into());
            ChitchatId::new(name, generation, address).serialize(&mut bytes);
            [1; 24].serialize(&mut bytes);
        }
        "cluster".serialize(&mut bytes);
        bytes
    }

    #[test]
    fn only_the_latest_life_of_each_node_is_kept() {
        let message = decode(&syn(&[(1, 5), (1, 6), (2, 1)])).unwrap();
        assert_eq!(message.serialize_to_vec(), syn(&[(1, 6), (2, 1)]));
    }

    #[test]
    fn a_message_can_list_a_thousand_nodes() {
        let message = syn(&Vec::from_iter((1..=1000).map(|node| (node, 1))));
        assert_eq!(decode(&message).unwrap().serialized_len(), message.len());
        assert_eq!(message.len() / 1000, 43);
    }

    #[test]
    fn a_damaged_message_is_refused_or_reads_as_another() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..5_000 {
            let mut bytes = syn(&[(1, 5), (1, 6), (2, 1)]);
            let length = bytes.len();
            assert_eq!(decode(&bytes[..random.random_range(0..length)]), None);
            bytes[random.random_range(0..length)] = random.random();
            if let Some(syn @ ChitchatMessage::Syn { .. }) = decode(&bytes) {
                assert!(syn.serialized_len() <= length);
            }
        }
    }
}
