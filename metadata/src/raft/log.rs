//! Raft's vote, entries and commit point, in one file. All but a purge is durable at once.
//!
//! openraft saves the commit point before it applies, and replays up to it at a restart. That is
//! what makes an applied state durable, at a cost that does not grow with the schema.

use std::collections::BTreeMap;
use std::io;
use std::ops::RangeBounds;
use std::sync::Arc;

use arc_swap::ArcSwap;
use openraft::storage::{IOFlushed, RaftLogStorage};
use openraft::type_config::alias::{EntryOf, LogIdOf, VoteOf};
use openraft::{LogState, RaftLogReader};
use quoit_platform::StateFileError;
use serde::{Deserialize, Serialize};

use super::Types;
use crate::StartError;
use crate::council::Council;
use crate::directory::{Directory, LOG};

#[derive(Clone, Default, Serialize, Deserialize)]
struct Contents {
    council: Council,
    vote: Option<VoteOf<Types>>,
    committed: Option<LogIdOf<Types>>,
    purged: Option<LogIdOf<Types>>,
    entries: BTreeMap<u64, Arc<EntryOf<Types>>>,
}

#[derive(Clone)]
pub(crate) struct Log {
    directory: Directory,
    contents: Arc<ArcSwap<Contents>>,
}

impl Log {
    pub async fn create(directory: &Directory) -> Result<(), StateFileError> {
        directory.save(LOG, Contents::default()).await
    }

    pub async fn open(directory: Directory, council: Council) -> Result<Self, StartError> {
        let missing = || StartError::MissingFile(directory.path_of(LOG));
        let mut contents: Contents = directory.load(LOG).await?.ok_or_else(missing)?;
        if contents.council != council {
            contents = Contents { council, ..Contents::default() };
        }
        // Remember the vote, but not that it won. Otherwise openraft honours the old leader's
        // lease, and a restarted cluster has no leader for seconds. We never read under a lease.
        if let Some(vote) = &mut contents.vote {
            vote.committed = false;
        }
        Ok(Self { directory, contents: Arc::new(ArcSwap::from_pointee(contents)) })
    }

    async fn edit(&mut self, change: impl FnOnce(&mut Contents)) -> io::Result<()> {
        let mut contents = self.contents.load_full();
        change(Arc::make_mut(&mut contents));
        self.directory.save_when_there_is_room(LOG, contents.clone()).await?;
        self.contents.store(contents);
        Ok(())
    }
}

impl RaftLogReader<Types> for Log {
    async fn try_get_log_entries<R>(&mut self, range: R) -> io::Result<Vec<EntryOf<Types>>>
    where
        R: RangeBounds<u64>,
    {
        let contents = self.contents.load();
        let within = contents.entries.iter().filter(|(index, _)| range.contains(index));
        Ok(within.map(|(_, entry)| (**entry).clone()).collect())
    }

    async fn read_vote(&mut self) -> io::Result<Option<VoteOf<Types>>> {
        Ok(self.contents.load().vote)
    }
}

impl RaftLogStorage<Types> for Log {
    type LogReader = Self;

    async fn get_log_state(&mut self) -> io::Result<LogState<Types>> {
        let contents = self.contents.load();
        let last = contents.entries.values().next_back().map(|entry| entry.log_id);
        Ok(LogState { last_purged_log_id: contents.purged, last_log_id: last.or(contents.purged) })
    }

    async fn get_log_reader(&mut self) -> Self {
        self.clone()
    }

    async fn save_vote(&mut self, vote: &VoteOf<Types>) -> io::Result<()> {
        self.edit(|log| log.vote = Some(*vote)).await
    }

    async fn save_committed(&mut self, committed: Option<LogIdOf<Types>>) -> io::Result<()> {
        self.edit(|log| log.committed = committed).await
    }

    async fn read_committed(&mut self) -> io::Result<Option<LogIdOf<Types>>> {
        Ok(self.contents.load().committed)
    }

    async fn append<I>(&mut self, entries: I, flushed: IOFlushed<Types>) -> io::Result<()>
    where
        I: IntoIterator<Item = EntryOf<Types>, IntoIter: Send> + Send,
    {
        let entries = entries.into_iter().map(|entry| (entry.log_id.index, Arc::new(entry)));
        self.edit(|log| log.entries.extend(entries)).await?;
        flushed.io_completed(Ok(()));
        Ok(())
    }

    async fn truncate_after(&mut self, last: Option<LogIdOf<Types>>) -> io::Result<()> {
        let last = last.map(|id| id.index);
        self.edit(|log| log.entries.retain(|index, _| Some(*index) <= last)).await
    }

    /// Reaches the disk with the next edit. openraft may purge as it starts, which must not wait
    /// for room, and it purges again whatever a crash brings back.
    async fn purge(&mut self, last: LogIdOf<Types>) -> io::Result<()> {
        let mut contents = Contents::clone(&self.contents.load());
        contents.purged = Some(last);
        contents.entries.retain(|index, _| *index > last.index);
        self.contents.store(Arc::new(contents));
        Ok(())
    }
}
