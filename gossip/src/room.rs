//! Keeps chitchat from learning of more lives than it can list.
//!
//! Its digest names every life that it has heard of lately, and it panics if that fills a message.
//! A full cluster leaves room for only some hundreds of restarts. Past that, a new life goes unheard
//! until chitchat stops listing old ones.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use chitchat::{ChitchatId, Serializable};
use tokio::time::Instant;

use crate::digest::Progress;

/// chitchat's messages hold 65,507 bytes. The rest is for this node's own life, and a delta.
const MAX_DIGEST_BYTES: usize = 64_000;
/// chitchat may list a life again without further news, until phi passes 8: for 16 seconds at most.
const MAY_RETURN_FOR: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(crate) struct Room {
    /// Every life that chitchat may list, and when a peer last named it.
    lives: BTreeMap<ChitchatId, Instant>,
    bytes: usize,
}

impl Room {
    /// Whether chitchat may be told of a life that a peer names.
    pub fn admit(&mut self, life: &ChitchatId, now: Instant) -> bool {
        if let Some(named) = self.lives.get_mut(life) {
            *named = now;
            return true;
        }
        let fits = self.bytes + size(life) <= MAX_DIGEST_BYTES;
        if fits {
            self.bytes += size(life);
            self.lives.insert(life.clone(), now);
        }
        fits
    }

    /// Frees the room of the lives that chitchat has dropped from its digest.
    pub fn keep_only(&mut self, listed: &BTreeSet<ChitchatId>, now: Instant) {
        self.lives.retain(|life, named| now - *named < MAY_RETURN_FOR || listed.contains(life));
        self.bytes = self.lives.keys().map(size).sum();
    }
}

fn size(life: &ChitchatId) -> usize {
    life.serialized_len() + size_of::<Progress>()
}
