//! Keeps snapshots and prunes of one repository apart, whichever clusters run them.
//!
//! Each side writes its lock, and then looks for the other side's: so at least one sees the other.
//! A lock that is not renewed lapses. Ages are told by the store's clock, not by any node's.

use std::time::Duration;

use object_store::ObjectStoreExt;
use object_store::path::Path;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use crate::error::{Result, fail, invalid};
use crate::repository::{Kind, Repository};

const RENEW_EVERY: Duration = Duration::from_secs(20);
/// Its holder stops work this long after the last renewal, well before others take it for lapsed.
const TRUSTED_FOR: Duration = Duration::from_secs(120);
const LAPSES_AFTER_SECONDS: i64 = 600;

pub struct Lock<'a> {
    repository: &'a Repository,
    path: Path,
    renewed: Mutex<Instant>,
}

impl<'a> Lock<'a> {
    pub fn new(repository: &'a Repository, kind: Kind, id: Uuid) -> Self {
        Self { repository, path: kind.path(&id.to_string()), renewed: Instant::now().into() }
    }

    /// Does `work`, unless a lock of the kind `rival` is held.
    pub async fn hold<T>(&self, rival: Kind, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.renew().await?;
        let renewals = async {
            loop {
                sleep(RENEW_EVERY).await;
                self.check()?;
                _ = self.renew().await;
            }
        };
        let outcome = tokio::select! {
            biased;
            lapse = renewals => lapse,
            outcome = async { self.exclude(rival).await?; work.await } => outcome,
        };
        // If this fails, it lapses.
        _ = self.repository.delete(&self.path).await;
        outcome
    }

    /// Call it before any step that is safe only under the lock.
    pub fn check(&self) -> Result {
        if self.renewed.lock().elapsed() > TRUSTED_FOR {
            fail!("the lock in {} could not be renewed", self.repository.location);
        }
        Ok(())
    }

    async fn renew(&self) -> Result {
        let started = Instant::now();
        self.repository.checked(self.repository.store.put(&self.path, "held\n".into()).await)?;
        self.check()?;
        *self.renewed.lock() = started;
        Ok(())
    }

    async fn exclude(&self, rival: Kind) -> Result {
        let Repository { location, .. } = self.repository;
        let Some(own) = self.repository.find(&self.path).await? else {
            return Err(self
                .repository
                .blame(&self.path, "is missing, though it was just written"));
        };
        for name in self.repository.names(rival).await? {
            let Some(lock) = self.repository.find(&rival.path(&name)).await? else { continue };
            if (own.last_modified - lock.last_modified).num_seconds() < LAPSES_AFTER_SECONDS {
                let work = if rival == Kind::SAVING {
                    "a snapshot is being saved to"
                } else {
                    "files are being deleted from"
                };
                invalid!(
                    "{work} {location}: try again when that has ended. If its node has died, its \
                     lock lapses within {} minutes",
                    LAPSES_AFTER_SECONDS / 60
                );
            }
            self.repository.delete(&lock.location).await?;
        }
        Ok(())
    }
}
