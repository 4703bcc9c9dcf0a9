//! The objects under a URL. Only those whose names have one of these forms are ever touched.
//!
//! ```text
//! snapshots/NAME.quoit-snapshot
//! files/SHA256.quoit-data
//! locks/ID.quoit-saving  locks/ID.quoit-pruning
//! ```

use std::collections::BTreeMap;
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
    pub const SAVING: Self = Self("locks", ".quoit-saving");
    pub const PRUNING: Self = Self("locks", ".quoit-pruning");

    pub fn path(self, name: &str) -> Path {
        Path::from_iter([self.0, &format!("{name}{}", self.1)])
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
}

impl Repository {
    pub async fn open(platform: &Platform, location: &Location) -> Result<Self> {
        let location = location.clone();
        platform.blocking(move || Ok(Self { store: location.open()?, location })).await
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

    /// By name.
    pub async fn list(&self, kind: Kind) -> Result<BTreeMap<String, ObjectMeta>> {
        let listing = self.checked(self.store.list_with_delimiter(Some(&kind.0.into())).await)?;
        let named = |object: ObjectMeta| {
            let name = object.location.filename()?.strip_suffix(kind.1)?.to_owned();
            check_name(&name).is_ok().then_some((name, object))
        };
        Ok(listing.objects.into_iter().filter_map(named).collect())
    }

    pub async fn find(&self, path: &Path) -> Result<Option<ObjectMeta>> {
        self.if_found(self.store.head(path).await)
    }

    pub async fn delete(&self, path: &Path) -> Result {
        self.if_found(self.store.delete(path).await).map(drop)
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
