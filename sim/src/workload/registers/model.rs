//! What a partition would do if its conditional writes and serial reads came one at a time.
//!
//! It has two rows, each with a value, and a static list to which updates append theirs.

use porcupine_rs::{Model, Operation, check_operations};
use rand::RngExt;
use rand::rngs::SmallRng;

/// No two writes to a partition have the same.
pub type Value = usize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct State {
    pub rows: [Option<Value>; 2],
    pub log: Vec<Value>,
}

#[derive(Clone, Copy, Debug)]
pub enum Change {
    Insert {
        row: usize,
        value: Value,
    },
    Swap {
        row: usize,
        old: Option<Value>,
        value: Value,
    },
    SwapBoth {
        old: [Option<Value>; 2],
        value: Value,
    },
    Append {
        row: usize,
        value: Value,
    },
    /// Of that value, or else of any.
    Delete {
        row: usize,
        old: Option<Value>,
    },
}

impl Change {
    pub fn random(random: &mut SmallRng, guess: &State, value: Value) -> Self {
        let row = random.random_range(0..2);
        let old = guess.rows[row];
        match random.random_range(0..10) {
            0 => Self::Insert { row, value },
            1..5 if old.is_none() => Self::Insert { row, value },
            1..3 => Self::Append { row, value },
            3..5 => Self::Delete { row, old: old.filter(|_| random.random()) },
            5..7 => Self::SwapBoth { old: guess.rows, value },
            _ => Self::Swap { row, old, value },
        }
    }

    pub fn text(self, id: u8) -> String {
        let at = |row| format!("WHERE id = {id} AND n = {row}");
        let is =
            |old: Option<Value>| old.map_or("value = null".into(), |it| format!("value = {it}"));
        let append = |value| format!("UPDATE registers SET log = log + [{value}]");
        match self {
            Self::Insert { row, value } => format!(
                "INSERT INTO registers (id, n, value) VALUES ({id}, {row}, {value}) IF NOT EXISTS"
            ),
            Self::Swap { row, old, value } => {
                format!("{}, value = {value} {} IF {}", append(value), at(row), is(old))
            }
            Self::SwapBoth { old, value } => format!(
                "BEGIN BATCH {}; UPDATE registers SET value = {value} {} IF {}; APPLY BATCH",
                Self::Swap { row: 0, old: old[0], value }.text(id),
                at(1),
                is(old[1])
            ),
            Self::Append { row, value } => {
                format!("{}, value = {value} {} IF EXISTS", append(value), at(row))
            }
            Self::Delete { row, old } => {
                format!(
                    "DELETE FROM registers {} IF {}",
                    at(row),
                    old.map_or("EXISTS".into(), |_| is(old))
                )
            }
        }
    }

    fn holds(self, state: &State) -> bool {
        match self {
            Self::Insert { row, .. } => state.rows[row].is_none(),
            Self::Append { row, .. } | Self::Delete { row, old: None } => state.rows[row].is_some(),
            Self::Swap { row, old, .. } | Self::Delete { row, old } => state.rows[row] == old,
            Self::SwapBoth { old, .. } => state.rows == old,
        }
    }

    /// The only one that it touches.
    pub fn row(self) -> Option<usize> {
        use Change::*;
        match self {
            Insert { row, .. } | Swap { row, .. } | Append { row, .. } | Delete { row, .. } => {
                Some(row)
            }
            SwapBoth { .. } => None,
        }
    }

    pub fn touches(self, row: usize) -> bool {
        self.row().is_none_or(|own| own == row)
    }

    pub fn value(self) -> Option<Value> {
        if let Self::Insert { value, .. } = self { Some(value) } else { self.logged() }
    }

    pub fn logged(self) -> Option<Value> {
        use Change::*;
        match self {
            Swap { value, .. } | SwapBoth { value, .. } | Append { value, .. } => Some(value),
            Insert { .. } | Delete { .. } => None,
        }
    }

    pub fn apply(self, state: &mut State) {
        (0..2).filter(|&row| self.touches(row)).for_each(|row| state.rows[row] = self.value());
        state.log.extend(self.logged());
    }
}

/// One operation of a history, with its outcome.
#[derive(Clone, Debug)]
pub enum Step {
    Read(State),
    Applied(Change),
    /// With the value that it was told its row has.
    NotApplied(Change, Option<Value>),
    /// It may take effect at any later time, or never.
    InDoubt(Change),
    /// It follows all that were answered. What is in doubt and had no effect is placed after it,
    /// which spares the search from trying each such step in every place.
    End,
}

