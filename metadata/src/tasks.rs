use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::task::JoinSet;

const MAX_TASKS: usize = 1024;

/// Tasks that end together, at `shutdown` or when this is dropped.
pub(crate) struct Tasks {
    runtime: Handle,
    running: Mutex<Option<JoinSet<()>>>,
}

impl Tasks {
    pub fn new() -> Self {
        Self { runtime: Handle::current(), running: Mutex::new(Some(JoinSet::new())) }
    }

    /// Drops the task if too many are running, or after `shutdown`.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        if let Some(running) = &mut *self.running.lock() {
            while running.try_join_next().is_some() {}
            if running.len() < MAX_TASKS {
                running.spawn_on(task, &self.runtime);
            }
        }
    }

    pub async fn shutdown(&self) {
        let running = self.running.lock().take();
        running.unwrap_or_default().shutdown().await;
    }
}
