//! One request or reply on a stream: its length, its call's number, a status, and the message.

use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::admission::{MAX_MESSAGE_BYTES, Rejection};

const HEADER_BYTES: usize = 4 + 8 + 1;

/// A status on the wire is an index into this.
const STATUSES: [Status; 5] = [
    Ok(()),
    Err(Rejection::NotServed),
    Err(Rejection::NoCluster),
    Err(Rejection::OtherCluster),
    Err(Rejection::TooLarge),
];

/// The buffer grows by this much when it has less than a quarter of it free.
const READ_BYTES: usize = 64 << 10;
/// A reader lets other tasks run after this much, however much more has arrived.
const TURN_BYTES: usize = 128 << 10;

pub(super) type Status = Result<(), Rejection>;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Frame {
    pub call: u64,
    pub message: Result<Bytes, Rejection>,
}

pub(super) fn length(parts: &[&[u8]]) -> usize {
    parts.iter().map(|part| part.len()).sum()
}

pub(super) fn append(buffer: &mut Vec<u8>, call: u64, status: Status, parts: &[&[u8]]) {
    let length = length(parts);
    buffer.reserve(HEADER_BYTES + length);
    buffer.put_u32(length as u32);
    buffer.put_u64(call);
    buffer.put_u8(STATUSES.iter().take_while(|&&known| known != status).count() as u8);
    for part in parts {
        buffer.extend_from_slice(part);
    }
}

/// Reads a stream a batch at a time. Frames are slices of its buffer, not copies.
pub(super) struct FrameReader<S> {
    stream: S,
    buffer: BytesMut,
    read_this_turn: usize,
}

impl<S: AsyncRead + Unpin> FrameReader<S> {
    pub fn new(stream: S) -> Self {
        Self { stream, buffer: BytesMut::new(), read_this_turn: 0 }
    }

    /// Waits for more bytes. Memory follows what arrives, not what a header promises.
    pub async fn fill(&mut self) -> io::Result<()> {
        if self.read_this_turn >= TURN_BYTES {
            self.read_this_turn = 0;
            tokio::task::yield_now().await;
        }
        if self.buffer.capacity() - self.buffer.len() < READ_BYTES / 4 {
            self.buffer.reserve(READ_BYTES);
        }
        let count = self.stream.read_buf(&mut self.buffer).await?;
        self.read_this_turn += count;
        if count == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(()) }
    }

    /// The next frame, if all of it has arrived.
    pub fn next(&mut self) -> io::Result<Option<Frame>> {
        let Some(mut header) = self.buffer.get(..HEADER_BYTES) else { return Ok(None) };
        let (length, call) = (header.get_u32() as usize, header.get_u64());
        let status = STATUSES.get(usize::from(header.get_u8()));
        let status = status.filter(|_| length <= MAX_MESSAGE_BYTES);
        let status = status.ok_or(io::ErrorKind::InvalidData)?;
        if self.buffer.len() < HEADER_BYTES + length {
            return Ok(None);
        }
        self.buffer.advance(HEADER_BYTES);
        let message = self.buffer.split_to(length).freeze();
        if length > 4 * READ_BYTES {
            // Let the large allocation go when the message does.
            self.buffer = BytesMut::from(&self.buffer[..]);
        }
        Ok(Some(Frame { call, message: status.map(|()| message) }))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// The frames in `bytes`, when they arrive `step` bytes at a time.
    async fn parse(bytes: &[u8], step: usize) -> Vec<Frame> {
        let (mut sender, receiver) = tokio::io::duplex(step);
        let write = async move { drop(tokio::io::copy(&mut &*bytes, &mut sender).await) };
        let read = async move {
            let (mut reader, mut frames) = (FrameReader::new(receiver), Vec::new());
            loop {
                match reader.next() {
                    Ok(Some(frame)) => frames.push(frame),
                    Ok(None) if reader.fill().await.is_ok() => {}
                    _ => break,
                }
            }
            assert!(reader.buffer.capacity() <= 2 * READ_BYTES);
            frames
        };
        tokio::join!(write, read).1
    }

    #[tokio::test]
    async fn frames_survive_any_split_and_damage_spares_those_before_it() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..300 {
            let (mut bytes, mut frames, mut ends) = (Vec::new(), Vec::new(), Vec::new());
            for _ in 0..8 {
                let message = vec![random.random(); random.random_range(0..40)];
                let (call, status) = (random.random(), STATUSES[random.random_range(0..5)]);
                append(&mut bytes, call, status, &[&message]);
                frames.push(Frame { call, message: status.map(|()| message.into()) });
                ends.push(bytes.len());
            }
            let step = random.random_range(1..100);
            assert_eq!(parse(&bytes, step).await, frames);

            let damaged = random.random_range(0..bytes.len());
            bytes[damaged] = random.random();
            let spared = ends.partition_point(|&end| end <= damaged);
            assert_eq!(parse(&bytes, step).await[..spared], frames[..spared]);
        }
    }
}
