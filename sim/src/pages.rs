//! Gathers the answers to a read, and says what they show of each cell.

use quoit_model::data::{Answer, Direction, ReadRequest};
use quoit_model::key::Key;
use quoit_model::testing::live_cells;

use crate::grid::{COLUMNS, PARTITIONS, ROWS, Spot, row_key};
use crate::history::{Sight, WriteId};

/// The answers so far to one read.
pub struct Pages {
    whole: ReadRequest,
    pub rest: ReadRequest,
    pub cells: Vec<(Spot, WriteId)>,
}

impl Pages {
    pub fn new(request: ReadRequest) -> Self {
        Self { rest: request.clone(), whole: request, cells: Vec::new() }
    }

    pub fn is_done(&self) -> bool {
        self.rest.ranges.is_empty()
    }

    pub fn rows(&self) -> usize {
        self.cells.chunk_by(|(a, _), (b, _)| (a.partition, a.row) == (b.partition, b.row)).count()
    }

    pub fn add(&mut self, answer: &Answer) {
        for (key, column, value) in live_cells(answer, self.whole.direction, self.whole.now) {
            let spot = Spot::parse(&key, column).expect("a cell that a client wrote");
            let id = value.first_chunk().expect("a value that a client wrote");
            self.cells.push((spot, WriteId::from_le_bytes(*id)));
        }
        self.rest.advance(answer);
    }

    /// Fails if the cells are not in order, each once, and within what has been read.
    pub fn sight(&self) -> Result<Sight, String> {
        let range_of = |request: &ReadRequest, key: &Key| {
            request.ranges.iter().position(|range| range.start <= *key && *key < range.end)
        };
        let mut rows = Vec::new();
        for Spot { partition, row, .. } in Spot::block(0..PARTITIONS, 0..ROWS, 0..1) {
            let key = row_key(partition, row);
            if let (Some(range), None) = (range_of(&self.whole, &key), range_of(&self.rest, &key)) {
                rows.push((range, key, partition, row));
            }
        }
        rows.sort_by(|a, b| {
            let is_forward = self.whole.direction == Direction::Forward;
            a.0.cmp(&b.0).then(if is_forward { a.1.cmp(&b.1) } else { b.1.cmp(&a.1) })
        });

        let (mut cells, mut sight) = (self.cells.iter().peekable(), Sight::new());
        for (_, _, partition, row) in rows {
            for spot in (0..COLUMNS).map(|column| Spot { partition, row, column }) {
                sight.insert(spot, cells.next_if(|cell| cell.0 == spot).map(|cell| cell.1));
            }
        }
        cells.next().map_or(Ok(sight), |cell| Err(format!("{cell:?} is out of place")))
    }
}
