//! What surrounds every message.
//!
//! ```text
//! version (1 byte)  flags (1)  stream (2)  opcode (1)  length of the body (4)  body
//! ```
//!
//! Before version 3, the stream took one byte.

use bytes::{BufMut, Bytes};
use tokio::sync::OwnedSemaphorePermit;

pub(super) const VERSION: u8 = 4;
pub(super) const HEADER_BYTES: usize = 9;

/// Set in the version of a frame that a server sends.
const RESPONSE: u8 = 0x80;

pub(super) mod flag {
    pub const COMPRESSED: u8 = 0x01;
    pub const TRACING: u8 = 0x02;
    pub const CUSTOM_PAYLOAD: u8 = 0x04;
    pub const WARNINGS: u8 = 0x08;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Header {
    pub version: u8,
    pub flags: u8,
    /// Chosen by the client, to match a reply to its request.
    pub stream: i16,
    pub opcode: u8,
    pub length: u32,
}

impl Header {
    /// Gives `None` until the whole header has arrived.
    #[inline]
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        let (&[version, flags], rest) = bytes.split_first_chunk()?;
        let (stream, rest) = if has_short_header(version) {
            rest.split_first().map(|(&stream, rest)| ((stream as i8).into(), rest))?
        } else {
            rest.split_first_chunk().map(|(&stream, rest)| (i16::from_be_bytes(stream), rest))?
        };
        let &[opcode, length @ ..] = rest.first_chunk::<5>()?;
        Some(Self { version, flags, stream, opcode, length: u32::from_be_bytes(length) })
    }

    /// The header of a reply, in the form that `self.version` has.
    #[inline]
    pub fn put_response(&self, out: &mut impl BufMut) {
        out.put_slice(&[self.version | RESPONSE, self.flags]);
        if has_short_header(self.version) {
            out.put_i8(self.stream as i8);
        } else {
            out.put_i16(self.stream);
        }
        out.put_u8(self.opcode);
        out.put_u32(self.length);
    }
}

pub(super) fn has_short_header(version: u8) -> bool {
    matches!(version, 1 | 2)
}

/// A whole request, decompressed.
#[derive(Debug)]
pub(super) struct Frame {
    pub header: Header,
    pub body: Bytes,
    /// What a large body takes of the node's allowance, until the request has been answered.
    pub _room: Option<OwnedSemaphorePermit>,
}
