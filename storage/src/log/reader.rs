use std::io;

use bytes::Bytes;
use quoit_model::encoding::Malformed;
use quoit_platform::{File, Wait};

use super::group::Header;
use super::{PAGE_BYTES, Salt};
use crate::directory::{Directory, FileKind};
use crate::error::{AtPath, Result, StorageError};

const READ_AHEAD_BYTES: usize = 1 << 20;

/// Gives `apply` the records of each group in a segment. A torn last group is left out; damage
/// to one that is known to have been synced is an error.
pub fn replay(
    directory: &Directory,
    segment: u64,
    mut apply: impl FnMut(Bytes) -> Result<(), Malformed>,
) -> Result<()> {
    let path = directory.path_of(FileKind::Log, segment);
    let file = directory.open(&path)?;
    // A killed process can leave a group unsynced, and nothing may be read that could yet be lost.
    file.sync().at(&path)?;
    let size = file.size().at(&path)?;
    let mut window = Window { file: &*file, size, start: 0, bytes: Vec::new() };
    let salt =
        Salt::from_segment_header(window.read(0, PAGE_BYTES).at(&path)?, segment).at(&path)?;

    let damaged = |offset, cause| StorageError::Damaged { path: path.clone(), offset, cause };
    let mut offset = PAGE_BYTES as u64;
    let mut reached = offset;
    while let Some(header) = window.header(salt, offset).at(&path)? {
        let start = offset + Header::BYTES as u64;
        reached = start.saturating_add(header.length);
        let records = window.read(start, header.length as usize).at(&path)?;
        if !header.matches(records, salt) {
            break;
        }
        apply(Bytes::copy_from_slice(records)).map_err(|cause| damaged(offset, cause.0))?;
        offset = (start + records.len() as u64).next_multiple_of(PAGE_BYTES as u64);
    }

    if size < reached.max(offset).saturating_add(PAGE_BYTES as u64) {
        return Err(damaged(size, "the file has been cut short"));
    }
    for later in (offset..size).step_by(PAGE_BYTES) {
        if window.header(salt, later).at(&path)?.is_some_and(|it| it.synced_before > offset) {
            return Err(damaged(offset, "acknowledged writes there fail their checksum"));
        }
    }
    Ok(())
}

/// Reads a file from front to back in large pieces.
struct Window<'a> {
    file: &'a dyn File,
    size: u64,
    start: u64,
    bytes: Vec<u8>,
}

impl Window<'_> {
    /// Up to `length` bytes at `offset`: fewer at the end of the file.
    fn read(&mut self, offset: u64, length: usize) -> io::Result<&[u8]> {
        let available = self.size.saturating_sub(offset) as usize;
        let length = length.min(available);
        if offset < self.start || offset + length as u64 > self.start + self.bytes.len() as u64 {
            self.start = offset;
            self.bytes.resize(length.max(READ_AHEAD_BYTES).min(available), 0);
            self.file.read_at(&mut self.bytes, offset, Wait::Allowed)?;
        }
        Ok(&self.bytes[(offset - self.start) as usize..][..length])
    }

    fn header(&mut self, salt: Salt, offset: u64) -> io::Result<Option<Header>> {
        Ok(Header::decode(self.read(offset, Header::BYTES)?, salt, offset))
    }
}
