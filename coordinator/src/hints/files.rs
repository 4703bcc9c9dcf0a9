//! Files of hints: each is for one replica, and is a header and then frames of writes.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use quoit_model::NodeId;
use quoit_platform::{
    FileFormat, FileSystem, FormatError, StateFileError, Wait, frames, is_bad_sector,
};

use crate::write::Accepted;

const FORMAT: FileFormat = FileFormat { name: "file of hints", magic: *b"QUOITHNT", version: 1 };
pub const FIRST_FRAME: u64 = FileFormat::HEADER_BYTES as u64;

#[derive(Clone, Copy)]
pub struct HintFile {
    pub replica: NodeId,
    pub number: u64,
    pub size: u64,
    /// No write in it was accepted earlier.
    pub oldest: u32,
    pub stage: Stage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    Open,
    BeingWritten,
    /// Nothing more is added. What lies before this offset has been delivered.
    Closed(u64),
}

#[derive(Clone)]
pub struct Directory {
    pub files: Arc<dyn FileSystem>,
    pub path: PathBuf,
}

impl Directory {
    pub fn path_of(&self, file: &HintFile) -> PathBuf {
        self.path.join(format!("{:08}_{}.hints", file.number, file.replica))
    }

    /// The files of earlier runs, oldest first.
    pub fn list(&self) -> Result<Vec<HintFile>, StateFileError> {
        let names = self.files.create_dir(&self.path).and_then(|()| self.files.list(&self.path));
        let names = names.map_err(|error| StateFileError::Io { path: self.path.clone(), error })?;
        let parse = |name: &String| {
            let (number, replica) = name.strip_suffix(".hints")?.split_once('_')?;
            let (number, replica) = (number.parse().ok()?, NodeId(replica.parse().ok()?));
            Some(HintFile {
                replica,
                number,
                size: 0,
                oldest: 0,
                stage: Stage::Closed(FIRST_FRAME),
            })
        };
        let mut found: Vec<_> = names.iter().filter_map(parse).collect();
        found.sort_by_key(|file| file.number);
        found.into_iter().map(|file| Ok(HintFile { size: self.check(&file)?, ..file })).collect()
    }

    /// Its size, unless another release wrote it.
    fn check(&self, file: &HintFile) -> Result<u64, StateFileError> {
        let path = self.path_of(file);
        let read = || {
            let file = self.files.open(&path)?;
            let mut header = vec![0; file.size()?.min(FIRST_FRAME) as usize];
            file.read_at(&mut header, 0, Wait::Allowed)?;
            Ok((header, file.size()?))
        };
        let (header, size) =
            read().map_err(|error| StateFileError::Io { path: path.clone(), error })?;
        match FORMAT.strip_header(&header) {
            // A crash may tear the first write anywhere, but then the first frame is not sound.
            Err(error @ FormatError::UnknownVersion { found: 1.., .. }) => {
                Err(StateFileError::Format { path, error })
            }
            _ => Ok(size),
        }
    }

    /// Adds frames to a file, which it starts if its size is 0, and syncs. Returns the new size.
    pub fn append(&self, file: &HintFile, contents: &[Vec<u8>]) -> io::Result<u64> {
        let (path, is_new) = (self.path_of(file), file.size == 0);
        let mut bytes = if is_new { FORMAT.header() } else { Vec::new() };
        contents.iter().for_each(|frame| frames::put(&mut bytes, |out| out.extend(frame)));
        if is_new {
            self.files.create_dir(&self.path)?;
        }
        let opened = if is_new { self.files.create(&path) } else { self.files.open(&path) }?;
        opened.write_at(&bytes, file.size)?;
        opened.sync()?;
        if is_new {
            self.files.sync_dir(&self.path)?;
        }
        Ok(file.size + bytes.len() as u64)
    }

    /// The writes of the first frames from `offset` on, and where the next frame is, or `None` at
    /// the end. A damaged frame is passed over.
    pub fn read(&self, file: &HintFile, offset: u64) -> io::Result<Option<(Vec<Accepted>, u64)>> {
        let path = self.path_of(file);
        let opened = match self.files.open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let end = file.size.min(opened.size()?);
        if offset >= end {
            return Ok(None);
        }
        let (contents, size) = match frames::read(&*opened, offset, end, super::FRAME_BYTES) {
            Err(error) if is_bad_sector(&error) => Default::default(),
            read => read?,
        };
        if size == 0 {
            tracing::warn!("the hints at byte {offset} of {} are torn or damaged", path.display());
            return Ok(frames::next(&*opened, offset).map(|next| (Vec::new(), next)));
        }
        let (mut rest, mut writes) = (&contents[..], Vec::new());
        while let Ok((write, more)) = postcard::take_from_bytes(rest) {
            writes.push(write);
            rest = more;
        }
        Ok(Some((writes, offset + size as u64)))
    }

    /// Removes a file for good: it must not come back once tombstones have been purged.
    pub fn remove(&self, file: &HintFile) -> io::Result<()> {
        match self.files.remove(&self.path_of(file)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| self.files.sync_dir(&self.path)),
        }
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::Generation;
    use quoit_model::data::{Mutation, Run};
    use quoit_platform::simulated::Disk;

    use super::*;

    #[test]
    fn a_damaged_frame_costs_only_its_own_hints() {
        let disk = Disk::new(0);
        let directory = Directory { files: Arc::new(disk.clone()), path: "/hints".into() };
        let mut file = HintFile {
            replica: NodeId::default(),
            number: 0,
            size: 0,
            oldest: 0,
            stage: Stage::Open,
        };
        for at in 0..4 {
            let mutation = Mutation { generation: Generation(1), run: Run::default() };
            let frame = postcard::to_stdvec(&Accepted { mutation, at }).unwrap();
            file.size = directory.append(&file, &[frame]).unwrap();
            if at == 1 {
                disk.rot(&directory.path_of(&file), file.size as usize - 1);
            }
        }
        let (mut delivered, mut offset) = (Vec::new(), FIRST_FRAME);
        while let Some((writes, next)) = directory.read(&file, offset).unwrap() {
            delivered.extend(writes.iter().map(|write| write.at));
            offset = next;
        }
        assert_eq!(delivered, [0, 2, 3]);
    }
}
