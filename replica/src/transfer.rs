//! Token ranges that come or go as files, with what depends on their rows: indexes and actors.

use quoit_metadata::Policy;
use quoit_model::{Generation, Token};
use quoit_storage::{Staged, StorageError, TokenRanges};

use crate::Replica;

impl Replica {
    /// The tokens of a table whose writes come to this node: those that it holds, or is gaining.
    pub fn written_ranges(&self, policy: &Policy) -> TokenRanges {
        let local = self.metadata.local_id();
        let sides = policy.written_sides();
        let stretches = sides.flat_map(|side| side.stretches_from(Token::MIN));
        let own = stretches.filter(|(_, replicas)| replicas.iter().any(|it| it.id == local));
        own.map(|(tokens, _)| tokens).collect()
    }

    /// Makes staged files part of their table. Their postings are durable first, so its indexes
    /// stay complete at every moment, through a crash too.
    pub async fn adopt(&self, staged: Staged) -> Result<(), StorageError> {
        self.index_staged(staged).await?.adopt().await
    }

    /// Removes some ranges of a table and of its Paxos state, and returns once the space is back.
    /// Says whether the table had rows there.
    pub async fn drop_ranges(
        &self,
        table: Generation,
        ranges: &TokenRanges,
    ) -> Result<bool, StorageError> {
        let schema = self.metadata.state().stored_policy(table).map(|it| it.table.clone());
        let is_authored =
            schema.as_ref().is_some_and(|it| it.options.is_causal || it.has_counters());
        let has_rows = self.storage.holds_any(table, ranges).await?;
        if has_rows && is_authored {
            self.take_new_actor().await?;
        }
        let outcome = self.storage.drop_ranges(&[table, table.paxos()], ranges).await;
        if let Some(schema) = schema.filter(|_| has_rows) {
            self.indexes.sweep(&schema);
        }
        outcome.map(|()| has_rows)
    }
}
