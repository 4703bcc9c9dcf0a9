//! A pod's volume. Its node has a directory there, which can be taken away in one step.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use quoit_server::Paths;

use crate::node::serve::Departure;

/// The rack that the node joined with.
const RACK: &str = "rack";
/// The node has left its cluster, and the pod is not to join again yet.
const DEPARTED: &str = "departed";
/// Others have all the node's data.
const HANDED_OVER: &str = "handed-over";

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

    pub fn is_handed_over(&self) -> bool {
        self.node.join(HANDED_OVER).exists()
    }

    pub fn note_departure(&self, how: Departure) -> io::Result<()> {
        if how == Departure::HandedOver {
            self.write(HANDED_OVER, "")?;
        }
        self.write(DEPARTED, "")
    }

    /// The next start is a fresh node's. It deletes the files only if they were handed over.
    pub fn discard_node(&self) -> io::Result<()> {
        let is_spare = self.is_handed_over();
        let place = if is_spare { self.rubbish.clone() } else { self.place_aside() };
        fs::rename(&self.node, &place)?;
        if !is_spare {
            tracing::warn!(
                "the old node may have had the only copy of some data, so its files are kept in {}",
                place.display()
            );
        }
        File::open(place.join(".."))?.sync_all()
    }

    fn place_aside(&self) -> PathBuf {
        let place = |number: u32| self.node.with_file_name(format!("removed-{number}"));
        (1..u32::MAX).map(place).find(|it| !it.exists()).expect("a directory holds fewer")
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
        open().note_departure(Departure::HandedOver).unwrap();
        assert!(open().has_departed());
        open().discard_node().unwrap();
        assert!(!open().has_departed());
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 1);
    }

    #[test]
    fn data_that_was_not_handed_over_is_set_aside() {
        let root = tempfile::tempdir().unwrap();
        let open = || Volume::open(root.path()).unwrap();
        open().write("rows", "removed while it was down").unwrap();
        open().discard_node().unwrap();
        open().write("rows", "removed while it ran").unwrap();
        open().note_departure(Departure::Removed).unwrap();
        open().discard_node().unwrap();

        assert_eq!(fs::read_dir(open().node).unwrap().count(), 0);
        let rows = |name: &str| fs::read_to_string(root.path().join(name).join("rows")).unwrap();
        assert_eq!(rows("removed-1"), "removed while it was down");
        assert_eq!(rows("removed-2"), "removed while it ran");
    }
}
