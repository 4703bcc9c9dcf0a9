//! The file that says how far each token range of each table has been copied.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::job::{RANGES, range};
use super::schema::Pair;
use super::table::{Table, commas};

const VERSION: u32 = 1;
const SAVE_INTERVAL: Duration = Duration::from_secs(1);

pub struct Checkpoint {
    path: PathBuf,
    contents: RefCell<Contents>,
    saved_at: Cell<Instant>,
    /// Two imports at once would each add what a counter lacks.
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    quoit_import_version: u32,
    tables: BTreeMap<String, Progress>,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    of: Identity,
    /// For each range, the last token that is wholly copied.
    done_up_to: Vec<i64>,
}

/// A table of the same name has another id in another cluster, or once it is created again.
#[derive(Serialize, Deserialize, PartialEq)]
struct Identity {
    source_id: Uuid,
    quoit_id: Uuid,
    columns: String,
}

impl Checkpoint {
    pub fn open(path: &Path) -> Result<Self> {
        let open = || {
            let lock = File::create(path.with_added_extension("lock"))?;
            lock.try_lock().context("another import is using it")?;
            let contents = match fs::read(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    Contents { quoit_import_version: VERSION, tables: BTreeMap::new() }
                }
                bytes => serde_json::from_slice(&bytes?).context("it is not an import's")?,
            };
            let version = contents.quoit_import_version;
            ensure!(version == VERSION, "it has version {version}, and not {VERSION}");
            let is_sound = |Progress { done_up_to: tokens, .. }: &Progress| {
                let is_within = |it| (range(it).0..=range(it).1).contains(&tokens[it]);
                tokens.len() == RANGES && (0..RANGES).all(is_within)
            };
            ensure!(contents.tables.values().all(is_sound), "it is damaged");
            let (contents, saved_at) = (contents.into(), Instant::now().into());
            Ok(Self { path: path.into(), contents, saved_at, _lock: lock })
        };
        open().with_context(|| format!("cannot use the checkpoint {}", path.display()))
    }

    /// Must come before anything else is asked about the table.
    pub fn enrol(&self, pair: &Pair, restart: bool) -> Result<()> {
        let Pair { ref table, source_id, quoit_id } = *pair;
        let of = Identity { source_id, quoit_id, columns: commas(table.columns()) };
        let tables = &mut self.contents.borrow_mut().tables;
        if let Some(earlier) = tables.get(&table.to_string()).filter(|_| !restart) {
            ensure!(
                earlier.of == of,
                "{} is of another import: {table} was in another cluster, or has been created again \
                 or altered. Give --restart, or another --checkpoint",
                self.path.display()
            );
            return Ok(());
        }
        let done_up_to = (0..RANGES).map(|it| range(it).0).collect();
        tables.insert(table.to_string(), Progress { of, done_up_to });
        Ok(())
    }

    pub fn has_begun(&self, table: &Table) -> bool {
        (0..RANGES).any(|it| self.done_up_to(table, it) != range(it).0)
    }

    pub fn is_done(&self, table: &Table) -> bool {
        (0..RANGES).all(|it| self.done_up_to(table, it) == range(it).1)
    }

    pub fn done_up_to(&self, table: &Table, range: usize) -> i64 {
        self.contents.borrow().tables[&table.to_string()].done_up_to[range]
    }

    pub fn advance(&self, table: &Table, range: usize, token: i64) -> Result<()> {
        if let Some(progress) = self.contents.borrow_mut().tables.get_mut(&table.to_string()) {
            progress.done_up_to[range] = token;
        }
        if self.saved_at.get().elapsed() < SAVE_INTERVAL { Ok(()) } else { self.save() }
    }

    /// A crash leaves the old contents or the new. Either is true, since copying can be repeated.
    pub fn save(&self) -> Result<()> {
        let save = || {
            let new = self.path.with_added_extension("new");
            let mut file = File::create(&new)?;
            file.write_all(&serde_json::to_vec(&*self.contents.borrow())?)?;
            file.sync_all()?;
            fs::rename(new, &self.path)
        };
        save().with_context(|| format!("cannot save the checkpoint {}", self.path.display()))?;
        self.saved_at.set(Instant::now());
        Ok(())
    }
}
