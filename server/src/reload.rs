//! Files that are read again when they change: certificates, and secrets.
//!
//! Their bytes are compared, so it makes no difference whether a file is rewritten, renamed over,
//! or reached through a link that has been turned, as in Kubernetes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use quoit_platform::Platform;
use tokio::sync::watch;

use crate::StartError;

/// A change counts once two looks agree, so that a file that is being written is not taken.
const LOOK_INTERVAL: Duration = Duration::from_millis(500);
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Why files cannot be used. It quotes nothing that is secret.
pub(crate) type Flaw = Box<dyn std::error::Error + Send + Sync>;

type Contents = Result<Vec<Vec<u8>>, String>;

/// Files that make one thing together.
#[derive(Clone)]
pub(crate) struct Files {
    pub what: &'static str,
    pub paths: Vec<PathBuf>,
    /// How often the thing is made afresh though they have not changed.
    pub renewal: Option<Duration>,
}

impl Files {
    pub fn one(what: &'static str, path: PathBuf) -> Self {
        Self { what, paths: vec![path], renewal: None }
    }

    /// Gives what `make` makes of their bytes, now and whenever they change. A change that it
    /// refuses is logged and leaves things as they were. It is offered again at each look, since a
    /// certificate may be installed before it is valid.
    pub fn follow<T: Send + Sync + 'static>(
        self,
        platform: &Platform,
        make: impl Fn(&[Vec<u8>]) -> Result<T, Flaw> + Send + Sync + 'static,
    ) -> Result<watch::Receiver<T>, StartError> {
        // A pipe can be read only once.
        let can_change = self.paths.iter().all(|path| path.is_file());
        let contents = self.read();
        let (sender, receiver) = watch::channel(self.make(&contents, &make)?);
        if can_change || self.renewal.is_some() {
            tokio::spawn(self.keep_fresh(platform.clone(), can_change, contents, make, sender));
        }
        Ok(receiver)
    }

    async fn keep_fresh<T>(
        self,
        platform: Platform,
        can_change: bool,
        mut tried: Contents,
        make: impl Fn(&[Vec<u8>]) -> Result<T, Flaw>,
        sender: watch::Sender<T>,
    ) {
        let (mut seen, mut tried_at) = (tried.clone(), platform.clock.unix_seconds());
        let mut was_refused = false;
        while !sender.is_closed() {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let (files, before) = (self.clone(), seen.clone());
            if can_change {
                seen = platform.blocking(move || files.read()).await;
            }
            let now = platform.clock.unix_seconds();
            let is_due =
                self.renewal.is_some_and(|it| it.as_secs() <= now.abs_diff(tried_at).into());
            let is_news = seen != tried || is_due;
            if seen != before || !(is_news || was_refused) {
                continue;
            }
            if is_news {
                (tried, tried_at) = (seen.clone(), now);
            }
            let made = self.make(&seen, &make);
            was_refused = made.is_err();
            match made {
                Ok(thing) => {
                    sender.send_replace(thing);
                    tracing::info!("reloaded {}", self.what);
                }
                Err(error) if is_news => {
                    tracing::warn!("{error}; the one from before stays in use")
                }
                Err(_) => {}
            }
        }
    }

    fn read(&self) -> Contents {
        self.paths.iter().map(|path| read(path)).collect()
    }

    fn make<T>(
        &self,
        contents: &Contents,
        make: impl Fn(&[Vec<u8>]) -> Result<T, Flaw>,
    ) -> Result<T, StartError> {
        let made = contents.clone().and_then(|it| make(&it).map_err(|flaw| flaw.to_string()));
        made.map_err(|flaw| {
            let paths = Vec::from_iter(self.paths.iter().map(|path| path.display().to_string()));
            StartError::Credential { what: self.what, paths: paths.join(" and "), flaw }
        })
    }
}

fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
        Ok(count) if count as u64 == MAX_FILE_BYTES => {
            Err(format!("{} is too long", path.display()))
        }
        Ok(_) => Ok(bytes),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn what_came_from_a_pipe_is_still_renewed() {
        let files = Files { renewal: Some(Duration::ZERO), ..Files::one("it", "/dev/null".into()) };
        let mut made = files.follow(&Platform::real(), |_| Ok(())).unwrap();
        made.changed().await.unwrap();
    }

    #[tokio::test]
    async fn what_was_refused_is_taken_once_it_is_usable() {
        let (file, is_early) = (tempfile::NamedTempFile::new().unwrap(), AtomicBool::new(true));
        let make = move |contents: &[Vec<u8>]| -> Result<usize, Flaw> {
            match contents[0].len() {
                1.. if is_early.swap(false, Ordering::Relaxed) => Err("too early".into()),
                length => Ok(length),
            }
        };
        let files = Files::one("it", file.path().to_owned());
        let mut made = files.follow(&Platform::real(), make).unwrap();
        std::fs::write(file.path(), "new").unwrap();
        let taken = tokio::time::timeout(Duration::from_secs(60), made.changed()).await;
        assert!(taken.is_ok() && *made.borrow() == 3);
    }
}
