//! How a request ends, and the judging of what it read.

use std::fmt::Display;

use super::door::Cell;
use super::ledger::Ledger;
use super::values::{ORIGINAL, Values};
use crate::client::Failure;

pub type Outcome<T = Answer> = Result<T, Fault>;
/// What a read missed, if it was stale.
pub type Missed = Option<String>;

#[derive(Debug)]
pub enum Fault {
    Failed(Failure),
    /// No consistency level allows this answer.
    Wrong(String),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub struct Answer {
    /// An index among the workload's operations.
    pub operation: usize,
    pub rows: u64,
    pub missed: Missed,
}

/// The operations of the workloads that are built in.
#[derive(Clone, Copy)]
pub enum Operation {
    Read,
    Write,
    Insert,
    Scan,
    ReadModifyWrite,
}

impl Operation {
    pub const NAMES: [&str; 5] = ["read", "write", "insert", "scan", "read-modify-write"];

    pub fn of(self, rows: u64) -> Answer {
        self.missing(rows, None)
    }

    pub fn missing(self, rows: u64, missed: Missed) -> Answer {
        Answer { operation: self as usize, rows, missed }
    }
}

/// For a number that only rises: a version, or a count.
pub fn below(floor: u64, found: u64, what: impl Display) -> Missed {
    (found < floor).then(|| format!("{what} was at {found}, after {floor} was acknowledged"))
}

/// Cells that hold [`Values`].
pub struct Checker {
    pub values: Values,
    pub ledger: Ledger,
    /// The cells below this were written before the run.
    loaded: u64,
}

impl Checker {
    pub fn new(values: Values, cells: u64, is_loaded: bool) -> Self {
        Self { values, ledger: Ledger::new(cells), loaded: if is_loaded { cells } else { 0 } }
    }

    /// The oldest version that a read which begins now may find, and not be stale.
    pub fn floor(&self, cell: u64) -> u64 {
        self.ledger.floor(cell).max(if cell < self.loaded { ORIGINAL } else { 0 })
    }

    pub fn judge(&self, name: u64, floor: u64, found: Cell, what: impl Display) -> Outcome<Missed> {
        match found.map(|value| self.values.version_of(name, value)) {
            Some(Some(version)) => Ok(below(floor, version, format_args!("the version of {what}"))),
            Some(None) => Err(Fault::Wrong(format!("{what} has the wrong value"))),
            None if floor == 0 => Err(Fault::Wrong(format!("{what} is missing"))),
            None => Ok(Some(format!("{what} was missing, after its write was acknowledged"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Eight clients of one key, whose steps interleave at random. Each write reaches `writes` of
    /// three replicas, and some fail after reaching one. Gives the stale reads.
    fn race(writes: usize, reads: usize) -> usize {
        let mut random = StdRng::seed_from_u64(1);
        let checker = Checker::new(Values::Blobs(10), 1, true);
        let (mut replicas, mut stale) = ([ORIGINAL; 3], 0);
        // A write's version or a read's floor, its first replica, its steps, and what it has seen.
        let mut clients = [None::<(u64, usize, usize, u64)>; 8];
        for version in 2..20_000 {
            let client = random.random_range(0..8);
            let (is_writer, first) = (client < 4, random.random_range(0..3));
            let Some((own, first, steps, seen)) = &mut clients[client] else {
                let own = if is_writer { version } else { checker.floor(0) };
                clients[client] = Some((own, first, 0, 0));
                continue;
            };
            if *steps < if is_writer { writes } else { reads } {
                let replica = &mut replicas[(*first + *steps) % 3];
                *replica = if is_writer { *own.max(replica) } else { *replica };
                (*steps, *seen) = (*steps + 1, *seen.max(replica));
                clients[client].take_if(|_| is_writer && random.random_ratio(1, 10));
                continue;
            }
            if is_writer {
                checker.ledger.raise(0, *own);
            } else {
                let value = checker.values.make(9, *seen);
                stale += usize::from(checker.judge(9, *own, Some(&value), "").unwrap().is_some());
            }
            clients[client] = None;
        }
        stale
    }

    #[test]
    fn reads_are_stale_only_where_levels_do_not_overlap() {
        assert_eq!([race(2, 2), race(1, 3), race(3, 1)], [0; 3]);
        assert!(race(1, 1) > 0 && race(2, 1) > 0);
    }

    #[test]
    fn a_missing_row_is_stale_if_this_process_wrote_it_and_wrong_otherwise() {
        let judge = |is_loaded, found| {
            let checker = Checker::new(Values::Blobs(10), 1, is_loaded);
            checker.judge(9, checker.floor(0), found, "it")
        };
        assert!(matches!(judge(true, None), Ok(Some(_))));
        assert!(matches!(judge(false, None), Err(Fault::Wrong(_))));
        assert!(matches!(judge(true, Some(b"0123456789")), Err(Fault::Wrong(_))));
    }
}
