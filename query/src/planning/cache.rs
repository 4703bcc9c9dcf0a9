//! The prepared statements that all of a node's threads and clients share.

use std::sync::Arc;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128_with_seed};

use crate::{Error, Prepared, PreparedId};

/// The most that one plan may take.
const MAX_STATEMENT_BYTES: u64 = 4 << 20;
/// A shard of the cache always takes a statement that is at most half its size.
const SHARD_BYTES: u64 = 2 * MAX_STATEMENT_BYTES;
const MAX_SHARDS: u64 = 8;

#[derive(Clone)]
pub(crate) struct ByMemory;

impl Weighter<u128, Arc<Prepared>> for ByMemory {
    fn weight(&self, _: &u128, prepared: &Arc<Prepared>) -> u64 {
        prepared.weight()
    }
}

/// How a statement is asked for. A client can choose a text's key, so what is found is checked.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Id(&'a PreparedId),
    /// With its keyspace. Unlike the id, these are known before the statement is planned.
    Text(&'a str, Option<&'a str>),
}

impl Wanted<'_> {
    #[inline]
    pub fn key(self) -> PreparedId {
        match self {
            Self::Id(id) => *id,
            Self::Text(text, keyspace) => {
                let seed = xxh3_64(keyspace.unwrap_or_default().as_bytes());
                xxh3_128_with_seed(text.as_bytes(), seed).to_be_bytes()
            }
        }
    }

    #[inline]
    pub fn is(self, known: &Prepared) -> bool {
        match self {
            Self::Id(id) => known.id == *id,
            Self::Text(text, keyspace) => {
                known.text == text && known.keyspace.as_deref() == keyspace
            }
        }
    }
}

pub(crate) struct PreparedCache(Cache<u128, Arc<Prepared>, ByMemory>);

impl PreparedCache {
    pub fn new(bytes: usize) -> Self {
        let shards = 1 << (bytes as u64 / SHARD_BYTES).clamp(1, MAX_SHARDS).ilog2();
        let options = OptionsBuilder::new()
            .shards(shards)
            .estimated_items_capacity(4096)
            .weight_capacity(shards as u64 * SHARD_BYTES)
            .build();
        let options = options.expect("valid options");
        Self(Cache::with_options(
            options,
            ByMemory,
            DefaultHashBuilder::default(),
            DefaultLifecycle::default(),
        ))
    }

    #[inline]
    pub fn get(&self, wanted: Wanted) -> Option<Arc<Prepared>> {
        self.0.get(&u128::from_ne_bytes(wanted.key())).filter(|known| wanted.is(known))
    }

    pub fn remove(&self, id: &PreparedId) {
        self.0.remove(&u128::from_ne_bytes(*id));
    }

    pub fn insert(&self, prepared: Prepared) -> Result<Arc<Prepared>, Error> {
        self.insert_as(prepared.id, prepared)
    }

    pub fn insert_as(&self, key: PreparedId, prepared: Prepared) -> Result<Arc<Prepared>, Error> {
        if prepared.weight() > MAX_STATEMENT_BYTES {
            return Err(Error::Invalid(format!(
                "the statement is too large to prepare: its plan may take {} MiB",
                MAX_STATEMENT_BYTES >> 20
            )));
        }
        let prepared = Arc::new(prepared);
        self.0.insert(u128::from_ne_bytes(key), Arc::clone(&prepared));
        Ok(prepared)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prepared::Planned;
    use crate::system;

    #[test]
    fn a_statement_is_never_found_in_place_of_another() {
        let state = system::tests::cluster_at(&["127.0.0.1:9042"]);
        let prepare = |text, keyspace| {
            let planned = Planned::new(&quoit_cql_lite::parse(text).unwrap(), keyspace, &state);
            Prepared::new(text, keyspace, planned.unwrap().into(), &state.schema)
        };
        let (cache, text, here) = (PreparedCache::new(0), "DESCRIBE TABLES", Some("here"));
        for wanted in [Wanted::Id(&prepare(text, here).id), Wanted::Text(text, here)] {
            for (other, keyspace) in [("DROP ROLE r", here), (text, Some("there"))] {
                cache.insert_as(wanted.key(), prepare(other, keyspace)).unwrap();
                assert!(cache.get(wanted).is_none());
            }
            cache.insert_as(wanted.key(), prepare(text, here)).unwrap();
            assert!(cache.get(wanted).is_some());
        }
    }
}
