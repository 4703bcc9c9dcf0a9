use std::path::PathBuf;
use std::sync::Arc;

use quoit_platform::File;

use super::{FORMAT, Group, PAGE_BYTES};
use crate::directory::{Directory, FileKind};
use crate::error::{AtPath, Result, StorageError};

/// A new segment grows by its own size at a time, up to this.
const MAX_GROWTH_BYTES: u64 = 1 << 20;

pub enum AppendError {
    /// The group is not in the log, and the next may take its place.
    Write(StorageError),
    /// What the disk holds is unknown. The segment must not be used again.
    Sync(StorageError),
}

/// The segment being written.
pub struct Segment {
    number: u64,
    path: PathBuf,
    file: Arc<dyn File>,
    file_size: u64,
    /// Everything before this has been synced.
    end: u64,
}

impl Segment {
    /// Starts segment `number`, in the file of the segment `spare` if there is one.
    pub fn start(directory: &Directory, number: u64, spare: Option<u64>) -> Result<Self> {
        let files = &directory.files;
        // A file gets a live segment's name only once its header is safe. No segment is number 0.
        let draft = directory.path_of(FileKind::Log, spare.unwrap_or(0));
        let file =
            if spare.is_some() { files.open(&draft) } else { files.create(&draft) }.at(&draft)?;
        file.write_at(&FORMAT.header(), 0).and_then(|()| file.sync()).at(&draft)?;

        let path = directory.path_of(FileKind::Log, number);
        files.rename(&draft, &path).at(&path)?;
        directory.sync()?;
        Ok(Self { number, file_size: file.size().at(&path)?, file, path, end: PAGE_BYTES as u64 })
    }

    pub fn size(&self) -> u64 {
        self.end
    }

    /// Writes a group and syncs it.
    pub fn append(&mut self, group: &mut Group) -> Result<(), AppendError> {
        let end = group.with_pages(self.number, self.end, |pages| self.write(pages));
        let end = end.at(&self.path).map_err(AppendError::Write)?;
        self.file.sync().at(&self.path).map_err(AppendError::Sync)?;
        self.end = end;
        Ok(())
    }

    /// Notes that the last group was synced, so that damage to it is not taken for a torn write.
    ///
    /// The note is an empty group, which the next one overwrites. Nothing depends on its arrival.
    pub fn vouch_for_last_group(&mut self) {
        _ = Group::default().with_pages(self.number, self.end, |pages| self.write(pages));
    }

    fn write(&mut self, pages: &[u8]) -> std::io::Result<u64> {
        let end = self.end + pages.len() as u64;
        if end > self.file_size {
            let zeros = vec![0; end.min(MAX_GROWTH_BYTES) as usize];
            self.file.write_at(&zeros, end)?;
            self.file_size = end + zeros.len() as u64;
        }
        self.file.write_at(pages, self.end)?;
        Ok(end)
    }
}
