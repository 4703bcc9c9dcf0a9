//! One partition in a memtable: a run, or for a wide one, a tree of short runs.
//!
//! A write replaces the runs that it touches with their merge. Runs and the tree are immutable and
//! shared, so a reader's copy is cheap, and sees each mutation whole or not at all.

use std::ops::Bound::{Excluded, Unbounded};

use imbl::OrdMap;
use quoit_model::data::{Direction, Run, RunBuilder, merge_pair, merge_runs};
use quoit_model::key::{Key, KeyRange};

/// A run is halved once it is larger than this. Every write to it copies it.
const CHUNK_BYTES: usize = 1024;
const CHUNK_OVERHEAD: usize = size_of::<(Key, Run)>() * 2;

#[derive(Clone)]
pub enum Partition {
    /// As it arrived, in the memory of its log group.
    Logged(Run),
    Merged(Run),
    /// Each chunk holds the keys from its own up to the next one's. The first is below all keys.
    Chunked(OrdMap<Key, Run>),
}

impl Partition {
    pub fn new(run: Run) -> Self {
        Self::Logged(run)
    }

    /// Merges a mutation in, and returns how much more memory that takes.
    pub fn merge(&mut self, mutation: Run) -> usize {
        let freed = if let Self::Merged(run) = self { run.bytes().len() } else { 0 };
        let merged = match self {
            Self::Logged(run) | Self::Merged(run) => merge_pair(run, &mutation),
            Self::Chunked(chunks) => return merge_into_chunks(chunks, &mutation),
        };
        if mutation.bytes().len() <= CHUNK_BYTES && merged == mutation {
            *self = Self::Logged(mutation);
            return 0;
        }
        if merged.bytes().len() <= CHUNK_BYTES {
            let growth = merged.bytes().len().saturating_sub(freed);
            *self = Self::Merged(merged);
            return growth;
        }
        let mut chunks = OrdMap::new();
        let growth = store(&mut chunks, KeyRange::all().start, merged).saturating_sub(freed);
        *self = Self::Chunked(chunks);
        growth
    }

    /// The runs that may have entries in `range`, in `direction`.
    pub fn runs(self, range: &KeyRange, direction: Direction) -> Runs<'_> {
        Runs { partition: Some(self), range, direction, last_chunk: None }
    }
}

fn merge_into_chunks(chunks: &mut OrdMap<Key, Run>, mutation: &Run) -> usize {
    let mut growth = 0;
    let mut entries = mutation.entries().peekable();
    let mut piece = RunBuilder::with_capacity(mutation.bytes().len().min(CHUNK_BYTES));
    let mut next_key = entries.peek().map(|entry| Key::from(entry.key));
    while let Some(key) = next_key {
        let (start, chunk) = chunks.get_prev(&key).expect("a chunk below all keys");
        let end =
            chunks.range::<_, Key>((Excluded(&key), Unbounded)).next().map(|(end, _)| end.clone());
        let end = end.unwrap_or_else(|| KeyRange::all().end);
        while let Some(entry) = entries.next_if(|entry| *entry.key < *end) {
            piece.push(entry);
        }
        let (mut start, mut freed) = (start.clone(), chunk.bytes().len() + CHUNK_OVERHEAD);
        let mut merged = merge_runs([chunk, &piece.split_before(&end)], &KeyRange::all());
        // Chunks that deletes have emptied join up, or each delete of a queue would visit them all.
        if is_small(&merged)
            && let Some((earlier, previous)) = chunks.range::<_, Key>(..&start).next_back()
            && is_small(previous)
        {
            merged = merge_runs([previous, &merged], &KeyRange::all());
            freed += previous.bytes().len();
            let joined = std::mem::replace(&mut start, earlier.clone());
            chunks.remove(&joined);
        }
        growth += store(chunks, start, merged).saturating_sub(freed);
        // A deletion that is still open goes on into the very next chunk.
        next_key =
            entries.peek().map(|entry| if piece.size() > 0 { end } else { entry.key.into() });
    }
    growth
}

/// Whether a run is short, or else nothing but one deletion between two long keys.
fn is_small(run: &Run) -> bool {
    let mut rest = run.entries().skip(1);
    run.bytes().len() < CHUNK_BYTES / 4
        || (rest.next().is_some_and(|it| it.ends_deletion()) && rest.next().is_none())
}

