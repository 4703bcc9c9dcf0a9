//! An atomic read, change and write of one token of one tree.
//!
//! A write can be read from storage only after its sync. Holding a lock for that long would allow a
//! hot row one change for each sync. So the writes that still wait are kept here too, and each step
//! sees them: any number of changes to one row can share a sync.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use quoit_model::data::{Mutation, ReadRequest, Run, merge_pair, merge_runs};
use quoit_model::key::KeyRange;
use quoit_model::schema::SyncMode;
use quoit_model::{Generation, Token};
use quoit_platform::Wait;
use quoit_storage::StorageError;
use smallvec::SmallVec;

use crate::{Refusal, Replica};

const SHARDS: usize = 64;

/// What a step writes, all at once.
pub type Writes = SmallVec<[Mutation; 2]>;
/// All that there is in each range of a request.
type Held = SmallVec<[Run; 1]>;
type Place = (Generation, Token);

pub struct Unsynced([Mutex<BTreeMap<Place, Recent>>; SHARDS]);

#[derive(Default)]
struct Recent {
    /// Steps whose read of storage has begun. It may have missed any of `writes`.
    readers: usize,
    writes: SmallVec<[Write; 1]>,
    next_number: u64,
}

struct Write {
    number: u64,
    run: Run,
    is_in_storage: bool,
    /// A later write holds all of it, so a step need not merge it.
    is_superseded: bool,
}

impl Default for Unsynced {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Mutex::default()))
    }
}

impl Unsynced {
    fn with<T>(&self, place: Place, work: impl FnOnce(&mut Recent) -> T) -> T {
        let mut shard = self.0[place.1.to_offset() as usize % SHARDS].lock();
        let recent = shard.entry(place).or_default();
        let outcome = work(recent);
        if recent.readers == 0 {
            recent.writes.retain(|write| !write.is_in_storage);
            if recent.writes.is_empty() {
                shard.remove(&place);
            }
        }
        outcome
    }
}

impl Replica {
    /// Shows `step` all that lies in each of a request's ranges, which share one token, and writes
    /// what it returns. No other step of that token and tree comes between. `step` runs under a
    /// lock, and `done` gets its result, on any thread, once its writes are durable.
    ///
    /// A step may see a write that then fails, so a failure means that the outcome is unknown.
    pub(crate) fn modify<T: Send + 'static>(
        self: &Arc<Self>,
        request: ReadRequest,
        step: impl FnOnce(&Self, &[Run]) -> Result<(Writes, T), Refusal> + Send + 'static,
        done: impl FnOnce(Result<T, Refusal>) + Send + 'static,
    ) {
        let Some(token) = request.single_token() else {
            return done(Err(Refusal::Failed("a change must lie within one partition".into())));
        };
        let place = (request.generation, token);
        self.unsynced.with(place, |recent| recent.readers += 1);
        match self.read_whole(&request, Wait::Never) {
            Err(error) if error.would_block() => {
                let replica = self.clone();
                self.platform.background.run_blocking(Box::new(move || {
                    let held = replica.read_whole(&request, Wait::Allowed);
                    replica.take_step((place, &request), held, step, done);
                }));
            }
            held => self.take_step((place, &request), held, step, done),
        }
    }

    fn take_step<T: Send + 'static>(
        self: &Arc<Self>,
        (place, request): (Place, &ReadRequest),
        held: Result<Held, StorageError>,
        step: impl FnOnce(&Self, &[Run]) -> Result<(Writes, T), Refusal>,
        done: impl FnOnce(Result<T, Refusal>) + Send + 'static,
    ) {
        let taken = self.unsynced.with(place, |recent| {
            recent.readers -= 1;
            let mut held = held?;
            for (run, range) in held.iter_mut().zip(&request.ranges) {
                recent.merge_into(run, range);
            }
            let (writes, result) = step(self, &held)?;
            Ok((recent.note(place.0, &writes), writes, result))
        });
        let (number, writes, result) = match taken {
            Ok(taken) => taken,
            Err(refusal) => return done(Err(refusal)),
        };
        if writes.is_empty() {
            return done(Ok(result));
        }
        let replica = self.clone();
        self.log(&writes, SyncMode::Always, move |outcome| {
            replica.unsynced.with(place, |recent| recent.settle(number, outcome.is_ok()));
            done(outcome.map(|()| result));
        });
    }

    /// Reads all of each range, however many answers that takes.
    fn read_whole(&self, request: &ReadRequest, wait: Wait) -> Result<Held, StorageError> {
        let first = self.storage.read(request, wait)?;
        if first.cut.is_none() && first.runs.len() == request.ranges.len() {
            return Ok(first.runs);
        }
        let (mut rest, mut answer) = (request.clone(), first);
        let mut held: Held = request.ranges.iter().map(|_| Run::default()).collect();
        loop {
            let reached = request.ranges.len() - rest.ranges.len();
            for ((whole, range), part) in
                held.iter_mut().zip(&request.ranges).skip(reached).zip(&answer.runs)
            {
                *whole = merge_runs([&*whole, part], range);
            }
            if !rest.advance(&answer) {
                return Ok(held);
            }
            answer = self.storage.read(&rest, wait)?;
        }
    }
}

