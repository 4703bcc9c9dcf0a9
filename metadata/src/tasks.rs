use futures::FutureExt;
use futures::future::join_all;
use parking_lot::Mutex;
use quoit_platform::{Platform, Task};

use crate::raft;

const MAX_TASKS: usize = 1024;

/// Tasks that end together, at `shutdown` or when this is dropped.
pub(crate) struct Tasks {
    platform: Platform,
    running: Mutex<Option<Vec<Task<()>>>>,
}

impl Tasks {
    pub fn new(platform: Platform) -> Self {
        Self { platform, running: Mutex::new(Some(Vec::new())) }
    }

    /// Drops the task if too many are running, or after `shutdown`.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(running) = &mut *self.running.lock() {
            running.retain_mut(|task| task.now_or_never().is_none());
            if running.len() < MAX_TASKS {
                running.push(self.platform.spawn(raft::on(&self.platform, task)));
            }
        }
    }

    pub async fn shutdown(&self) {
        join_all(self.abort()).await;
    }

    fn abort(&self) -> Vec<Task<()>> {
        let running = self.running.lock().take().unwrap_or_default();
        running.iter().for_each(Task::abort);
        running
    }
}

impl Drop for Tasks {
    fn drop(&mut self) {
        self.abort();
    }
}
