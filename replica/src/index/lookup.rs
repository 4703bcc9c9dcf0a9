//! Which of this node's rows have a value.

use std::sync::Arc;

use quoit_model::Generation;
use quoit_model::key::{Key, KeyRange};
use quoit_platform::Wait;
use quoit_transport::Service;
use serde::{Deserialize, Serialize};

use super::indexer::Indexer;
use super::search::Search;
use crate::{Question, Refusal, Replica};

/// Asks for the first candidates within some keys of a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lookup {
    pub table: Generation,
    pub index: Generation,
    pub wanted: Wanted,
    pub within: KeyRange,
    /// About how many are worth sending.
    pub limit: u32,
    /// Unix seconds, by the asker's clock.
    pub now: u32,
}

/// Values are in their sortable forms. That of a map's entry is its key's and then its value's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Wanted {
    Equal(Key),
    Between(KeyRange),
}

/// Every row that has the value here, in a first part of the keys asked about. There may be others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidates {
    /// Ascending. An index on a static column, or on the partition key, gives whole partitions.
    pub keys: Vec<Key>,
    /// Where that part ends, if there is more. That may be inside a candidate.
    pub cut: Option<Key>,
}

impl Question for Lookup {
    const SERVICE: Service = Service::Index;
    /// `None` while the index is being built.
    type Answer = Option<Candidates>;

    fn name(&self) -> &'static str {
        "index lookup"
    }

    fn answer(
        self,
        replica: &Arc<Replica>,
        reply: impl FnOnce(Result<Self::Answer, Refusal>) + Send + 'static,
    ) {
        if let Some(answer) = self.attempt(replica, Wait::Never) {
            return reply(answer);
        }
        let this = replica.clone();
        replica.platform.background.run_blocking(Box::new(move || {
            reply(self.attempt(&this, Wait::Allowed).unwrap_or(Err(Refusal::Overloaded)));
        }));
    }
}

impl Lookup {
    /// Gives nothing if that would take more waiting than is allowed.
    fn attempt(
        &self,
        replica: &Replica,
        wait: Wait,
    ) -> Option<Result<Option<Candidates>, Refusal>> {
        let signals = replica.indexes.signals_of(self.index);
        let state = replica.metadata.state();
        let found = signals.as_ref().and_then(|signals| {
            let indexer = Indexer::of(&state.policy(self.table)?.table, self.index, self.now)?;
            let search = Search { lookup: self, indexer, storage: &replica.storage, signals, wait };
            Some(search.run())
        });

        // Checked after reading, so that files which have just gone never look like no match.
        let state = replica.metadata.state();
        let indexes = state.policy(self.table).map_or(&[][..], |policy| &policy.table.indexes);
        if !indexes.iter().any(|index| index.generation == self.index) {
            return Some(Err(Refusal::TableChanged(state.epoch)));
        }
        match found.filter(|_| signals.is_some_and(|it| !it.is_withdrawn())) {
            None => Some(Ok(None)),
            Some(Ok(candidates)) => candidates.map(|it| Ok(Some(it))),
            Some(Err(error)) if error.would_block() => None,
            Some(Err(error)) if error.is_damage() => {
                replica.indexes.wanted.notify_one();
                Some(Ok(None))
            }
            Some(Err(error)) => Some(Err(error.into())),
        }
    }
}
