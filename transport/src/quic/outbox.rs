//! Frames that wait to be written to one stream.

use std::io;

use parking_lot::Mutex;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use super::frame::{self, Status};

/// A buffer that has grown past this is freed after use.
const KEPT_BYTES: usize = 256 << 10;

/// Any thread appends; one writer takes all that has gathered and writes it at once.
pub(super) struct Outbox {
    /// `None` once the connection has ended.
    buffer: Mutex<Option<Vec<u8>>>,
    /// No frame is added while this many bytes wait.
    limit: usize,
    filled: Notify,
    emptied: Notify,
}

impl Outbox {
    pub fn new(limit: usize) -> Self {
        let buffer = Mutex::new(Some(Vec::new()));
        Self { buffer, limit, filled: Notify::new(), emptied: Notify::new() }
    }

    /// Whether there was room for the frame.
    pub fn push(&self, call: u64, status: Status, parts: &[&[u8]]) -> bool {
        let mut guard = self.buffer.lock();
        let Some(buffer) = guard.as_mut().filter(|buffer| buffer.len() < self.limit) else {
            return false;
        };
        let first = buffer.is_empty();
        frame::append(buffer, call, status, parts);
        drop(guard);
        if first {
            self.filled.notify_one();
        }
        true
    }

    pub fn waiting_bytes(&self) -> usize {
        self.buffer.lock().as_ref().map_or(0, Vec::len)
    }

    /// Returns when less than this waits, as it does once the connection has ended.
    pub async fn below(&self, bytes: usize) {
        while self.waiting_bytes() >= bytes {
            let emptied = self.emptied.notified();
            if self.waiting_bytes() >= bytes {
                emptied.await;
            }
        }
    }

    /// Returns when there is something to write.
    pub async fn filled(&self) {
        while self.waiting_bytes() == 0 {
            self.filled.notified().await;
        }
    }

    /// Writes until the stream fails.
    pub async fn drain_into(&self, mut stream: impl AsyncWrite + Unpin) -> io::Result<()> {
        let mut batch = Vec::new();
        loop {
            self.filled().await;
            // Tasks that are ready to run add their frames first, and share the system call.
            tokio::task::yield_now().await;
            if let Some(buffer) = &mut *self.buffer.lock() {
                std::mem::swap(buffer, &mut batch);
            }
            self.emptied.notify_waiters();
            stream.write_all(&batch).await?;
            batch.clear();
            batch.shrink_to(KEPT_BYTES);
        }
    }

    pub fn close(&self) {
        self.buffer.lock().take();
        self.emptied.notify_waiters();
    }
}