#[derive(Clone)]
pub struct Sequential;

impl Model for Sequential {
    /// Nothing, after the end.
    type State = Option<State>;
    type Op = Step;
    type Metadata = ();

    fn init() -> Self::State {
        Some(State::default())
    }

    fn step(state: &Self::State, step: &Step) -> (bool, Self::State) {
        let Some(mut state) = state.clone() else { return (true, None) };
        let fits = match *step {
            Step::Read(ref seen) => *seen == state,
            Step::NotApplied(change, found) => {
                !change.holds(&state) && change.row().is_none_or(|row| state.rows[row] == found)
            }
            Step::Applied(change) | Step::InDoubt(change) => {
                change.holds(&state).then(|| change.apply(&mut state)).is_some()
            }
            Step::End => return (true, None),
        };
        (fits, Some(state))
    }
}

pub fn operation(op: Step, call_time: i64, return_time: i64) -> Operation<Sequential> {
    Operation { client_id: None, call_time, return_time, op, metadata: None }
}

/// The history must end with a read.
pub fn is_linearizable(history: &[Operation<Sequential>]) -> bool {
    let end = operation(Step::End, i64::MAX - 2, i64::MAX - 1);
    let narrowed = history.iter().filter_map(|it| narrow(it, history));
    check_operations(&Vec::from_iter(narrowed.chain([end])))
}

/// The search doubles with each write in doubt, but the list tells what became of most. One that
/// appends to it took effect before the first read that shows so, or else not at all.
fn narrow(
    write: &Operation<Sequential>,
    history: &[Operation<Sequential>],
) -> Option<Operation<Sequential>> {
    let Step::InDoubt(change) = write.op else { return Some(write.clone()) };
    let Some(value) = change.logged() else { return Some(write.clone()) };
    let shows = |it: &&Operation<Sequential>| matches!(&it.op, Step::Read(seen) if seen.log.contains(&value));
    let seen_by = history.iter().filter(shows).map(|read| read.return_time).min()?;
    Some(operation(Step::Applied(change), write.call_time, seen_by.max(write.call_time + 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const INSERT: Change = Change::Insert { row: 0, value: 7 };

    fn read(value: Option<Value>, at: i64) -> Operation<Sequential> {
        operation(Step::Read(State { rows: [value, None], log: Vec::new() }), at, at + 1)
    }

    #[test]
    fn a_write_in_doubt_takes_effect_at_any_later_time_or_never_but_only_once() {
        let doubt = || operation(Step::InDoubt(INSERT), 10, i64::MAX);
        assert!(is_linearizable(&[doubt(), read(None, 20), read(None, 30)]));
        assert!(is_linearizable(&[doubt(), read(None, 20), read(Some(7), 30)]));
        assert!(!is_linearizable(&[doubt(), read(Some(7), 20), read(None, 30)]));
        assert!(!is_linearizable(&[read(Some(7), 0), doubt()]));
    }

    #[test]
    fn an_append_in_doubt_that_was_read_cannot_vanish_or_come_before_it_began() {
        let swap = Change::Swap { row: 0, old: None, value: 7 };
        let doubt = || operation(Step::InDoubt(swap), 10, i64::MAX);
        let seen =
            |at| operation(Step::Read(State { rows: [Some(7), None], log: vec![7] }), at, at + 1);
        assert!(is_linearizable(&[doubt(), read(None, 20)]));
        assert!(is_linearizable(&[doubt(), read(None, 20), seen(30)]));
        assert!(!is_linearizable(&[doubt(), seen(20), read(None, 30)]));
        assert!(!is_linearizable(&[seen(0), doubt(), seen(20)]));
    }

    #[test]
    fn an_answer_binds_all_that_follows() {
        let applied = |at| operation(Step::Applied(INSERT), at, at + 1);
        let not_applied = |found| operation(Step::NotApplied(INSERT, found), 20, 21);
        assert!(is_linearizable(&[applied(10), not_applied(Some(7)), read(Some(7), 30)]));
        assert!(!is_linearizable(&[applied(10), not_applied(Some(8))]));
        assert!(!is_linearizable(&[applied(10), read(None, 20)]));
        assert!(!is_linearizable(&[applied(10), applied(10)]));
    }
}
