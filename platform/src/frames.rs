//! Files that are a header and then checksummed frames, which can be read a few at a time.

use std::io;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{File, Wait};

const HEAD_BYTES: usize = 12;

/// Appends to `out` a frame of what `fill` appends.
pub fn put(out: &mut Vec<u8>, fill: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.resize(start + HEAD_BYTES, 0);
    fill(out);
    let (head, contents) = out[start..].split_at_mut(HEAD_BYTES);
    let length = u32::try_from(contents.len()).expect("a frame under 4 GiB");
    head[..4].copy_from_slice(&length.to_le_bytes());
    head[4..].copy_from_slice(&xxh3_64_with_seed(contents, length.into()).to_le_bytes());
}

/// The contents of the frame that `bytes` start with, and its whole size, if it is there and sound.
pub fn first(bytes: &[u8]) -> Option<(&[u8], usize)> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (checksum, rest) = rest.split_first_chunk()?;
    let length = u32::from_le_bytes(*length);
    let contents = rest.get(..length as usize)?;
    (xxh3_64_with_seed(contents, length.into()) == u64::from_le_bytes(*checksum))
        .then_some((contents, HEAD_BYTES + contents.len()))
}

/// The contents of the sound frames that `bytes` start with, joined, and the size of those frames.
/// It takes no more frames once that is `enough`.
pub fn join(bytes: &[u8], enough: usize) -> (Vec<u8>, usize) {
    let (mut joined, mut size) = (Vec::new(), 0);
    while size < enough
        && let Some((contents, frame_size)) = first(&bytes[size..])
    {
        joined.extend_from_slice(contents);
        size += frame_size;
    }
    (joined, size)
}

/// As [`join`], for the frames of a file from `offset` up to `end`.
pub fn read(file: &dyn File, offset: u64, end: u64, enough: usize) -> io::Result<(Vec<u8>, usize)> {
    let read = |wanted: u64| {
        let mut bytes = vec![0; end.saturating_sub(offset).min(wanted) as usize];
        file.read_at(&mut bytes, offset, Wait::Allowed).map(|()| bytes)
    };
    let first_length = read(4)?.try_into().map_or(0, u32::from_le_bytes);
    let wanted = (HEAD_BYTES as u64 + u64::from(first_length)).max(enough as u64);
    Ok(join(&read(wanted)?, enough))
}

/// Where the frame after a damaged one should be, going by that one's length.
pub fn next(file: &dyn File, offset: u64) -> Option<u64> {
    let mut length = [0; 4];
    file.read_at(&mut length, offset, Wait::Allowed).ok()?;
    let length = Some(u32::from_le_bytes(length)).filter(|&length| length > 0)?;
    Some(offset + HEAD_BYTES as u64 + u64::from(length))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_are_read_up_to_the_first_that_is_damaged() {
        let mut bytes = Vec::new();
        for contents in [&b"one"[..], b"", b"three"] {
            put(&mut bytes, |out| out.extend(contents));
        }
        assert_eq!(join(&bytes, usize::MAX), (b"onethree".to_vec(), bytes.len()));
        assert_eq!(join(&bytes, 1), (b"one".to_vec(), HEAD_BYTES + 3));
        for bit in (HEAD_BYTES + 3) * 8..bytes.len() * 8 {
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert_eq!(join(&bytes, usize::MAX).0, b"one");
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
        assert_eq!(first(&[0; 64]), None, "zeros are no frame");
    }
}
