//! Consistency levels, and what they promise a reader.

use std::fmt;

use anyhow::{Result, ensure};
use scylla::statement::Consistency;

use crate::client::consistency_name;
use crate::misuse::Misuse;

/// Those of one run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    pub read: Consistency,
    pub write: Consistency,
}

impl Levels {
    /// Lists are paired in order, and a single level goes with each of the others.
    pub fn pairs(reads: &[Consistency], writes: &[Consistency]) -> Result<Vec<Self>> {
        ensure!(
            reads.len() == writes.len() || reads.len().min(writes.len()) == 1,
            Misuse::new(format!(
                "{} levels for reads cannot be paired with {} for writes",
                reads.len(),
                writes.len()
            ))
        );
        let pairs = reads.iter().cycle().zip(writes.iter().cycle());
        let pairs = pairs.map(|(&read, &write)| Self { read, write });
        Ok(pairs.take(reads.len().max(writes.len())).collect())
    }
}

impl fmt::Display for Levels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [self.read, self.write].map(consistency_name) {
            [read, write] if read == write => f.write_str(read),
            [read, write] => write!(f, "read {read}, write {write}"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Replication {
    /// Over all datacentres.
    pub factor: usize,
    pub spans_datacenters: bool,
}

impl Replication {
    /// How many replicas a level is sure to wait for.
    fn replicas(self, level: Consistency) -> usize {
        use Consistency::*;
        match level {
            Any => 0,
            One | LocalOne => 1,
            Two => 2,
            Three => 3,
            LocalQuorum | LocalSerial if self.spans_datacenters => 1,
            Quorum | LocalQuorum | EachQuorum | Serial | LocalSerial => self.factor / 2 + 1,
            All => self.factor,
        }
    }

    /// Whether a read must see every write that was acknowledged before it began.
    pub fn overlap(self, levels: Levels) -> bool {
        self.replicas(levels.read) + self.replicas(levels.write) > self.factor
    }

    /// The level at which to read back what was written at this one. No read need see a hint.
    pub fn witness_of(self, write: Consistency) -> Option<Consistency> {
        let reads = [Consistency::One, Consistency::Quorum, Consistency::All];
        reads.into_iter().find(|&read| self.overlap(Levels { read, write }))
    }

    /// Rows that are loaded at these levels are as safe as those that any of the runs writes.
    pub fn strongest_write(self, levels: &[Levels]) -> Levels {
        let strongest = levels.iter().max_by_key(|levels| self.replicas(levels.write));
        *strongest.expect("there is a run")
    }
}

#[cfg(test)]
mod tests {
    use Consistency::*;

    use super::*;

    #[test]
    fn writes_are_read_back_at_a_level_that_must_see_them() {
        let three = Replication { factor: 3, spans_datacenters: false };
        let witnesses = [Any, One, Quorum, LocalQuorum, All].map(|it| three.witness_of(it));
        assert_eq!(witnesses, [None, Some(All), Some(Quorum), Some(Quorum), Some(One)]);
        assert!(!three.overlap(Levels { read: One, write: Quorum }));
        let apart = Replication { factor: 6, spans_datacenters: true };
        assert_eq!(apart.witness_of(LocalQuorum), Some(All));
    }

    #[test]
    fn lists_are_paired_in_order() {
        let names = |reads, writes| {
            let pairs = Levels::pairs(reads, writes).ok()?;
            Some(Vec::from_iter(pairs.iter().map(Levels::to_string)).join("; "))
        };
        assert_eq!(names(&[One, All], &[All]).unwrap(), "read ONE, write ALL; ALL");
        assert_eq!(names(&[One, All], &[One, All]).unwrap(), "ONE; ALL");
        assert_eq!(names(&[One, All], &[One, Two, All]), None);
    }
}
