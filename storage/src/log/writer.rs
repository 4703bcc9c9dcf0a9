use std::path::PathBuf;
use std::sync::Arc;

use quoit_platform::{File, is_out_of_space};

use super::{Group, PAGE_BYTES, Salt};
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
    salt: Salt,
    path: PathBuf,
    file: Arc<dyn File>,
    /// Synced, and always a page or more past any group: a shorter file has been truncated.
    file_size: u64,
    end: u64,
    /// Everything before this has been synced.
    synced: u64,
    /// Whether something has been appended since the last note.
    lacks_note: bool,
}

impl Segment {
    /// Starts segment `number`, in the file of the segment `spare` if there is one.
    pub fn start(
        directory: &Directory,
        number: u64,
        salt: Salt,
        spare: Option<u64>,
    ) -> Result<Self> {
        let files = &directory.files;
        // A file gets a live segment's name only once its header is safe. No segment is number 0.
        let draft = directory.path_of(FileKind::Log, spare.unwrap_or(0));
        let file =
            if spare.is_some() { files.open(&draft) } else { files.create(&draft) }.at(&draft)?;
        let mut first_pages = salt.segment_header(number);
        first_pages.resize(2 * PAGE_BYTES, 0);
        file.write_at(&first_pages, 0).and_then(|()| file.sync()).at(&draft)?;

        let path = directory.path_of(FileKind::Log, number);
        files.rename(&draft, &path).at(&path)?;
        directory.sync()?;
        let end = PAGE_BYTES as u64;
        let file_size = file.size().at(&path)?;
        Ok(Self { salt, file_size, file, path, end, synced: end, lacks_note: false })
    }

    pub fn size(&self) -> u64 {
        self.end
    }

    /// Writes a group, but does not sync it. If a sync is to follow, the system's cache would only
    /// be a detour.
    pub fn append(&mut self, group: &mut Group, sync_follows: bool) -> Result<(), AppendError> {
        self.lacks_note = true;
        group.with_pages(self.salt, self.end, self.synced, |pages| {
            let end = self.end + pages.len() as u64;
            // One page for a group that vouches for this one, and one beyond that.
            let needed = end + 2 * PAGE_BYTES as u64;
            if needed > self.file_size {
                let size = needed + needed.min(MAX_GROWTH_BYTES);
                let from = self.file_size.max(end);
                self.write(&vec![0; (size - from) as usize], from, true)?;
                self.file.sync().at(&self.path).map_err(AppendError::Sync)?;
                self.file_size = size;
            }
            self.write(pages, self.end, sync_follows)?;
            self.end = end;
            Ok(())
        })
    }

    /// After an error, the segment must not be used again.
    pub fn sync(&mut self) -> Result<()> {
        if self.synced < self.end {
            self.file.sync().at(&self.path)?;
            self.synced = self.end;
        }
        Ok(())
    }

    /// Notes that the last group was synced, so that damage to it is not taken for a torn write.
    ///
    /// The note is an empty group, which the next one overwrites. Nothing depends on its arrival.
    pub fn vouch_for_last_group(&mut self) {
        if self.lacks_note && self.end > PAGE_BYTES as u64 && self.synced == self.end {
            self.lacks_note = false;
            _ = Group::default().with_pages(self.salt, self.end, self.synced, |page| {
                self.file.write_uncached(page, self.end)
            });
        }
    }

    /// An uncached write is the first half of its sync, and is where a failing disk shows.
    fn write(&self, pages: &[u8], offset: u64, sync_follows: bool) -> Result<(), AppendError> {
        let write = if sync_follows { File::write_uncached } else { File::write_at };
        let outcome = write(&*self.file, pages, offset);
        let is_full = outcome.as_ref().is_err_and(is_out_of_space);
        let failure = if sync_follows && !is_full { AppendError::Sync } else { AppendError::Write };
        outcome.at(&self.path).map_err(failure)
    }
}
