use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::*;
use crate::Generation;
use crate::data::{
    Author, Change, Deletion, MutationBuilder, Operation, Reclaim, Run, RunBuilder, Update,
    UpdateRefused, counter_total, merge_runs,
};
use crate::key::{Key, KeyRange};
use crate::schema::{Column, ColumnId, Role, Table, TableOptions};
use crate::value::Type;

const TABLE: Generation = Generation(1);
const ITEMS: ColumnId = ColumnId::FIRST;

fn row() -> Key {
    Key::partition(b"ann").rows()
}

fn merged<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Run {
    merge_runs(runs, &KeyRange::all())
}

fn register(run: &Run) -> Register<'_> {
    let mut cells = run.whole_rows().flat_map(|row| row.cells());
    cells.find(|cell| cell.column == ITEMS).and_then(Register::of).unwrap_or_default()
}

fn siblings(run: &Run) -> BTreeSet<u8> {
    register(run).siblings.iter().map(|sibling| sibling.value[0]).collect()
}

struct Replica {
    author: Author,
    held: Run,
}

impl Replica {
    fn new(actor: u64) -> Self {
        let author = Author { actor: Actor(actor), sequence: 1, timestamp: 0, accepted_at: 0 };
        Self { author, held: Run::default() }
    }

    /// Returns the state that it would send to the others.
    fn apply(&mut self, operation: Operation) -> Result<Run, UpdateRefused> {
        let change = Change { row: row(), spelling: Vec::new(), column: ITEMS, operation };
        let mut update = Update { generation: TABLE, changes: vec![change] };
        let ranges = update.ranges_to_read(self.author.actor);
        let state = update.apply(&[merge_runs([&self.held], &ranges[0])], self.author)?.run;
        self.author.sequence += 1;
        self.receive(&state);
        Ok(state)
    }

    fn write(&mut self, seen: &Clock, value: Option<u8>) -> Run {
        self.apply(Operation::Assign { seen: seen.clone(), value: value.map(|it| vec![it]) })
            .unwrap()
    }

    fn receive(&mut self, state: &Run) {
        self.held = merged([&self.held, state]);
    }

    fn context(&self) -> Clock {
        register(&self.held).seen
    }
}

/// All the writes that something has heard of, and those of them that are replaced or are deletes.
#[derive(Clone, Default)]
struct History {
    known: BTreeSet<u8>,
    gone: BTreeSet<u8>,
}

impl History {
    fn add(&mut self, other: &Self) {
        self.known.extend(&other.known);
        self.gone.extend(&other.gone);
    }

    fn siblings(&self) -> BTreeSet<u8> {
        &self.known - &self.gone
    }
}

/// The states that three replicas send while clients write with contexts of any age, and messages
/// are lost, repeated and reordered. Each comes with the whole history that it stands for.
fn states(random: &mut StdRng) -> Vec<(Run, History)> {
    let mut replicas = [7, 3, 5].map(|actor| (Replica::new(actor), History::default()));
    let (mut sent, mut reads) = (Vec::<(Run, History)>::new(), vec![<(Clock, History)>::default()]);
    for number in 0..60 {
        let (replica, history) = &mut replicas[random.random_range(0..3)];
        replica.author.timestamp = random.random_range(0..50);
        replica.author.accepted_at = number.into();
        match (random.random_range(0..3), sent.choose(random)) {
            (0, Some((state, its_history))) => {
                replica.receive(state);
                history.add(its_history);
            }
            (1, _) => reads.push((replica.context(), history.clone())),
            _ => {
                let (seen, read) = reads.choose(random).unwrap();
                let value = random.random_ratio(3, 4).then_some(number);
                history.add(&History { known: read.known.clone(), gone: read.known.clone() });
                history.known.extend(value);
                sent.push((replica.write(seen, value), history.clone()));
            }
        }
        assert_eq!(siblings(&replica.held), history.siblings());
    }
    sent
}

fn assert_laws([a, b, c]: [&Run; 3]) {
    assert_eq!(merged([a, b]), merged([b, a]));
    assert_eq!(merged([&merged([a, b]), c]), merged([a, &merged([b, c])]));
    assert_eq!(merged([a, a]), *a);
}

