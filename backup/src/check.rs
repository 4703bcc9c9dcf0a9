//! Reads snapshots through, to find the files that would stop a restore.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;

use futures::{StreamExt, TryStreamExt, future, stream};

use crate::error::{Error, Result, fail, invalid};
use crate::jobs::Job;
use crate::manifest::{Object, Summary};
use crate::objects::FILES_AT_ONCE;
use crate::part::{Done, Part, Step};
use crate::repository::{Kind, Repository};
use crate::{Backups, Location};

const MOST_NAMED: usize = 20;

impl Backups {
    /// Without a `name`, it is all of them. It fails unless each is sound.
    pub async fn check(&self, location: &Location, name: Option<String>) -> Result<Vec<Summary>> {
        let mut job = Job::start(self, "check", location.to_string())?;
        let repository = Repository::open(self.platform(), location).await?;
        let names = match name {
            Some(name) => vec![name],
            None => Vec::from_iter(repository.names(Kind::SNAPSHOT).await?),
        };
        if names.is_empty() {
            invalid!("{location} has no snapshot");
        }
        // Manifests are read again below, so that only one is in memory at a time.
        let mut objects = BTreeSet::new();
        for name in &names {
            if let Ok(manifest) = repository.load(name).await {
                objects.extend(manifest.objects().copied());
            }
        }
        let step = Step::Check(location.clone(), objects.iter().copied().collect());
        let done = job.run(&[self.network.local_id()], step).await?;
        let mut faults = Vec::new();
        for (object, fault) in done.into_iter().flat_map(|it| it.faults) {
            objects.remove(&object);
            faults.push(fault.to_string());
        }

        let (mut sound, mut unsound) = (Vec::new(), Vec::new());
        for name in names {
            match repository.load(&name).await {
                Ok(manifest) if manifest.objects().all(|it| objects.contains(it)) => {
                    sound.push(manifest.summary(name))
                }
                Ok(_) => unsound.push(name),
                Err(Error::Failed(fault)) => {
                    faults.insert(0, fault);
                    unsound.push(name);
                }
                Err(absence) => return Err(absence),
            }
        }
        if !unsound.is_empty() {
            let (names, faults) = (the_first(&unsound, ", "), the_first(&faults, "; "));
            fail!("these snapshots cannot be restored whole: {names}. {faults}");
        }
        sound.sort_by_key(|it| it.began_at);
        Ok(sound)
    }
}

fn the_first(items: &[String], separator: &str) -> String {
    match items.len().saturating_sub(MOST_NAMED) {
        0 => items.join(separator),
        more => format!("{}{separator}and {more} more", items[..MOST_NAMED].join(separator)),
    }
}

impl Part {
    pub async fn check(&self, location: &Location, objects: &[Object], done: &mut Done) -> Result {
        let repository = &Repository::open(self.platform(), location).await?;
        self.meter
            .total
            .store(objects.iter().map(|it| it.size).fold(0, u64::saturating_add), Relaxed);
        let read = |index: usize| async move {
            let verdict = self.download(repository, objects[index], |_, _| future::ok(())).await?;
            Ok::<_, Error>(verdict.err().map(|fault| (objects[index], fault)))
        };
        let verdicts = stream::iter(0..objects.len()).map(read).buffered(FILES_AT_ONCE);
        done.faults = verdicts.try_filter_map(future::ok).try_collect().await?;
        Ok(())
    }
}
