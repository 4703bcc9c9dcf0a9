//! How every page of an SSTable is stored: its contents, one byte that says whether they are
//! compressed, and a checksum of both that is seeded with the page's place.

use std::cell::RefCell;
use std::io;

use bytes::Bytes;
use quoit_model::data::MAX_MUTATION_BYTES;
use quoit_model::encoding::Malformed;
use quoit_model::schema::Compression;
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zstd::bulk::{Compressor, Decompressor};

const PLAIN: u8 = 0;
const ZSTD: u8 = 1;
const DEFAULT_ZSTD_LEVEL: i32 = 3;
/// Larger pages stay plain, which bounds what a reader allocates on a page's own word.
const MAX_COMPRESSED_PAGE: usize = 2 * MAX_MUTATION_BYTES;
/// After pages that do not shrink, up to this many are stored without trying.
const MAX_SKIPPED: u32 = 128;

/// It makes a page fail its checksum anywhere but in its place. For a block or a section that is
/// a key and not an offset, so that they can be copied from file to file as they are.
#[derive(Clone, Copy)]
pub struct Seed(u64);

impl Seed {
    pub fn of_block(fence: &[u8]) -> Self {
        Self(xxh3_64_with_seed(fence, 0))
    }

    pub fn of_section(fence: &[u8]) -> Self {
        Self(xxh3_64_with_seed(fence, 1))
    }

    pub fn of_summary(offset: u64) -> Self {
        Self(offset)
    }
}

pub struct PageEncoder {
    compressor: Option<Compressor<'static>>,
    compressed: Vec<u8>,
    backoff: u32,
    to_skip: u32,
}

impl PageEncoder {
    pub fn new(compression: Option<Compression>) -> io::Result<Self> {
        let level = match compression {
            None => Some(DEFAULT_ZSTD_LEVEL),
            Some(Compression::Zstd(level)) => Some(level),
            Some(Compression::None) => None,
        };
        Ok(Self {
            compressor: level.map(Compressor::new).transpose()?,
            compressed: Vec::new(),
            backoff: 0,
            to_skip: 0,
        })
    }

    /// Appends a page to `out`.
    pub fn encode(&mut self, contents: &[u8], seed: Seed, out: &mut Vec<u8>) {
        let start = out.len();
        let (stored, codec) =
            if self.compress(contents) { (&self.compressed[..], ZSTD) } else { (contents, PLAIN) };
        out.extend_from_slice(stored);
        out.push(codec);
        out.extend_from_slice(&xxh3_64_with_seed(&out[start..], seed.0).to_le_bytes());
    }

    /// Compresses `contents`, if that saves enough to be worth undoing at each read.
    fn compress(&mut self, contents: &[u8]) -> bool {
        let Some(compressor) = &mut self.compressor else { return false };
        if self.to_skip > 0 || contents.len() > MAX_COMPRESSED_PAGE {
            self.to_skip = self.to_skip.saturating_sub(1);
            return false;
        }
        self.compressed.clear();
        self.compressed.reserve(zstd::compress_bound(contents.len()));
        let size = compressor.compress_to_buffer(contents, &mut self.compressed);
        let shrank = size.is_ok_and(|size| size < contents.len() / 8 * 7);
        self.to_skip = if shrank { 0 } else { self.backoff };
        self.backoff = if shrank { 0 } else { (self.backoff * 2 + 1).min(MAX_SKIPPED) };
        shrank
    }
}

thread_local! {
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// A sound page's codec, and its contents as they are stored.
pub fn check(page: &[u8], seed: Seed) -> Result<(&u8, &[u8]), Malformed> {
    page.split_last_chunk()
        .filter(|(body, checksum)| {
            u64::from_le_bytes(**checksum) == xxh3_64_with_seed(body, seed.0)
        })
        .and_then(|(body, _)| body.split_last())
        .ok_or(Malformed("a page fails its checksum"))
}

pub fn decode(page: Bytes, seed: Seed) -> Result<Bytes, Malformed> {
    match check(&page, seed)? {
        (&PLAIN, contents) => Ok(page.slice_ref(contents)),
        (&ZSTD, compressed) => {
            decompress(compressed).ok_or(Malformed("a page does not decompress"))
        }
        _ => Err(Malformed("a page is compressed in an unknown way")),
    }
}

fn decompress(compressed: &[u8]) -> Option<Bytes> {
    let size = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    let size = usize::try_from(size).ok().filter(|&size| size <= MAX_COMPRESSED_PAGE)?;
    DECOMPRESSOR.with_borrow_mut(|it| it.decompress(compressed, size)).ok().map(Bytes::from)
}
