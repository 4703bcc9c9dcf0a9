//! The objects under a URL. Only those whose names have one of these forms are ever touched.
//!
//! ```text
//! snapshots/NAME.quoit-snapshot
//! files/SHA256.quoit-data
//! faults/SHA256.quoit-rotten
//! locks/ID.quoit-saving  locks/ID.quoit-pruning
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use bytes::Bytes;
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use quoit_platform::Platform;

use crate::Location;
use crate::error::{Error, Result, fail, invalid};
use crate::manifest::{Manifest, Object};

const MAX_NAME_BYTES: usize = 128;

/// A kind of object: its folder, and how its name ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind(pub &'static str, pub &'static str);

impl Kind {
    pub const SNAPSHOT: Self = Self("snapshots", ".quoit-snapshot");
    pub const DATA: Self = Self("files", ".quoit-data");
    /// Marks a file that has the right size and the wrong contents.
    pub const ROTTEN: Self = Self("faults", ".quoit-rotten");
    pub const SAVING: Self = Self("locks", ".quoit-saving");
    pub const PRUNING: Self = Self("locks", ".quoit-pruning");

    pub fn path(self, name: &str) -> Path {
        Path::from_iter([self.0, &format!("{name}{}", self.1)])
    }

    fn name_in(self, file_name: &str) -> Option<String> {
        file_name.strip_suffix(self.1).filter(|name| check_name(name).is_ok()).map(String::from)
    }
}

pub fn check_name(name: &str) -> Result {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-".contains(it);
    if name.len() > MAX_NAME_BYTES
        || !name.starts_with(char::is_alphanumeric)
        || !name.chars().all(is_plain)
    {
        invalid!(
            "a snapshot's name is a letter or a digit, and then up to {} more of those, dots, \
             hyphens and underscores",
            MAX_NAME_BYTES - 1
        );
    }
    Ok(())
}

#[derive(Clone)]
pub struct Repository {
    pub location: Location,
    pub store: Arc<dyn ObjectStore>,
    platform: Platform,
}

impl Repository {
    pub async fn open(platform: &Platform, location: &Location) -> Result<Self> {
        let place = location.clone();
        let store = platform.blocking(move || place.open()).await?;
        Ok(Self { location: location.clone(), store, platform: platform.clone() })
    }

    /// A directory is made if it is missing.
    pub async fn create(platform: &Platform, location: &Location) -> Result<Self> {
        if let Location::Directory(path) = location.clone() {
            let files = platform.files.clone();
            if let Err(error) = platform.blocking(move || files.create_dir(&path)).await {
                fail!("cannot create {location}: {error}");
            }
        }
        Self::open(platform, location).await
    }

    /// By name. In a directory, the store silently leaves out any file that it fails to examine.
    pub async fn list(&self, kind: Kind) -> Result<BTreeMap<String, ObjectMeta>> {
        let listing = self.checked(self.store.list_with_delimiter(Some(&kind.0.into())).await)?;
        let named = |object: ObjectMeta| {
            let name = kind.name_in(object.location.filename()?)?;
            Some((name, object))
        };
        Ok(listing.objects.into_iter().filter_map(named).collect())
    }

    /// Unlike `list`, it misses none.
    pub async fn names(&self, kind: Kind) -> Result<BTreeSet<String>> {
        let Location::Directory(root) = &self.location else {
            return Ok(self.list(kind).await?.into_keys().collect());
        };
        let folder = root.join(kind.0);
        let read = move || -> io::Result<Vec<_>> {
            folder.read_dir()?.map(|entry| entry.map(|it| it.file_name())).collect()
        };
        match self.platform.blocking(read).await {
            Ok(files) => Ok(files.iter().filter_map(|it| kind.name_in(it.to_str()?)).collect()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(BTreeSet::new()),
            Err(error) => fail!("cannot use {}: {error}", self.location),
        }
    }

    pub async fn find(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        self.if_found(self.store.head(path).await)
    }

    pub async fn delete(&self, path: &Path) -> Result {
        self.if_found(self.store.delete(path).await).map(drop)
    }

    /// In a directory, the store syncs what it writes but not what it deletes.
    pub async fn sync_deletions(&self, kind: Kind) -> Result {
        let Location::Directory(root) = &self.location else { return Ok(()) };
        let (files, folder) = (self.platform.files.clone(), root.join(kind.0));
        match self.platform.blocking(move || files.sync_dir(&folder)).await {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                fail!("cannot use {}: {error}", self.location)
            }
            _ => Ok(()),
        }
    }

    pub async fn load(&self, name: &str) -> Result<Manifest> {
        check_name(name)?;
        let path = Kind::SNAPSHOT.path(name);
        let Some(found) = self.if_found(self.store.get(&path).await)? else {
            invalid!("{} has no snapshot {name}", self.location);
        };
        let bytes = self.checked(found.bytes().await)?;
        Manifest::decode(&bytes).map_err(|cause| self.blame(&path, &format!("is unfit: {cause}")))
    }

    /// It never takes the place of another.
    pub async fn save(&self, name: &str, manifest: &Manifest) -> Result {
        let (path, bytes) = (Kind::SNAPSHOT.path(name), Bytes::from(manifest.encode()));
        match self.store.put_opts(&path, bytes.into(), PutMode::Create.into()).await {
            // A request may have been repeated after it had worked.
            Err(object_store::Error::AlreadyExists { .. }) => {
                let is_ours = self.load(name).await?.id == manifest.id;
                is_ours.then_some(()).ok_or_else(|| self.name_taken(name))
            }
            outcome => self.checked(outcome).map(drop),
        }
    }

    /// Fails unless each file is there, with the right size.
    pub async fn check_presence(&self, objects: Vec<Object>) -> Result {
        let present = self.list(Kind::DATA).await?;
        for object in objects {
            object.check_size(self, present.get(&object.name()).map(|it| it.size))?;
        }
        Ok(())
    }

    pub fn name_taken(&self, name: &str) -> Error {
        Error::Invalid(format!("{} already has a snapshot {name}", self.location))
    }

    pub fn blame(&self, path: &Path, fault: &str) -> Error {
        Error::Failed(format!("{}/{path} {fault}", self.location))
    }

    pub fn checked<T>(&self, outcome: object_store::Result<T>) -> Result<T> {
        outcome.map_err(|error| self.location.explain(error))
    }

    pub fn if_found<T>(&self, outcome: object_store::Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            outcome => self.checked(outcome).map(Some),
        }
    }
}