#[test]
fn siblings_are_those_of_whole_histories_and_the_merge_keeps_its_laws() {
    let mut most = 0;
    for seed in 0..300 {
        let random = &mut StdRng::seed_from_u64(seed);
        let states = states(random);
        for _ in 0..10 {
            assert_laws([(); 3].map(|()| &states.choose(random).unwrap().0));
        }
        let (all, mut history) = (merged(states.iter().map(|it| &it.0)), History::default());
        states.iter().for_each(|(_, other)| history.add(other));
        assert_eq!(siblings(&all), history.siblings(), "seed {seed}");
        assert_eq!(Run::parse(all.bytes().clone()), Ok(all.clone()));
        most = most.max(siblings(&all).len());
    }
    assert!(most > 5, "{most}");
}

fn reclaimed(run: &Run, oldest_elsewhere: i64) -> Run {
    let reclaim = Reclaim { expired_by: u32::MAX, horizon: u32::MAX, oldest_elsewhere };
    let (mut kept, mut buffer) = (RunBuilder::default(), Vec::new());
    for entry in run.entries() {
        reclaim.apply(entry, &mut buffer).into_iter().for_each(|entry| kept.push(entry));
    }
    kept.finish()
}

#[test]
fn no_sibling_depends_on_when_compaction_ran() {
    for seed in 0..300 {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut files: Vec<_> = states(random).into_iter().map(|(state, _)| state).collect();
        let expected = merged(&files);
        while files.len() > 1 {
            files.shuffle(random);
            let inputs = files.split_off(files.len() - 2);
            let cells = files.iter().flat_map(Run::whole_rows).flat_map(|row| row.cells());
            let oldest = cells.map(|cell| cell.stamp.timestamp).min().unwrap_or(i64::MAX);
            files.push(reclaimed(&merged(&inputs), oldest));
            assert_eq!(
                register(&merged(&files)).siblings,
                register(&expected).siblings,
                "seed {seed}"
            );
        }
    }
}

#[test]
fn c1_two_clients_that_read_the_same_both_keep_their_writes() {
    let mut replica = Replica::new(1);
    replica.write(&Clock::default(), Some(0));
    let seen = replica.context();
    replica.write(&seen, Some(1));
    replica.write(&seen, Some(2));
    assert_eq!(siblings(&replica.held), [1, 2].into());
    assert_eq!(register(&replica.held).siblings[0].value, [2]);
}

#[test]
fn c5_a_stale_tombstone_spares_a_row_that_was_made_again() {
    let mut replica = Replica::new(1);
    replica.write(&Clock::default(), Some(0));
    let tombstone = replica.write(&replica.context(), None);
    replica.held = reclaimed(&replica.held, i64::MAX);
    assert!(replica.held.is_empty());
    replica.write(&Clock::default(), Some(1));
    replica.receive(&tombstone);
    assert_eq!(siblings(&replica.held), [1].into());
}

#[test]
fn c6_alternating_clients_leave_two_siblings() {
    let (mut replica, mut contexts) = (Replica::new(1), [Clock::default(), Clock::default()]);
    for number in 0..100 {
        let seen = &mut contexts[usize::from(number % 2)];
        replica.write(seen, Some(number));
        *seen = replica.context();
    }
    assert_eq!(siblings(&replica.held), [98, 99].into());
}

#[test]
fn c6_the_limit_binds_clients_and_not_the_merge() {
    let blind = || Operation::Assign { seen: Clock::default(), value: Some(vec![0]) };
    let [mut first, mut second] = [1, 2].map(Replica::new);
    first.apply(blind()).unwrap();
    let early = first.context();
    (1..MAX_SIBLINGS).for_each(|_| _ = first.apply(blind()).unwrap());
    assert_eq!(first.apply(blind()), Err(UpdateRefused::TooManySiblings));

    first.receive(&second.apply(blind()).unwrap());
    assert_eq!(register(&first.held).siblings.len(), MAX_SIBLINGS + 1);
    // A write that adds none is still taken.
    first.write(&early, Some(1));
    first.write(&first.context(), Some(2));
    assert_eq!(siblings(&first.held), [2].into());
}

