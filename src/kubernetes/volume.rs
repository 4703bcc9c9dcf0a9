//! A pod's volume. Its node has a directory there, which can be taken away in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use quoit_server::Paths;

/// The rack that the node joined with.
const RACK: &str = "rack";
/// The node has left its cluster, and the pod is not to join again yet.
const DEPARTED: &str = "departed";

pub struct Volume {
    pub node: PathBuf,
    rubbish: PathBuf,
}

impl Volume {
    pub fn open(root: &Path) -> io::Result<Self> {
        let volume = Self { node: root.join("node"), rubbish: root.join("rubbish") };
        volume.empty_rubbish()?;
        fs::create_dir_all(&volume.node)?;
        File::open(root)?.sync_all()?;
        Ok(volume)
    }

    /// Unless the node has yet to join. A member keeps its rack wherever its pod runs.
    pub fn rack(&self) -> io::Result<Option<String>> {
        let is_member = Paths::under(&self.node).hold_a_member();
        is_member.then(|| fs::read_to_string(self.node.join(RACK))).transpose()
    }

    pub fn set_rack(&self, rack: &str) -> io::Result<()> {
        self.write(RACK, rack)
    }

    pub fn has_departed(&self) -> bool {
        self.node.join(DEPARTED).exists()
    }

    pub fn note_departure(&self) -> io::Result<()> {
        self.write(DEPARTED, "")
    }

    /// The next start is a fresh node's, and deletes the files.
    pub fn discard_node(&self) -> io::Result<()> {
        fs::rename(&self.node, &self.rubbish)?;
        File::open(self.rubbish.join(".."))?.sync_all()
    }

    pub fn empty_rubbish(&self) -> io::Result<()> {
        if self.rubbish.exists() { fs::remove_dir_all(&self.rubbish) } else { Ok(()) }
    }

    fn write(&self, name: &str, text: &str) -> io::Result<()> {
        let mut file = File::create(self.node.join(name))?;
        file.write_all(text.as_bytes())?;
        file.sync_all()?;
        File::open(&self.node)?.sync_all()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_departure_outlasts_restarts_until_the_node_is_discarded() {
        let root = tempfile::tempdir().unwrap();
        let open = || Volume::open(root.path()).unwrap();
        open().set_rack("a zone in which it was refused").unwrap();
        assert_eq!(open().rack().unwrap(), None);
        open().note_departure().unwrap();
        assert!(open().has_departed());
        open().discard_node().unwrap();
        assert!(!open().has_departed());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }
}
