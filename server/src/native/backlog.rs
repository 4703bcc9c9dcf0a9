//! Requests that have arrived and cannot start yet, and when to give up on them.
//!
//! Left in the socket they would have no age, and a node that cannot keep up would answer ever
//! later. So a connection that falls behind reads ahead, and notes when each piece came.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::time::Instant;

use super::frame::HEADER_BYTES;
use super::inbox::MAX_READ_BYTES;
use super::ledger::Ledger;

/// What arrives within this long is a burst, and is served however long it waits.
pub(super) const BURST: Duration = Duration::from_secs(2);

/// If more keeps coming, a request may wait this long to start.
pub(super) const MAX_WAIT: Duration = Duration::from_millis(500);

const MAX_BYTES: usize = 16 << 20;

struct Piece {
    arrived: Instant,
    bytes: Box<[u8]>,
}

impl Piece {
    fn size(&self) -> usize {
        size_of::<Self>() + self.bytes.len()
    }
}

struct Lag {
    since: Instant,
    /// When the last piece that was taken had arrived.
    front: Instant,
    is_flood: bool,
}

pub(super) struct Backlog {
    pieces: VecDeque<Piece>,
    size: usize,
    lag: Option<Lag>,
    ledger: Ledger,
}

impl Backlog {
    pub fn new(ledger: Ledger) -> Self {
        Self { pieces: VecDeque::new(), size: 0, lag: None, ledger }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn has_room(&mut self) -> bool {
        self.ledger.settle(self.size);
        self.size < MAX_BYTES && self.ledger.allows(self.size)
    }

    /// Reads once, and gives the number of bytes. Cancelling it loses none.
    pub async fn fill(&mut self, socket: &mut (impl AsyncRead + Unpin)) -> io::Result<usize> {
        let mut bytes = Vec::with_capacity(MAX_READ_BYTES);
        let count = socket.read_buf(&mut bytes).await?;
        let now = Instant::now();
        let lag = self.lag.get_or_insert(Lag { since: now, front: now, is_flood: false });
        // A heartbeat is only a header, and adds no load.
        lag.is_flood |= count > HEADER_BYTES && now - lag.since > BURST;
        let piece = Piece { arrived: now, bytes: bytes[..].into() };
        self.size += piece.size();
        self.pieces.push_back(piece);
        self.ledger.report(self.size);
        Ok(count)
    }

    pub fn take(&mut self) -> Option<Box<[u8]>> {
        let (piece, lag) = self.pieces.pop_front().zip(self.lag.as_mut())?;
        lag.front = piece.arrived;
        self.size -= piece.size();
        self.ledger.report(self.size);
        Some(piece.bytes)
    }

    /// Whether the requests that have been taken should be refused.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.lag.as_ref().is_some_and(|lag| lag.is_flood && lag.front.elapsed() > MAX_WAIT)
    }

    /// To be called when no request is waiting.
    #[inline]
    pub fn note_caught_up(&mut self) {
        if self.lag.take().is_some() {
            self.pieces = VecDeque::new();
        }
    }
}
