//! The times up to which a node has promised something. Together they let tombstones be purged.

use std::sync::Arc;

use quoit_model::schema::MIN_GRACE_SECONDS;
use quoit_platform::FileFormat;
use quoit_storage::StorageError;
use serde::{Deserialize, Serialize};

use crate::Replica;
use crate::message::Purpose;

pub(crate) const FILE_NAME: &str = "marks";
pub(crate) const FORMAT: FileFormat =
    FileFormat { name: "file of marks", magic: *b"QUOITMRK", version: 1 };

/// A ladder of times, in Unix seconds, none of which ever falls. Each speaks of the writes that the
/// cluster accepted before it, and rises no higher than the one before it stands on every member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Marks {
    /// This node dates no new write earlier, whatever its clock says.
    pub opened: u32,
    /// It holds no hint of such a write, and will take none.
    pub drained: u32,
    /// It takes no such write any more. So those that it has are all in its list of arrivals.
    pub sealed: u32,
    /// It has fetched from its peers every such write that it should have.
    pub complete: u32,
    /// So has every node. A repair that begins now reads no value that such a write deleted.
    pub settled: u32,
    /// It takes no repair that began before that was so. Nothing can undo such a delete any more.
    pub horizon: u32,
}

impl Marks {
    /// A table's tombstones that were accepted before this may go. By then, every write that came
    /// within the grace period after them has met them too.
    pub fn purge_horizon(&self, gc_grace_seconds: u32) -> u32 {
        self.horizon.saturating_sub(gc_grace_seconds.max(MIN_GRACE_SECONDS))
    }

    pub(crate) fn admit(&self, purpose: Purpose) -> bool {
        match purpose {
            Purpose::Client { accepted_at } | Purpose::Hint { accepted_at } => {
                accepted_at >= self.sealed
            }
            Purpose::Repair { settled } => settled >= self.horizon,
        }
    }
}

impl Replica {
    /// The marks that this node holds itself and others to.
    #[inline]
    pub fn marks(&self) -> Marks {
        **self.marks.load()
    }

    /// The marks that it will keep to after a crash too. Only these may be told to others.
    pub fn saved_marks(&self) -> Marks {
        self.needs.lock().saved_marks
    }

    pub async fn raise_marks(&self, marks: Marks) -> Result<(), StorageError> {
        self.marks.store(Arc::new(marks));
        // What the old marks let in is then among the arrivals, and is durable.
        self.storage.sync().await?;
        let (files, path) = (self.platform.files.clone(), self.marks_path.clone());
        self.platform.blocking(move || FORMAT.save(&*files, &path, &marks)).await?;
        self.tell_storage(|needs| needs.saved_marks = marks);
        Ok(())
    }
}
