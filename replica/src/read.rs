//! A read of this node's own copy: at once if memory has it all, and otherwise on a thread that may
//! wait.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use quoit_model::Epoch;
use quoit_model::data::{Answer, ReadRequest};
use quoit_platform::Wait;
use quoit_storage::StorageError;
use quoit_trace::Span;

use crate::Replica;
use crate::message::{Detail, Reply};

impl Replica {
    /// Answers at once, behind the fence, or not at all if that would wait for the disk.
    #[inline]
    pub fn read_from_memory_as_planned(
        &self,
        planned: Epoch,
        request: &ReadRequest,
        detail: Detail,
    ) -> Option<Reply> {
        let span = Span::child("read from memory");
        self.read_from_memory(request, detail).map(|reply| self.fenced(planned, reply, span))
    }

    /// [`Self::read_from_disk`], behind the fence.
    pub fn read_from_disk_as_planned(
        self: &Arc<Self>,
        planned: Epoch,
        request: ReadRequest,
        detail: Detail,
        reply: impl FnOnce(Reply) + Send + 'static,
    ) {
        let (this, span) = (self.clone(), Span::child("read from disk"));
        self.read_from_disk(request, detail, move |it| reply(this.fenced(planned, it, span)));
    }

    /// Whether a read has come since the last call.
    pub fn take_was_read(&self) -> bool {
        self.was_read.swap(false, Ordering::Relaxed)
    }

    fn read_from_memory(&self, request: &ReadRequest, detail: Detail) -> Option<Reply> {
        // Hardly any read stores to it, so the cores do not contend.
        if !self.was_read.load(Ordering::Relaxed) {
            self.was_read.store(true, Ordering::Relaxed);
        }
        match self.storage.read(request, Wait::Never) {
            Err(error) if error.would_block() => None,
            outcome => Some(self.reply_to_read(request, detail, outcome)),
        }
    }

    /// Calls `reply` from a thread that may wait for the disk.
    pub fn read_from_disk(
        self: &Arc<Self>,
        request: ReadRequest,
        detail: Detail,
        reply: impl FnOnce(Reply) + Send + 'static,
    ) {
        let replica = self.clone();
        self.platform.background.run_blocking(Box::new(move || {
            let outcome = replica.storage.read(&request, Wait::Allowed);
            reply(replica.reply_to_read(&request, detail, outcome));
        }));
    }

    fn reply_to_read(
        &self,
        request: &ReadRequest,
        detail: Detail,
        outcome: Result<Answer, StorageError>,
    ) -> Reply {
        // Checked after reading, so that a table whose files have just gone never looks empty.
        let answer = self.check_table(request.generation).and_then(|()| Ok(outcome?));
        match (answer, detail) {
            (Ok(answer), Detail::Full) => Reply::Answer(answer),
            (Ok(answer), Detail::Digest { horizon }) => Reply::Digest(answer.digest_at(horizon)),
            (Err(refusal), _) => Reply::Refused(refusal),
        }
    }
}
