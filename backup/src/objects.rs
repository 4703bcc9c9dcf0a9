//! Moves one file to or from a repository, a piece at a time, and checks it on the way.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use aws_lc_rs::digest::{Context, SHA256};
use bytes::Bytes;
use object_store::path::Path;
use object_store::{MultipartUpload, ObjectStoreExt};
use quoit_storage::Export;

use crate::error::{Result, fail};
use crate::manifest::Object;
use crate::part::Part;
use crate::repository::{Kind, Repository};

/// S3 wants at least 5 MiB in each part but the last.
const PIECE_BYTES: u64 = 5 << 20;
/// It takes no more parts than this, and a file is as large as its largest partition.
const MAX_PIECES: u64 = 10_000;
/// Each has a piece in memory.
pub const FILES_AT_ONCE: usize = 4;

#[derive(Clone)]
pub enum Source {
    Memory(Bytes),
    /// By its index.
    File(Export, usize),
}

impl Source {
    fn size(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::File(export, index) => export.description().files[*index].size(),
        }
    }

    pub async fn read(&self, Range { start, end }: Range<u64>) -> Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.slice(start as usize..end as usize)),
            Self::File(export, index) => Ok(export.read(*index, start, (end - start) as _).await?),
        }
    }
}

impl Object {
    pub fn name(&self) -> String {
        self.sha256.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub fn path(&self) -> Path {
        Kind::DATA.path(&self.name())
    }

    pub fn mark(&self) -> Path {
        Kind::ROTTEN.path(&self.name())
    }

    pub fn check_size(&self, repository: &Repository, found: Option<u64>) -> Result {
        let fault = match found {
            Some(size) if size == self.size => return Ok(()),
            Some(size) => format!("is damaged: it has {size} bytes, not {}", self.size),
            None => "is missing".into(),
        };
        Err(repository.blame(&self.path(), &fault))
    }

    fn check_unchanged(&self, hash: Context) -> Result {
        if hash.finish().as_ref() != self.sha256 {
            fail!("a table's file has changed on the disk: run `quoit admin verify`");
        }
        Ok(())
    }
}

pub fn pieces(size: u64) -> impl Iterator<Item = Range<u64>> {
    let length = PIECE_BYTES.max(size.div_ceil(MAX_PIECES));
    (0..size).step_by(length as usize).map(move |start| start..size.min(start + length))
}

impl Part {
    pub async fn identify(&self, source: &Source) -> Result<Object> {
        let (mut hash, size) = (Context::new(&SHA256), source.size());
        for range in pieces(size) {
            self.read(source, range, &mut hash).await?;
        }
        Ok(Object { sha256: hash.finish().as_ref().try_into().expect("32 bytes"), size })
    }

    /// Sends a file unless it is there and not known to be rotten, and returns how much it sent.
    pub async fn upload(
        &self,
        repository: &Repository,
        object: Object,
        source: &Source,
    ) -> Result<u64> {
        let (path, store) = (object.path(), &repository.store);
        let is_there = repository.find(&path).await?.is_some_and(|it| it.size == object.size);
        let is_rotten = repository.find(&object.mark()).await?.is_some();
        if is_there && !is_rotten {
            return Ok(0);
        } else if object.size <= PIECE_BYTES {
            let mut hash = Context::new(&SHA256);
            let bytes = self.read(source, 0..object.size, &mut hash).await?;
            object.check_unchanged(hash)?;
            repository.checked(store.put(&path, bytes.into()).await)?;
        } else {
            let mut upload = repository.checked(store.put_multipart(&path).await)?;
            if let Err(error) = self.send_parts(repository, object, source, &mut *upload).await {
                _ = upload.abort().await;
                return Err(error);
            }
        }
        if is_rotten {
            repository.delete(&object.mark()).await?;
        }
        Ok(object.size)
    }

    async fn send_parts(
        &self,
        repository: &Repository,
        object: Object,
        source: &Source,
        upload: &mut dyn MultipartUpload,
    ) -> Result {
        let mut hash = Context::new(&SHA256);
        for range in pieces(object.size) {
            let bytes = self.read(source, range, &mut hash).await?;
            repository.checked(upload.put_part(bytes.into()).await)?;
        }
        object.check_unchanged(hash)?;
        repository.checked(upload.complete().await).map(drop)
    }

    /// Gives `store` each piece with its offset. They may be trusted only if this succeeds. The
    /// inner error is the file's own fault.
    pub async fn download<F: Future<Output = Result>>(
        &self,
        repository: &Repository,
        object: Object,
        mut store: impl FnMut(u64, Bytes) -> F,
    ) -> Result<Result> {
        let (path, mut hash) = (object.path(), Context::new(&SHA256));
        let size = repository.find(&path).await?.map(|it| it.size);
        if let Err(fault) = object.check_size(repository, size) {
            return Ok(Err(fault));
        }
        for range in pieces(object.size) {
            let offset = range.start;
            let bytes = repository.checked(repository.store.get_range(&path, range).await)?;
            self.meter.done.fetch_add(bytes.len() as u64, Relaxed);
            self.paced(self.add_to(&mut hash, bytes.clone())).await;
            self.paced(store(offset, bytes)).await?;
        }
        if hash.finish().as_ref() == object.sha256 {
            return Ok(Ok(()));
        }
        let advice = match repository.store.put(&object.mark(), "rotten\n".into()).await {
            Ok(_) => "",
            Err(_) => ", and it cannot be marked: delete it, or snapshots will go on sharing it",
        };
        let fault = format!("is damaged: its checksum does not match{advice}");
        Ok(Err(repository.blame(&path, &fault)))
    }

    async fn read(&self, source: &Source, range: Range<u64>, hash: &mut Context) -> Result<Bytes> {
        let bytes = self.paced(source.read(range)).await?;
        self.paced(self.add_to(hash, bytes.clone())).await;
        Ok(bytes)
    }

    async fn add_to(&self, hash: &mut Context, bytes: Bytes) {
        let mut next = hash.clone();
        let update = move || {
            next.update(&bytes);
            next
        };
        *hash = self.platform().blocking(update).await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_any_size_goes_in_parts_that_s3_takes() {
        for size in [1, PIECE_BYTES + 1, MAX_PIECES * PIECE_BYTES + 1, 1 << 40] {
            let parts = Vec::from_iter(pieces(size));
            assert!(parts.len() <= 10_000, "{size}");
            assert_eq!((parts[0].start, parts[parts.len() - 1].end), (0, size));
            for pair in parts.windows(2) {
                assert!(pair[0].end == pair[1].start && pair[0].end - pair[0].start >= 5 << 20);
            }
        }
    }
}
