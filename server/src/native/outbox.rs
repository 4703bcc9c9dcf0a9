//! Frames replies into one buffer, so that one system call sends many.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::AsyncWrite;
use uuid::Uuid;

use super::compression::Compression;
use super::error::Error;
use super::frame::{HEADER_BYTES, Header, VERSION, flag, has_short_header};
use super::notation::Put;
use super::response::{Response, opcode};

/// The most that the protocol allows in a frame.
pub(super) const MAX_REPLY_BYTES: usize = 256 << 20;

/// With this much unsent, the connection starts no more requests.
pub(super) const FULL_BYTES: usize = 1 << 20;

/// With this much unsent, the rows of requests that had already started are let go.
pub(super) const OVERFLOW_BYTES: usize = 64 << 20;

/// One boolean. Refused that, a driver would send an applied conditional write again.
const NEVER_REFUSED_BYTES: usize = 5;

/// Smaller bodies are not worth compressing.
const COMPRESS_FROM_BYTES: usize = 512;

const EVENT_STREAM: i16 = -1;

pub(super) struct Reply {
    pub stream: i16,
    /// Where the client finds its trace in `system_traces`.
    pub trace: Option<Uuid>,
    pub response: Response,
}

impl Reply {
    #[inline]
    pub fn to(request: Header, result: Result<Response, Error>) -> Self {
        let response = result.unwrap_or_else(Response::Error);
        Self { stream: request.stream, trace: None, response }
    }

    pub fn unasked(response: Response) -> Self {
        Self { stream: EVENT_STREAM, trace: None, response }
    }
}

#[derive(Default)]
pub(super) struct Outbox {
    bytes: Vec<u8>,
    sent: usize,
    /// What the writer has taken and, as TLS does, may still be holding.
    unflushed: usize,
    /// What other connections have taken of [`OVERFLOW_BYTES`], which all of them share.
    pub overflow_taken: usize,
}

impl Outbox {
    pub fn held_bytes(&self) -> usize {
        self.unsent().len() + self.unflushed
    }

    /// Is ready once some bytes have moved.
    pub fn poll_send(
        &mut self,
        writer: &mut (impl AsyncWrite + Unpin),
        context: &mut Context,
    ) -> Poll<io::Result<()>> {
        let mut writer = Pin::new(writer);
        if self.unflushed > 0 {
            return writer.poll_flush(context).map_ok(|()| self.unflushed = 0);
        }
        let count = ready!(writer.as_mut().poll_write(context, self.unsent()))?;
        self.mark_sent(count);
        if writer.poll_flush(context)?.is_pending() {
            self.unflushed = count;
        }
        Poll::Ready(Ok(()))
    }

    fn unsent(&self) -> &[u8] {
        &self.bytes[self.sent..]
    }

    pub fn is_full(&self) -> bool {
        self.unsent().len() >= FULL_BYTES
    }

    fn mark_sent(&mut self, count: usize) {
        self.sent += count;
        if self.sent >= self.unsent().len() {
            self.bytes.drain(..self.sent);
            self.sent = 0;
        }
    }

    pub fn shrink(&mut self) {
        self.bytes.shrink_to_fit();
    }

    #[inline]
    pub fn push(&mut self, mut reply: Reply, compression: Option<Compression>) {
        if let Some(error) = self.objection_to(&reply.response) {
            reply.response = Response::Error(error);
        }
        // Clients of the oldest versions could not read a later header, and gocql steps down from
        // version 5 only if it is refused in that version.
        if let Response::Error(error @ Error::Version(version)) = &reply.response
            && (has_short_header(*version) || *version == VERSION + 1)
        {
            return self.push_in_version(*version, reply.stream, error);
        }

        let start = self.bytes.len();
        let body_start = start + HEADER_BYTES;
        self.bytes.resize(body_start, 0);
        let mut flags = 0;
        if let Some(trace) = reply.trace {
            self.bytes.extend_from_slice(trace.as_bytes());
            flags |= flag::TRACING;
        }
        if !reply.response.warnings().is_empty() {
            let warnings = reply.response.warnings().iter().map(String::as_str);
            self.bytes.put_strings(&Vec::from_iter(warnings));
            flags |= flag::WARNINGS;
        }
        let opcode = reply.response.encode(&mut self.bytes);
        if let Some(compression) = compression
            && self.bytes.len() - body_start >= COMPRESS_FROM_BYTES
            && let Some(body) = compression.compress(&self.bytes[body_start..])
        {
            self.bytes.truncate(body_start);
            self.bytes.extend_from_slice(&body);
            flags |= flag::COMPRESSED;
        }
        let length = (self.bytes.len() - body_start) as u32;
        let header = Header { version: VERSION, flags, stream: reply.stream, opcode, length };
        header.put_response(&mut &mut self.bytes[start..body_start]);
    }

    fn objection_to(&self, response: &Response) -> Option<Error> {
        let Response::Outcome(outcome) = response else { return None };
        let rows = outcome.rows()?;
        if rows.values.len() > MAX_REPLY_BYTES {
            return Some(Error::ReplyTooLarge);
        }
        let is_worth_refusing = rows.values.len() > NEVER_REFUSED_BYTES;
        let limit = OVERFLOW_BYTES.saturating_sub(self.overflow_taken).max(FULL_BYTES);
        (is_worth_refusing && self.unsent().len() > limit).then_some(Error::TooManyUnreadReplies)
    }

    fn push_in_version(&mut self, version: u8, stream: i16, error: &Error) {
        let mut body = Vec::new();
        error.encode(&mut body);
        let header =
            Header { version, flags: 0, stream, opcode: opcode::ERROR, length: body.len() as u32 };
        header.put_response(&mut self.bytes);
        self.bytes.extend_from_slice(&body);
    }
}
