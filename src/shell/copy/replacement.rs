//! A file that takes its name only once it is whole.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

/// Dropped before [`finish`](Self::finish), it leaves what was there.
pub struct Replacement {
    file: File,
    path: PathBuf,
    /// `None` for a pipe, a device or a file that the shell was given open, which is written in place.
    draft: Option<TempPath>,
}

impl Replacement {
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| cannot_write(path))
    }

    fn open(path: &Path) -> Result<Self> {
        let old = fs::metadata(path).ok();
        if let Some(old) = &old {
            // This also asks whether we may write to it, which renaming does not.
            let open = || File::options().append(true).open(path);
            let stream = stream_to(old);
            let is_in_place = stream.is_some() || !old.is_file() || path.starts_with("/dev/fd");
            let file = stream.map_or_else(open, Ok)?;
            if is_in_place {
                return Ok(Self { file, path: path.into(), draft: None });
            }
        }
        // A link stays a link.
        let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
        let permissions = old.as_ref().map_or(Permissions::from_mode(0o666), |it| it.permissions());
        let directory = path.parent().filter(|it| it.is_dir()).context("no such directory")?;
        let mut builder = tempfile::Builder::new();
        let draft =
            builder.prefix(".quoit-copy-").permissions(permissions).tempfile_in(directory)?;
        let (file, draft) = draft.into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Self { file, path, draft: Some(draft) })
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).with_context(|| cannot_write(&self.path))
    }

    pub fn finish(self) -> Result<()> {
        let Some(draft) = self.draft else { return Ok(()) };
        let outcome = self.file.sync_all().and_then(|()| Ok(draft.persist(&self.path)?));
        outcome.with_context(|| cannot_write(&self.path))
    }
}

/// Standard output or standard error, if it goes to that file.
fn stream_to(file: &Metadata) -> Option<File> {
    let streams =
        [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    streams.into_iter().flatten().map(File::from).find(|stream| {
        stream.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (file.dev(), file.ino()))
    })
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
