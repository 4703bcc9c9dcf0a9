//! The header that every file starts with, and small files that are replaced whole.

use std::io;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use crate::FileSystem;

/// A kind of file, and the version of it that this build reads and writes.
#[derive(Clone, Copy, Debug)]
pub struct FileFormat {
    pub name: &'static str,
    pub magic: [u8; 8],
    pub version: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    #[error("it is not a Quoit {0}")]
    Foreign(&'static str),
    #[error(
        "it is a {name} of format version {found}, and this Quoit reads version {known}: \
         run the release that wrote it, or a later one"
    )]
    UnknownVersion { name: &'static str, found: u32, known: u32 },
    #[error("it is damaged: its checksum does not match")]
    Checksum,
    #[error("it is damaged: {0}")]
    Contents(#[from] postcard::Error),
}

#[derive(Debug, thiserror::Error)]
pub enum StateFileError {
    #[error("cannot use {path}: {error}")]
    Io { path: PathBuf, error: io::Error },
    #[error("cannot read {path}: {error}")]
    Format { path: PathBuf, error: FormatError },
}

impl FileFormat {
    pub const HEADER_BYTES: usize = 12;

    pub fn header(&self) -> Vec<u8> {
        [&self.magic[..], &self.version.to_le_bytes()].concat()
    }

    /// Checks the header, and returns what follows it.
    pub fn strip_header<'a>(&self, bytes: &'a [u8]) -> Result<&'a [u8], FormatError> {
        let (version, rest) = bytes
            .strip_prefix(&self.magic)
            .and_then(<[u8]>::split_first_chunk)
            .ok_or(FormatError::Foreign(self.name))?;
        match u32::from_le_bytes(*version) {
            found if found == self.version => Ok(rest),
            found => {
                Err(FormatError::UnknownVersion { name: self.name, found, known: self.version })
            }
        }
    }

    /// Replaces the file at `path`. A crash leaves the old value or the new, and after `Ok`, the new.
    pub fn save<T: Serialize>(
        &self,
        files: &dyn FileSystem,
        path: &Path,
        value: &T,
    ) -> Result<(), StateFileError> {
        self.save_with(files, path, |_| Ok(value))
    }

    /// As `save`, for a value that depends on the new file. `value_for` is told where that is.
    pub fn save_with<T: Serialize>(
        &self,
        files: &dyn FileSystem,
        path: &Path,
        value_for: impl FnOnce(&Path) -> io::Result<T>,
    ) -> Result<(), StateFileError> {
        let write = || {
            let draft = path.with_added_extension("new");
            let file = files.create(&draft)?;
            file.write_at(&self.encode(&value_for(&draft)?), 0)?;
            file.sync()?;
            files.rename(&draft, path)?;
            files.sync_dir(path.parent().unwrap_or(path))
        };
        write().map_err(|error| StateFileError::Io { path: path.to_owned(), error })
    }

    /// Reads what `save` wrote, or `None` if there is no such file.
    pub fn load<T: DeserializeOwned>(
        &self,
        files: &dyn FileSystem,
        path: &Path,
    ) -> Result<Option<T>, StateFileError> {
        match files.read(path) {
            Ok(bytes) => self
                .decode(&bytes)
                .map(Some)
                .map_err(|error| StateFileError::Format { path: path.to_owned(), error }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(StateFileError::Io { path: path.to_owned(), error }),
        }
    }

    /// As `load`, for a file whose loss only costs some work: a damaged one counts as missing.
    pub fn load_or_default<T: DeserializeOwned + Default>(
        &self,
        files: &dyn FileSystem,
        path: &Path,
    ) -> Result<T, StateFileError> {
        match self.load(files, path) {
            Err(
                error @ StateFileError::Format {
                    error: FormatError::Checksum | FormatError::Foreign(_),
                    ..
                },
            ) => {
                tracing::warn!("{error}; it will be made again");
                Ok(T::default())
            }
            loaded => loaded.map(Option::unwrap_or_default),
        }
    }

    /// The bytes of the file that holds a value.
    pub fn encode<T: Serialize>(&self, value: &T) -> Vec<u8> {
        let body = postcard::to_stdvec(value).expect("a plain value");
        [&self.header()[..], &xxh3_64(&body).to_le_bytes(), &body].concat()
    }

    pub fn decode<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, FormatError> {
        match self.strip_header(bytes)?.split_first_chunk() {
            Some((checksum, body)) if u64::from_le_bytes(*checksum) == xxh3_64(body) => {
                Ok(postcard::from_bytes(body)?)
            }
            _ => Err(FormatError::Checksum),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulated::Disk;

    const FORMAT: FileFormat = FileFormat { name: "note", magic: *b"QUOITNOT", version: 1 };

    fn path() -> &'static Path {
        Path::new("/data/note")
    }

    #[test]
    fn a_power_cut_leaves_the_old_value_or_the_new() {
        for seed in 0..100 {
            let disk = Disk::new(seed);
            FORMAT.save(&disk, path(), &"old").unwrap();
            disk.cut_power_after(seed % 7);
            let saved = FORMAT.save(&disk, path(), &"new").is_ok();
            let found: String = FORMAT.load(&disk.reboot(), path()).unwrap().unwrap();
            assert!(found == "new" || (found == "old" && !saved), "seed {seed}: {found}");
        }
    }

    #[test]
    fn any_flipped_bit_is_an_error() {
        let disk = Disk::new(0);
        FORMAT.save(&disk, path(), &"text").unwrap();
        let mut bytes = disk.read(path()).unwrap();
        for bit in 0..bytes.len() * 8 {
            bytes[bit / 8] ^= 1 << (bit % 8);
            assert!(FORMAT.decode::<String>(&bytes).is_err());
            bytes[bit / 8] ^= 1 << (bit % 8);
        }
    }

    #[test]
    fn a_later_version_is_refused_by_name() {
        let disk = Disk::new(0);
        FileFormat { version: 2, ..FORMAT }.save(&disk, path(), &"text").unwrap();
        let error = FORMAT.load::<String>(&disk, path()).unwrap_err().to_string();
        assert!(error.contains("/data/note") && error.contains("version 2"), "{error}");
    }
}
