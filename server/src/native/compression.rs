//! Compression of frame bodies, which a client chooses at STARTUP.

use quoit_model::encoding::{Malformed, Reader};

use super::notation::Take;

const CORRUPT: Malformed = Malformed("its body cannot be decompressed");

/// Neither format can expand a byte to more than this many.
const MAX_EXPANSION: usize = 255;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compression {
    Lz4,
    Snappy,
}

impl Compression {
    pub const ALL: [Self; 2] = [Self::Lz4, Self::Snappy];

    pub fn name(self) -> &'static str {
        match self {
            Self::Lz4 => "lz4",
            Self::Snappy => "snappy",
        }
    }

    /// The size that a compressed body says it has, if it could be true.
    pub fn plain_size(self, body: &[u8]) -> Result<usize, Malformed> {
        let size = match self {
            Self::Lz4 => usize::try_from(Reader(body).int()?).ok(),
            Self::Snappy => snap::raw::decompress_len(body).ok(),
        };
        size.filter(|size| size / MAX_EXPANSION <= body.len()).ok_or(CORRUPT)
    }

    /// The caller has checked [`Self::plain_size`] against its limits.
    pub fn decompress(self, body: &[u8]) -> Result<Vec<u8>, Malformed> {
        let mut plain = vec![0; self.plain_size(body)?];
        let written = match self {
            Self::Lz4 => lz4_flex::block::decompress_into(&body[4..], &mut plain).ok(),
            Self::Snappy => snap::raw::Decoder::new().decompress(body, &mut plain).ok(),
        };
        if written == Some(plain.len()) { Ok(plain) } else { Err(CORRUPT) }
    }

    /// Gives `None` if the body would not shrink.
    pub fn compress(self, plain: &[u8]) -> Option<Vec<u8>> {
        let body = match self {
            Self::Lz4 => {
                [&(plain.len() as u32).to_be_bytes()[..], &lz4_flex::block::compress(plain)]
                    .concat()
            }
            Self::Snappy => snap::raw::Encoder::new().compress_vec(plain).ok()?,
        };
        (body.len() < plain.len()).then_some(body)
    }
}
