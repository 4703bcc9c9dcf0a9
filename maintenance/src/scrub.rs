//! Reads every file once a week, slowly, so that rot is found while other copies are sound. It
//! also sees that whatever damage has been found, by anyone, is mended.

use std::sync::Arc;

use quoit_storage::TableFile;
use tokio::time::sleep;

use crate::{Maintenance, ROUND};

const PERIOD_SECONDS: u32 = 7 * 24 * 3600;
const MIN_BYTES_PER_SECOND: u64 = 256 << 10;
/// How many rounds to wait, at most, before trying again to mend what could not be.
const MAX_BACKOFF: u32 = 60;

/// Whether weekly work that last ended at `last` should start again. A clock may have been set back.
pub fn is_due(last: u32, now: u32) -> bool {
    now.abs_diff(last) >= PERIOD_SECONDS / 2
}

impl Maintenance {
    /// In bytes a second. A pass takes up to half a period, and is followed by as long a rest.
    pub(crate) fn scrub_rate(&self) -> u64 {
        (self.storage().data_bytes() / u64::from(PERIOD_SECONDS / 2)).max(MIN_BYTES_PER_SECOND)
    }

    pub(crate) async fn scrub(self: &Arc<Self>) {
        futures::join!(self.keep_checking(), self.keep_mending());
    }

    async fn keep_checking(self: &Arc<Self>) {
        loop {
            let Some(file) = self.next_to_check() else {
                sleep(ROUND).await;
                continue;
            };
            let size = file.size();
            // A file remembers its damage, and has logged it.
            _ = self.blocking(move |_| file.verify()).await;
            sleep(ROUND.mul_f64(size as f64 / self.scrub_rate() as f64)).await;
        }
    }

    fn next_to_check(&self) -> Option<TableFile> {
        let mut progress = self.progress.lock();
        if progress.scrub.is_none() && !is_due(progress.scrubbed_at, self.now()) {
            return None;
        }
        let files = self.storage().files();
        let newest = files.iter().map(TableFile::number).max().unwrap_or(0);
        let (first, last) = progress.scrub.unwrap_or((0, newest));
        let unchecked = files.into_iter().filter(|file| (first..=last).contains(&file.number()));
        let next = unchecked.min_by_key(TableFile::number);
        progress.scrub = next.as_ref().map(|file| (file.number() + 1, last));
        progress.scrubbed_at = self.now();
        next
    }

    async fn keep_mending(self: &Arc<Self>) {
        let mut backoff = 1;
        loop {
            sleep(ROUND * backoff).await;
            let failures = match self.storage().has_met_damage() {
                true => self.mend_all(|_| true).await,
                false => Vec::new(),
            };
            failures.iter().filter(|_| backoff == 1).for_each(|it| tracing::warn!("{it}"));
            backoff = if failures.is_empty() { 1 } else { (2 * backoff).min(MAX_BACKOFF) };
        }
    }
}
