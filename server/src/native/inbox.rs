//! Cuts the bytes that a client sends into frames.
//!
//! Memory follows the bytes that have arrived, never the length that a header claims.

use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use quoit_model::encoding::Malformed;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::compression::Compression;
use super::error::Error;
use super::frame::{Frame, HEADER_BYTES, Header, VERSION, flag};

pub(super) const MAX_BODY_BYTES: usize = 32 << 20;

/// Bodies larger than this draw on the node's [`Allowance`].
pub(super) const LARGE_BODY_BYTES: usize = 256 << 10;

/// All that a client may send before it has logged in, and the least that a frame counts for.
pub(super) const RATION_BYTES: usize = 32 << 10;
pub(super) const MIN_PORTION_BYTES: usize = 1 << 10;

const MIN_READ_BYTES: usize = 4 << 10;
pub(super) const MAX_READ_BYTES: usize = 64 << 10;

/// The bytes that large requests may hold, over all of a node's connections.
///
/// A request that finds no room is refused. If it waited, half-received frames could hold
/// all the room and wait for one another.
#[derive(Clone)]
pub(super) struct Allowance(Arc<Semaphore>);

impl Allowance {
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(Semaphore::new(bytes)))
    }

    /// Grows `room` to cover a body of this size.
    fn cover(&self, room: &mut Option<OwnedSemaphorePermit>, bytes: usize) -> Result<(), Error> {
        if bytes <= LARGE_BODY_BYTES {
            return Ok(());
        }
        let missing = bytes.saturating_sub(room.as_ref().map_or(0, |room| room.num_permits()));
        let more = self.0.clone().try_acquire_many_owned(missing as u32);
        let more = more.map_err(|_| Error::TooManyLargeRequests)?;
        match room {
            Some(room) => room.merge(more),
            None => *room = Some(more),
        }
        Ok(())
    }
}

/// A frame that gets an error in place of an answer.
#[derive(Debug)]
pub(super) struct Refusal {
    pub header: Header,
    pub error: Error,
}

pub(super) struct Inbox {
    buffer: BytesMut,
    /// How much to ask of the socket. It grows while reads fill it.
    read_size: usize,
    /// The last read took all that it could, so the socket probably has more.
    is_brimming: bool,
    /// The last header was a large frame's.
    is_bulky: bool,
    /// What is still to come of a refused frame.
    discard: usize,
    allowance: Allowance,
    room: Option<OwnedSemaphorePermit>,
    /// What is left of a stranger's ration.
    ration: Option<usize>,
}

impl Inbox {
    pub fn new(allowance: Allowance) -> Self {
        Self {
            buffer: BytesMut::new(),
            read_size: MIN_READ_BYTES,
            is_brimming: false,
            is_bulky: false,
            discard: 0,
            allowance,
            room: None,
            ration: None,
        }
    }

    #[inline]
    pub fn set_rationed(&mut self, is_rationed: bool) {
        self.ration = is_rationed.then(|| self.ration.unwrap_or(RATION_BYTES));
    }

    /// Reads once, and gives the number of bytes. Cancelling it loses none.
    pub async fn fill(&mut self, socket: &mut (impl AsyncRead + Unpin)) -> std::io::Result<usize> {
        if self.buffer.capacity() - self.buffer.len() < self.read_size / 2 {
            self.buffer.reserve(self.read_size);
        }
        let count = socket.read_buf(&mut self.buffer).await?;
        self.read_size = self.read_size.max(2 * count).min(MAX_READ_BYTES);
        self.is_brimming =
            count >= MAX_READ_BYTES / 2 && self.buffer.len() == self.buffer.capacity();
        Ok(count)
    }

    /// Takes bytes that were read ahead.
    pub fn extend(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
        self.is_brimming = false;
    }

    pub fn is_brimming(&self) -> bool {
        self.is_brimming
    }

    pub fn is_bulky(&self) -> bool {
        self.is_bulky
    }

    /// The next frame, or `None` if more bytes are needed.
    #[inline]
    pub fn next(&mut self, compression: Option<Compression>) -> Option<Result<Frame, Refusal>> {
        if self.discard > 0 {
            self.drop_refused_bytes();
        }
        let header = Header::parse(&self.buffer)?;
        let size = HEADER_BYTES + header.length as usize;
        if let Err(error) = self.admit(header) {
            // After a frame of another version, there is no telling where the next one starts.
            self.discard = if error.is_final() { usize::MAX } else { size };
            self.room = None;
            self.drop_refused_bytes();
            return Some(Err(Refusal { header, error }));
        }
        if self.buffer.len() < size {
            return None;
        }

        if let Some(left) = &mut self.ration {
            *left = left.saturating_sub(size.max(MIN_PORTION_BYTES));
        }
        self.buffer.advance(HEADER_BYTES);
        let mut body = self.buffer.split_to(header.length as usize).freeze();
        let mut room = self.room.take();
        if room.is_some() {
            self.release_buffer();
        }
        if header.flags & flag::COMPRESSED != 0 && !body.is_empty() {
            match self.decompress(&body, compression, &mut room) {
                Ok(plain) => body = plain,
                Err(error) => return Some(Err(Refusal { header, error })),
            }
        }
        Some(Ok(Frame { header, body, _room: room }))
    }

    pub fn holds_large_frame(&self) -> bool {
        self.room.is_some()
    }

    pub fn shrink(&mut self) {
        if self.read_size > MIN_READ_BYTES && !self.holds_large_frame() {
            self.read_size = MIN_READ_BYTES;
            self.release_buffer();
        }
    }

    fn admit(&mut self, header: Header) -> Result<(), Error> {
        if header.version != VERSION {
            return Err(Error::Version(header.version));
        }
        if self.ration.is_some_and(|left| HEADER_BYTES + header.length as usize > left) {
            return Err(Error::TooMuchFromStranger);
        }
        let size = within_limit(header.length as usize)?;
        self.is_bulky = size > LARGE_BODY_BYTES;
        self.allowance.cover(&mut self.room, size.min(self.buffer.len()))
    }

    fn decompress(
        &self,
        body: &[u8],
        compression: Option<Compression>,
        room: &mut Option<OwnedSemaphorePermit>,
    ) -> Result<Bytes, Error> {
        let compression =
            compression.ok_or(Malformed("it is compressed, but STARTUP chose no compression"))?;
        let size = compression.plain_size(body)?;
        if self.ration.is_some() && size > RATION_BYTES {
            return Err(Error::TooMuchFromStranger);
        }
        self.allowance.cover(room, within_limit(size)?)?;
        Ok(compression.decompress(body)?.into())
    }

    fn drop_refused_bytes(&mut self) {
        let count = self.discard.min(self.buffer.len());
        self.discard -= count;
        self.buffer.advance(count);
        if count > MAX_READ_BYTES {
            self.release_buffer();
        }
    }

    /// Moves the unread bytes to a buffer of their own size.
    fn release_buffer(&mut self) {
        self.buffer = BytesMut::from(&self.buffer[..]);
    }
}

fn within_limit(size: usize) -> Result<usize, Error> {
    if size > MAX_BODY_BYTES { Err(Error::RequestTooLarge(size)) } else { Ok(size) }
}
