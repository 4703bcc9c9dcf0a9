//! Reads a node's hints for a snapshot, while they go on being delivered.

use std::collections::VecDeque;
use std::io;

use quoit_model::data::Mutation;

use super::Hints;
use super::files::{Directory, FIRST_FRAME, HintFile};

/// It gives each hint that was durable when it was made, unless that has since been delivered.
pub struct HintExport {
    directory: Directory,
    files: VecDeque<HintFile>,
    offset: u64,
}

impl Hints {
    pub fn export(&self) -> HintExport {
        let files = self.state.lock().files.values().flatten().copied().collect();
        HintExport { directory: self.directory.clone(), files, offset: FIRST_FRAME }
    }
}

impl HintExport {
    /// Some more of the writes, or `None` at the end. It waits for the disk.
    pub fn read(&mut self) -> io::Result<Option<Vec<Mutation>>> {
        while let Some(file) = self.files.front() {
            if let Some((writes, next)) = self.directory.read(file, self.offset)? {
                self.offset = next;
                return Ok(Some(writes.into_iter().map(|it| it.mutation).collect()));
            }
            self.files.pop_front();
            self.offset = FIRST_FRAME;
        }
        Ok(None)
    }
}
