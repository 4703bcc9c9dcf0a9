//! Files of hints: each is for one replica, and is a header and then frames of writes.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use quoit_model::NodeId;
use quoit_platform::{FileFormat, FileSystem, FormatError, StateFileError, Wait, frames};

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

    /// The writes of the first frames from `offset` on, and where the next frame is. `None` is the
    /// end of the file, or of what is sound in it.
    pub fn read(&self, file: &HintFile, offset: u64) -> io::Result<Option<(Vec<Accepted>, u64)>> {
        let opened = match self.files.open(&self.path_of(file)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let end = file.size.min(opened.size()?);
        let (contents, size) = frames::read(&*opened, offset.min(end), end, super::FRAME_BYTES)?;
        let (mut rest, mut writes) = (&contents[..], Vec::new());
        while let Ok((write, more)) = postcard::take_from_bytes(rest) {
            writes.push(write);
            rest = more;
        }
        Ok((size > 0).then_some((writes, offset + size as u64)))
    }

    /// Removes a file for good: it must not come back once tombstones have been purged.
    pub fn remove(&self, file: &HintFile) -> io::Result<()> {
        match self.files.remove(&self.path_of(file)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.and_then(|()| self.files.sync_dir(&self.path)),
        }
    }
}
