//! Listing snapshots, and deleting them with the files that no other needs.

use std::collections::BTreeSet;
use std::path::Path;

use futures::{StreamExt, TryStreamExt, stream};

use crate::error::{Result, invalid};
use crate::lock::Lock;
use crate::manifest::Summary;
use crate::repository::{Kind, Repository, check_name};
use crate::{Backups, Error, Location};

const DELETIONS_AT_ONCE: usize = 16;

/// What is in a repository.
#[derive(Default)]
pub struct Listing {
    /// Oldest first.
    pub snapshots: Vec<Summary>,
    /// Why each of the others cannot be read.
    pub unreadable: Vec<Error>,
}

#[derive(Default)]
pub struct Deleted {
    pub snapshots: Vec<String>,
    pub files: u64,
    pub bytes: u64,
}

impl Repository {
    pub async fn snapshots(&self) -> Result<Listing> {
        let mut listing = Listing::default();
        for name in self.names(Kind::SNAPSHOT).await? {
            match self.load(&name).await {
                Ok(manifest) => listing.snapshots.push(manifest.summary(name)),
                Err(error) => listing.unreadable.push(error),
            }
        }
        listing.snapshots.sort_by_key(|it| it.began_at);
        Ok(listing)
    }

    /// Oldest first. One that cannot be read might be the newest, so that is an error.
    pub async fn names_by_age(&self) -> Result<Vec<String>> {
        let Listing { snapshots, unreadable } = self.snapshots().await?;
        unreadable.into_iter().next().map_or(Ok(()), Err)?;
        Ok(snapshots.into_iter().map(|it| it.name).collect())
    }

    /// Manifests go first, so that a crash leaves only files that the next prune finds.
    async fn delete_snapshots(&self, doomed: Vec<String>, lock: &Lock<'_>) -> Result<Deleted> {
        let mut needed = BTreeSet::new();
        for name in self.names(Kind::SNAPSHOT).await?.iter().filter(|it| !doomed.contains(it)) {
            match self.load(name).await {
                Ok(manifest) => needed.extend(manifest.objects().map(|it| it.name())),
                // Nobody can tell which files it needs. Others that are unfit can still be deleted.
                Err(error) => {
                    self.delete_manifests(&doomed).await?;
                    invalid!("the snapshot is deleted, but its files stay as long as {error}");
                }
            }
        }
        self.delete_manifests(&doomed).await?;
        let mut files = self.list(Kind::DATA).await?;
        files.retain(|name, _| !needed.contains(name));
        let (count, bytes) = (files.len() as u64, files.values().map(|it| it.size).sum());
        let delete = |file: object_store::ObjectMeta| async move {
            lock.check()?;
            self.delete(&file.location).await
        };
        let deletions = stream::iter(files.into_values()).map(delete);
        deletions.buffer_unordered(DELETIONS_AT_ONCE).try_collect::<()>().await?;
        for (name, mark) in self.list(Kind::ROTTEN).await? {
            if !needed.contains(&name) {
                self.delete(&mark.location).await?;
            }
        }
        Ok(Deleted { snapshots: doomed, files: count, bytes })
    }

    async fn delete_manifests(&self, names: &[String]) -> Result {
        for name in names {
            self.delete(&Kind::SNAPSHOT.path(name)).await?;
        }
        self.sync_deletions(Kind::SNAPSHOT).await
    }
}

impl Backups {
    pub async fn list(&self, location: &Location) -> Result<Listing> {
        Repository::open(self.platform(), location).await?.snapshots().await
    }

    pub async fn delete(&self, location: &Location, name: &str) -> Result<Deleted> {
        check_name(name)?;
        let repository = Repository::open(self.platform(), location).await?;
        if repository.find(&Kind::SNAPSHOT.path(name)).await?.is_none() {
            invalid!("{location} has no snapshot {name}");
        }
        let lock = Lock::new(&repository, Kind::PRUNING, self.new_id());
        lock.hold(Kind::SAVING, repository.delete_snapshots(vec![name.into()], &lock)).await
    }

    /// Deletes all but the newest snapshots, and what unfinished ones have left.
    pub async fn prune(&self, location: &Location, keep: u64) -> Result<Deleted> {
        if keep == 0 {
            invalid!("pruning keeps at least one snapshot: delete the last by its name");
        }
        let repository = Repository::open(self.platform(), location).await?;
        let lock = Lock::new(&repository, Kind::PRUNING, self.new_id());
        let prune = async {
            let mut names = repository.names_by_age().await?;
            names.truncate((names.len() as u64).saturating_sub(keep) as usize);
            if let Location::Directory(path) = location.clone() {
                self.platform().blocking(move || delete_drafts(&path)).await;
            }
            repository.delete_snapshots(names, &lock).await
        };
        lock.hold(Kind::SAVING, prune).await
    }
}

/// In a directory, a file is written as `NAME#1` and then renamed. The store's listings hide those
/// that a killed node has left.
fn delete_drafts(root: &Path) {
    let Kind(folder, ending) = Kind::DATA;
    for entry in root.join(folder).read_dir().into_iter().flatten().flatten() {
        if let Some((name, number)) = entry.file_name().to_string_lossy().rsplit_once('#')
            && name.ends_with(ending)
            && number.parse::<u32>().is_ok()
        {
            _ = std::fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::Arc;

    use quoit_platform::Platform;
    use quoit_platform::simulated::Disk;
    use tempfile::TempDir;
    use uuid::Uuid;

    use super::*;

    const FILE: &str = "files/0.quoit-data";
    const MANIFEST: &str = "snapshots/a.quoit-snapshot";

    fn place_with_a_file() -> TempDir {
        let place = tempfile::tempdir().unwrap();
        for folder in ["files", "snapshots"] {
            fs::create_dir(place.path().join(folder)).unwrap();
        }
        fs::write(place.path().join(FILE), "rows").unwrap();
        place
    }

    async fn delete(platform: &Platform, root: &Path, doomed: Vec<String>) -> Result<Deleted> {
        let repository = Repository::open(platform, &Location::Directory(root.into())).await?;
        let lock = Lock::new(&repository, Kind::PRUNING, Uuid::nil());
        repository.delete_snapshots(doomed, &lock).await
    }

    #[tokio::test]
    async fn a_manifest_that_cannot_be_examined_keeps_every_file() {
        let place = place_with_a_file();
        std::os::unix::fs::symlink("unmounted", place.path().join(MANIFEST)).unwrap();
        assert!(delete(&Platform::real(), place.path(), Vec::new()).await.is_err());
        assert!(place.path().join(FILE).exists());
    }

    #[tokio::test]
    async fn files_go_only_once_their_manifest_cannot_come_back() {
        let (place, disk) = (place_with_a_file(), Disk::new(0));
        fs::write(place.path().join(MANIFEST), "doomed").unwrap();
        disk.cut_power_after(0);
        let cannot_sync = Platform { files: Arc::new(disk), ..Platform::real() };
        assert!(delete(&cannot_sync, place.path(), vec!["a".into()]).await.is_err());
        assert!(place.path().join(FILE).exists());
        assert_eq!(delete(&Platform::real(), place.path(), Vec::new()).await.unwrap().files, 1);
    }
}
