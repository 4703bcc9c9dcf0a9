//! Writes the hints that are waiting, with one sync for each replica.

use std::sync::Arc;
use std::time::Duration;

use quoit_replica::Refusal;

use super::files::{FIRST_FRAME, HintFile, Stage};
use super::{Queue, State};
use crate::Coordinator;

/// A file is closed at this size, so that delivery frees the disk as it goes.
const FILE_BYTES: u64 = 32 << 20;
/// When nobody waits for a sync, the next is put off this long to gather more.
const LINGER: Duration = Duration::from_millis(20);

impl Coordinator {
    pub(crate) async fn keep_hints(self: Arc<Self>) {
        loop {
            self.hints.to_write.notified().await;
            let batches = self.hints.state.lock().take_queues();
            let is_awaited = batches.iter().any(|(_, queue)| !queue.waiters.is_empty());
            for (file, queue) in batches {
                self.write_hints(file, queue).await;
            }
            self.hints.to_deliver.notify_one();
            if !is_awaited {
                tokio::time::sleep(LINGER).await;
            }
        }
    }

    async fn write_hints(&self, file: HintFile, Queue { frames, count, waiters, .. }: Queue) {
        let bytes = frames.iter().map(Vec::len).sum::<usize>() as u64;
        let (directory, storage) = (self.hints.directory.clone(), self.replica.storage().clone());
        let append = move || {
            storage.check_room(bytes)?;
            let failed = |error| {
                Refusal::Failed(format!(
                    "cannot write {}: {error}",
                    directory.path_of(&file).display()
                ))
            };
            directory.append(&file, &frames).map_err(failed)
        };
        let new_size = self.platform.blocking(append).await;

        let mut state = self.hints.state.lock();
        state.queued_bytes -= bytes;
        state.file_bytes += new_size.as_ref().map_or(0, |size| size - file.size);
        let files = state.files.entry(file.replica).or_default();
        files.pop_back();
        files.extend(match new_size {
            Ok(size) if size < FILE_BYTES => Some(HintFile { size, stage: Stage::Open, ..file }),
            Ok(size) => Some(HintFile { size, stage: Stage::Closed(FIRST_FRAME), ..file }),
            Err(_) => {
                (file.size > 0).then_some(HintFile { stage: Stage::Closed(FIRST_FRAME), ..file })
            }
        });
        drop(state);

        let activity = &self.hints.activity;
        match new_size {
            Ok(_) => activity.hints_stored.add(count),
            Err(_) => activity.hints_dropped.add(count - waiters.len()),
        }
        waiters.into_iter().for_each(|on_kept| on_kept(new_size.clone().map(drop)));
    }
}

impl State {
    /// Each queue, with the file that it goes to. That is its replica's last.
    fn take_queues(&mut self) -> Vec<(HintFile, Queue)> {
        let assign = |(replica, queue): (_, Queue)| {
            let files = self.files.entry(replica).or_default();
            let mut file =
                files.pop_back_if(|last| last.stage == Stage::Open).unwrap_or_else(|| {
                    self.next_file += 1;
                    HintFile {
                        replica,
                        number: self.next_file - 1,
                        size: 0,
                        oldest: u32::MAX,
                        stage: Stage::Open,
                    }
                });
            (file.oldest, file.stage) = (file.oldest.min(queue.oldest), Stage::BeingWritten);
            files.push_back(file);
            (file, queue)
        };
        std::mem::take(&mut self.queues).into_iter().map(assign).collect()
    }
}