#[test]
fn a_retraction_takes_only_the_siblings_that_no_other_replica_has_seen() {
    let mut replica = Replica::new(1);
    let others = replica.write(&Clock::default(), Some(0));
    replica.write(&Clock::default(), Some(1));
    replica.author.timestamp = 9;
    replica.write(&Clock::default(), Some(2));
    assert!(replica.held.without_values_until(5).is_empty());
    replica.receive(&replica.held.retraction(&others, 5, 0));
    assert_eq!(siblings(&replica.held), [0, 2].into());
}

#[test]
fn a_context_is_refused_if_damaged_or_from_elsewhere() {
    let table = |generation| Table {
        keyspace: String::new(),
        name: String::new(),
        id: uuid::Uuid::nil(),
        generation,
        columns: vec![Column {
            id: ITEMS,
            name: "items".into(),
            kind: Type::Blob,
            role: Role::Regular,
        }],
        options: TableOptions::default(),
        families: Default::default(),
        indexes: Vec::new(),
        dropped: Default::default(),
    };
    let random = &mut StdRng::seed_from_u64(0);
    let state = merged(states(random).iter().map(|it| &it.0));
    let stored = state.whole_rows().next().unwrap();
    let blob = Context::encode(&table(TABLE), &stored, |_| true);
    let context = Context::decode(&blob).unwrap();
    assert_eq!(context.seen(ITEMS), register(&state).seen);
    assert_eq!(context.check(&table(TABLE), &row()), Ok(()));
    assert_eq!(context.check(&table(Generation(3)), &row()), Err(BadContext::OtherTable));
    assert_eq!(
        context.check(&table(TABLE), &Key::partition(b"bob").rows()),
        Err(BadContext::OtherRow)
    );
    let unread = Context::decode(&Context::encode(&table(TABLE), &stored, |_| false)).unwrap();
    assert_eq!(unread.seen(ITEMS), Clock::default());
    assert!(context.has_read(ITEMS) && !unread.has_read(ITEMS));

    let mut refused = 0;
    for _ in 0..5000 {
        let mut damaged = blob[..random.random_range(1..=blob.len())].to_vec();
        let index = random.random_range(0..damaged.len());
        damaged[index] ^= random.random_range(1..=u8::MAX);
        assert_eq!(Context::decode(&damaged), Err(BadContext::Damaged));
        // Past the checksum, and in a register, the parsers must still not panic.
        _ = Register::decode(&damaged[damaged.len().min(18)..]);
        damaged.extend(xxhash_rust::xxh3::xxh3_64(&damaged).to_le_bytes());
        refused += usize::from(Context::decode(&damaged).is_err());
    }
    assert!(refused > 2500, "{refused}");
}

fn count(run: &Run) -> Option<i64> {
    counter_total(run.whole_rows().flat_map(|row| row.live_elements_of(ITEMS, 0)))
}

#[test]
fn c7_increments_count_once_however_their_states_are_repeated_and_clocks_move() {
    for seed in 0..200 {
        let random = &mut StdRng::seed_from_u64(seed);
        let (mut replicas, mut sent, mut total) = ([1, 2, 3].map(Replica::new), Vec::new(), 0i64);
        for _ in 0..30 {
            let (replica, amount) = (&mut replicas[random.random_range(0..3)], random.random());
            replica.author.timestamp = random.random_range(0..10);
            sent.push(replica.apply(Operation::Increment(amount)).unwrap());
            replica.receive(sent.choose(random).unwrap());
            total = total.wrapping_add(amount);
        }
        assert_laws([(); 3].map(|()| sent.choose(random).unwrap()));
        sent.extend(sent.clone());
        sent.shuffle(random);
        assert_eq!(count(&merged(&sent)), Some(total), "seed {seed}");
    }
}

#[test]
fn a_deleted_counter_starts_again_even_under_a_slow_clock() {
    let (mut replica, mut delete) = (Replica::new(1), MutationBuilder::default());
    replica.apply(Operation::Increment(5)).unwrap();
    delete.delete(&KeyRange::under(row()), Deletion { timestamp: 100, accepted_at: 0 }).unwrap();
    replica.receive(&delete.finish(TABLE).run);
    assert_eq!(count(&replica.held), None);
    replica.apply(Operation::Increment(2)).unwrap();
    assert_eq!(count(&replica.held), Some(2));
}
