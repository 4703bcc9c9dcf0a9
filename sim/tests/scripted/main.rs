//! Chosen faults, on the simulator's cluster. Its checker watches every request here too.

mod batches;
mod causal;
mod copying;
mod counters;
mod cql;
mod damage;
mod deletes;
mod fence;
mod full_disks;
mod hints;
mod identity;
mod indexes;
mod inspection;
mod moves;
mod reads;
mod removal;
mod returns;
mod ring;
mod sites;

use std::time::Duration;

use quoit_sim::{COLUMNS, Change, Spot, Write, WriteId};

const SECOND: Duration = Duration::from_secs(1);
/// A message that takes this long does not arrive within any test.
const NEVER: Duration = Duration::from_secs(86_400);
/// A message is this large only if it carries a [`bulky`] write.
const BULK: usize = 3000;

/// Writes one cell of the first partition, with a value that can be told on the wire by its size.
fn bulky() -> Write {
    let change = Change::Put { columns: 0..1, ttl: None, padding: BULK };
    Write { change, ..Write::put(0, 1..2) }
}

/// Some rows of the first partition, as one write left them.
fn rows(numbers: impl IntoIterator<Item = u8>, write: WriteId) -> Vec<(Spot, WriteId)> {
    let row = |row| (0..COLUMNS).map(move |column| (Spot { partition: 0, row, column }, write));
    numbers.into_iter().flat_map(row).collect()
}
