//! Postings for rows that arrive as files. They are written before the rows can be read.
//!
//! While a table has staged files, its indexes are neither cleaned nor built. So these postings are
//! not taken for stale, and an index that is made too late to get them is built from the rows.

use quoit_model::key::KeyRange;
use quoit_model::schema::SyncMode;
use quoit_storage::{Staged, StorageError};

use super::indexer::Indexer;
use super::tend::ROWS_PER_PIECE;
use crate::Replica;

impl Replica {
    pub(crate) async fn index_staged(&self, mut staged: Staged) -> Result<Staged, StorageError> {
        let generation = staged.generation();
        let table = self.metadata.state().policy(generation).map(|it| it.table.clone());
        // The scan that passes over the least serves them all.
        let widest = table.as_ref().and_then(|it| Indexer::all(it).max_by_key(Indexer::is_on_key));
        let Some(mut scan) = widest.map(|it| it.scan_table(KeyRange::all())) else {
            return Ok(staged);
        };
        while !scan.is_done() {
            let run;
            let read = move || (scan.next_by(ROWS_PER_PIECE, |it| staged.read(it)), scan, staged);
            (run, scan, staged) = self.platform.blocking(read).await;
            self.post_run(generation, &run?, SyncMode::Periodic).await?;
        }
        self.storage.sync().await.map(|()| staged)
    }
}