impl Recent {
    fn merge_into(&self, stored: &mut Run, range: &KeyRange) {
        let mut waiting = self.that_matter().filter(|it| it.may_touch(range)).peekable();
        if waiting.peek().is_some() {
            *stored = merge_runs(waiting.map(|it| &it.run).chain([&*stored]), range);
        }
    }

    fn that_matter(&self) -> impl Iterator<Item = &Write> {
        self.writes.iter().filter(|write| !write.is_superseded)
    }

    /// Keeps what a step writes to its own tree, and returns the number that it is kept under.
    fn note(&mut self, tree: Generation, writes: &[Mutation]) -> u64 {
        let number = self.next_number;
        self.next_number += 1;
        for Mutation { run, .. } in writes.iter().filter(|it| it.generation == tree) {
            let is_alike = |it: &Write| !it.is_superseded && first_key(&it.run) == first_key(run);
            for older in self.writes.iter_mut().filter(|it| is_alike(it)) {
                older.is_superseded = merge_pair(&older.run, run) == *run;
            }
            let (run, is_in_storage, is_superseded) = (run.clone(), false, false);
            self.writes.push(Write { number, run, is_in_storage, is_superseded });
        }
        number
    }

    fn settle(&mut self, number: u64, is_written: bool) {
        if is_written {
            let own = self.writes.iter_mut().filter(|it| it.number == number);
            return own.for_each(|it| it.is_in_storage = true);
        }
        self.writes.retain(|write| write.number != number);
        self.writes.iter_mut().for_each(|write| write.is_superseded = false);
    }
}

fn first_key(run: &Run) -> Option<&[u8]> {
    run.entries().next().map(|entry| entry.key)
}

impl Write {
    fn may_touch(&self, range: &KeyRange) -> bool {
        let is_inside = |key: &[u8]| *range.start <= *key && *key < *range.end;
        self.run.entries().any(|entry| entry.row().is_none() || is_inside(entry.key))
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::data::{Actor, Author, Change, Operation, Update, counter_total};
    use quoit_model::key::Key;
    use quoit_model::schema::ColumnId;

    use super::*;

    const TABLE: Generation = Generation(1);

    /// Adds 1 to a counter of which storage has nothing yet, and returns its total.
    fn increment(recent: &mut Recent) -> i64 {
        let (row, operation) = (Key::partition(b"hot").rows(), Operation::Increment(1));
        let change = Change { row, spelling: Vec::new(), column: ColumnId::FIRST, operation };
        let mut update = Update { generation: TABLE, changes: vec![change] };
        let author = Author { actor: Actor(1), sequence: 1, timestamp: 0, accepted_at: 0 };
        let mut held = Run::default();
        recent.merge_into(&mut held, &update.ranges_to_read(author.actor)[0]);
        let state = update.apply(&[held], author).unwrap();
        recent.note(TABLE, std::slice::from_ref(&state));
        counter_total(state.run.whole_rows().flat_map(|row| row.live_elements(0))).unwrap()
    }

    #[test]
    fn a_step_merges_only_the_last_of_a_hot_rows_writes_unless_that_fails() {
        let mut recent = Recent::default();
        assert_eq!([(); 4].map(|()| increment(&mut recent)), [1, 2, 3, 4]);
        assert_eq!(recent.that_matter().count(), 1);
        recent.settle(3, false);
        assert_eq!(increment(&mut recent), 4);
    }
}
