//! How much a run's postings add to a write. Each has a copy of its row's key, so with long keys
//! and many indexes they are many times the size of the run.

use quoit_model::data::{Entry, MAX_MUTATION_BYTES, Run, RunBuilder};
use quoit_model::key::Key;
use quoit_model::schema::Table;

use super::indexer::Indexer;

/// A piece ends with the row that takes its postings past this.
pub const POSTING_BYTES_PER_PIECE: usize = 8 << 20;
/// What a posting has besides its key.
const CELL_BYTES: usize = 24;
/// No posting is this many times the size of the entry that calls for it.
const MAX_GROWTH: usize = 16;

/// Whether a run and its postings together are within the limit on a write.
pub fn fits_one_write(table: &Table, run: &Run) -> bool {
    let size = run.bytes().len();
    if size * (1 + MAX_GROWTH * table.indexes.len()) <= MAX_MUTATION_BYTES {
        return true;
    }
    let add = |sum, (_, bytes)| Some(sum + bytes).filter(|&sum| sum <= MAX_MUTATION_BYTES);
    weigh(table, run).try_fold(size, add).is_some()
}

/// Cuts a run between rows, unless it fits one write. Each piece comes with its postings' size.
pub fn pieces(table: &Table, run: &Run) -> Vec<(Run, usize)> {
    if fits_one_write(table, run) {
        return vec![(run.clone(), weigh(table, run).map(|(_, bytes)| bytes).sum())];
    }
    let (mut pieces, mut piece) = (Vec::new(), RunBuilder::default());
    let (mut weight, mut end) = (0, None::<Key>);
    for (entry, bytes) in weigh(table, run) {
        if let Some(end) = end.take_if(|end| **end <= *entry.key) {
            pieces.push((piece.split_before(&end), std::mem::take(&mut weight)));
        }
        piece.push(entry);
        weight += bytes;
        if weight > POSTING_BYTES_PER_PIECE && end.is_none() {
            end = entry.row_key().map(|row| Key::from(row).after());
        }
    }
    pieces.extend(Some((piece.finish(), weight)).filter(|(run, _)| !run.is_empty()));
    pieces
}

fn weigh<'a>(table: &'a Table, run: &'a Run) -> impl Iterator<Item = (Entry<'a>, usize)> {
    let indexers = Vec::from_iter(Indexer::all(table));
    run.entries().map(move |entry| {
        let postings = indexers.iter().filter_map(|indexer| indexer.posting(entry));
        (entry, postings.map(|posting| posting.key.len() + CELL_BYTES).sum())
    })
}
