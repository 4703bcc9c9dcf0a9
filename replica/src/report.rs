//! What a node says of itself.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use quoit_metadata::Step;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_storage::{PageReads, TableStats};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeReport {
    pub version: String,
    pub disk_bytes: u64,
    pub uptime_seconds: u64,
    pub page_reads: PageReads,
    /// Of the tables that have files, in a reply to [`crate::AdminRequest::Report`].
    pub tables: BTreeMap<Generation, TableStats>,
    pub activity: Activity<u64>,
    pub healing: Healing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Healing {
    /// Of the hints that it holds for others.
    pub hint_bytes: u64,
    /// How long ago it was last known to hold all that its peers did, of those that are up.
    pub behind_seconds: u32,
    /// See [`crate::Marks::horizon`].
    pub horizon: u32,
    /// What keeps the horizon from moving, in words.
    pub held_back_by: Option<String>,
    /// How far a repair that an operator asked for has come, from 0 to 1.
    pub repair_progress: Option<f64>,
    pub moving: Moving,
}

/// What a node knows of the changes to the ring. Its words name nodes, and are for operators.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moving {
    /// Its own part of the present step, if it has one.
    pub part: Option<MovePart>,
    /// From Raft's leader: the nodes that the step waits for, and why.
    pub awaited: BTreeMap<NodeId, String>,
    /// From Raft's leader: why a move cannot begin or go on, although it waits for no node's part.
    pub hindrance: Option<String>,
    /// From Raft's leader: why nodes that have been down for the set time are not removed.
    pub not_removed: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MovePart {
    pub began: Epoch,
    pub step: Step,
    pub is_done: bool,
    /// Of the files that it has to fetch in this move. The total is an estimate.
    pub bytes_done: u64,
    pub bytes_total: u64,
    /// What holds it up, as in "node2 does not answer".
    pub waits_for: Option<String>,
}

#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    pub fn add(&self, count: usize) {
        self.0.fetch_add(count as u64, Ordering::Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }
}

macro_rules! activity {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// How often things have happened since the node started.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Activity<T = Counter> {
            $($(#[$doc])* pub $name: T,)*
        }

        impl Activity {
            pub fn counts(&self) -> Activity<u64> {
                Activity { $($name: self.$name.get(),)* }
            }
        }

        impl Serialize for Activity<u64> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq([$(self.$name,)*])
            }
        }

        impl<'de> Deserialize<'de> for Activity<u64> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let mut counts = Vec::<u64>::deserialize(deserializer)?.into_iter();
                Ok(Self { $($name: counts.next().unwrap_or(0),)* })
            }
        }
    };
}

// These travel as a list, so one that is added at the end needs no new version of the protocol.
activity! {
    hints_stored,
    hints_delivered,
    /// Those of them that followed their range to other nodes.
    hints_redirected,
    /// For want of room. Anti-entropy brings those writes instead.
    hints_dropped,
    /// Other nodes' hints that were delivered here.
    hints_received,
    /// Writes that reached their level only by counting a hint.
    sloppy_writes,
    /// Writes that were passed on here for another datacentre.
    writes_relayed,
    hedges,
    /// Requests that were refused here, as replicas had moved since they were planned.
    requests_fenced,
    read_repairs,
    /// Rows and deletions that anti-entropy brought here.
    rows_repaired,
    /// Comparisons of all the data that this node shares with a peer.
    sweeps,
    ranges_mended,
    tombstones_purged,
    /// Conditional writes that another coordinator left undecided.
    proposals_finished,
    batches_replayed,
    /// Each time that this node has given up data that it may have written.
    actors_taken,
    indexes_built,
    /// Of the files that moves brought here.
    bytes_moved_in,
    batches_moved_in,
    /// Each time that it dropped ranges of a table that were no longer its own.
    tables_trimmed,
}

#[cfg(test)]
mod tests {
    use quoit_transport::{decode_reply, encode};

    use super::*;

    #[test]
    fn a_release_reads_the_activity_of_one_that_counts_fewer_things_or_more() {
        let read = |counts: Vec<u64>| {
            let (activity, next): (Activity<u64>, u8) =
                decode_reply(&encode((counts, 9u8))).unwrap();
            (activity.hints_stored, activity.tables_trimmed, next)
        };
        assert_eq!(read(vec![7]), (7, 0, 9));
        assert_eq!(read(vec![7; 100]), (7, 7, 9));
        let own = Activity::<u64> { hedges: 3, ..Default::default() };
        assert_eq!(decode_reply::<Activity<u64>>(&encode(own)), Ok(own));
    }
}