/// Stores `run` as one chunk or several, and returns the memory that they take.
fn store(chunks: &mut OrdMap<Key, Run>, mut start: Key, run: Run) -> usize {
    let mut memory = 0;
    let mut put = |start, run: Run| {
        memory += run.bytes().len() + CHUNK_OVERHEAD;
        chunks.insert(start, run);
    };
    if run.bytes().len() <= CHUNK_BYTES {
        put(start, run);
        return memory;
    }
    let (mut chunk, mut previous_key) = (RunBuilder::default(), None);
    for entry in run.entries() {
        // A large row gets a chunk to itself, so that writes to its neighbours do not copy it.
        let is_large = entry.row().is_some_and(|row| row.size() > CHUNK_BYTES / 2);
        // A boundary that only ends a deletion may lie on the next chunk's own start.
        if (chunk.size() > CHUNK_BYTES / 2 || is_large)
            && previous_key.is_some_and(|previous| previous != entry.key)
            && !entry.ends_deletion()
        {
            put(std::mem::replace(&mut start, entry.key.into()), chunk.split_before(entry.key));
        }
        chunk.push(entry);
        previous_key = Some(entry.key);
    }
    put(start, chunk.finish());
    memory
}

pub struct Runs<'a> {
    partition: Option<Partition>,
    range: &'a KeyRange,
    direction: Direction,
    last_chunk: Option<Key>,
}

impl Runs<'_> {
    /// The next run going forward, past those that end below `key`.
    pub fn next_from(&mut self, key: &[u8]) -> Option<Run> {
        if let Some(Partition::Chunked(chunks)) = &self.partition
            && let Some((start, run)) = chunks.get_prev(&Key::from(key))
            && self.last_chunk.as_ref().is_some_and(|last| start > last)
        {
            self.last_chunk = Some(start.clone());
            return Some(run.clone());
        }
        self.next()
    }
}

impl Iterator for Runs<'_> {
    type Item = Run;

    fn next(&mut self) -> Option<Run> {
        let chunks = match &self.partition {
            Some(Partition::Chunked(chunks)) => chunks,
            _ => match self.partition.take()? {
                Partition::Logged(run) | Partition::Merged(run) => return Some(run),
                Partition::Chunked(_) => return None,
            },
        };
        let (start, run) = match (self.direction, &self.last_chunk) {
            (Direction::Forward, None) => chunks.get_prev(&self.range.start),
            (Direction::Forward, Some(last)) => {
                chunks.range::<_, Key>((Excluded(last), Unbounded)).next()
            }
            (Direction::Backward, last) => chunks
                .range::<_, Key>((Unbounded, Excluded(last.as_ref().unwrap_or(&self.range.end))))
                .next_back(),
        }?;
        self.last_chunk = Some(start.clone());
        Some(run.clone())
    }
}

#[cfg(test)]
mod tests {
    use quoit_model::data::{Cell, Deletion, Element, Life, MutationBuilder, Path, Stamp};
    use quoit_model::schema::ColumnId;
    use quoit_model::{Generation, Origin};

    use super::*;

    #[test]
    fn a_queue_has_as_many_chunks_as_its_live_rows_need() {
        let row = |number: u32| {
            let mut key = Key::partition(b"queue").rows();
            key.push(&(0x4000_0000 | number).to_be_bytes());
            key
        };
        let mut queue = Partition::new(Run::default());
        for number in 0..2000 {
            let (mut builder, timestamp) = (MutationBuilder::default(), number.into());
            let stamp = Stamp { timestamp, origin: Origin::CLIENT, life: Life::Forever };
            builder
                .put(&row(number), [Cell { column: ColumnId::FIRST, stamp, value: &[0; 100] }])
                .unwrap();
            let consumed = KeyRange { start: row(0), end: row(number.saturating_sub(50)) };
            builder.delete(&consumed, Deletion { timestamp, accepted_at: 0 }).unwrap();
            queue.merge(builder.finish(Generation(1)).run);
        }
        let chunks = queue.runs(&KeyRange::all(), Direction::Forward).count();
        assert!(chunks < 20, "{chunks}");
    }

    #[test]
    fn appending_to_a_long_list_copies_no_more_than_a_chunk() {
        let row = Key::partition(b"list").rows();
        let append = |moment: i64, count: usize| {
            let mut builder = MutationBuilder::default();
            let stamp = Stamp { timestamp: moment, origin: Origin::CLIENT, life: Life::Forever };
            for number in 0..count {
                let path = &Path::in_list((moment, Origin::CLIENT), number).bytes;
                let (column, path_spelling, row_spelling) = (ColumnId::FIRST, &[], &[]);
                let element =
                    Element { column, path, path_spelling, row_spelling, stamp, value: b"v" };
                builder.put_element(&row, element).unwrap();
            }
            builder.finish(Generation(1)).run
        };
        let everything = KeyRange::all();
        let chunks = |list: &Partition| list.clone().runs(&everything, Direction::Forward);
        let mut list = Partition::new(Run::default());
        list.merge(append(1, 100_000));

        let before: Vec<_> = chunks(&list).collect();
        let growth = list.merge(append(2, 1));
        let mut kept = before.iter().map(|run| run.bytes().as_ptr());
        let copied = chunks(&list).filter(|run| kept.next() != Some(run.bytes().as_ptr()));
        let copied: usize = copied.map(|run| run.bytes().len()).sum();
        assert!(0 < copied && copied.max(growth) < 2 * CHUNK_BYTES, "{copied}, {growth}");
    }
}
