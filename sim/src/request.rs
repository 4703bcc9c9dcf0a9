//! What clients ask for.

use std::ops::Range;

use quoit_model::data::{
    Cell, Deletion, Direction, Life, Mutation, MutationBuilder, ReadRequest, Stamp,
};
use quoit_model::key::KeyRange;
use quoit_model::{Generation, Origin};
use rand::RngExt;
use rand::rngs::SmallRng;

use crate::grid::{COLUMNS, PARTITIONS, ROWS, Spot, column_id, key_range, row_key};
use crate::history::WriteId;
use crate::layout::pick;

const YEAR_MICROS: i64 = 365 * 86_400 * 1_000_000;

#[derive(Clone, Debug)]
pub struct Write {
    pub table: usize,
    pub partition: u8,
    pub rows: Range<u8>,
    pub change: Change,
    /// How far in the past the client sets the timestamp. With 0, the coordinator chooses it.
    pub age_micros: i64,
}

#[derive(Clone, Debug)]
pub enum Change {
    /// Each value is the write's id, and then some padding.
    Put {
        columns: Range<u8>,
        ttl: Option<u32>,
        padding: usize,
    },
    DeleteColumn(u8),
    DeleteRows,
}

impl Write {
    /// Writes whole rows of the first table.
    pub fn put(partition: u8, rows: Range<u8>) -> Self {
        let change = Change::Put { columns: 0..COLUMNS, ttl: None, padding: 0 };
        Self { table: 0, partition, rows, change, age_micros: 0 }
    }

    pub fn delete(partition: u8, rows: Range<u8>) -> Self {
        Self { change: Change::DeleteRows, ..Self::put(partition, rows) }
    }

    pub(crate) fn random(random: &mut SmallRng, table: usize) -> Self {
        let row = random.random_range(0..ROWS);
        let (rows, change) = match random.random_range(0..30) {
            0 => (0..ROWS, Change::DeleteRows),
            1..4 => (random_span(random, 1..ROWS), Change::DeleteRows),
            4..8 => (row..row + 1, Change::DeleteRows),
            8..11 => (row..row + 1, Change::DeleteColumn(random.random_range(0..COLUMNS))),
            11..15 => (random_span(random, 0..ROWS), random_put(random)),
            _ => (row..row + 1, random_put(random)),
        };
        let age_micros = match random.random_range(0..10) {
            0 => random.random_range(YEAR_MICROS..9 * YEAR_MICROS),
            1 => random.random_range(1..2_000_000),
            _ => 0,
        };
        Self { table, partition: random.random_range(0..PARTITIONS), rows, change, age_micros }
    }

    pub(crate) fn is_years_old(&self) -> bool {
        self.age_micros >= YEAR_MICROS
    }

    pub(crate) fn spots(&self) -> impl Iterator<Item = Spot> {
        Spot::block(self.partition..self.partition + 1, self.rows.clone(), self.columns())
    }

    fn columns(&self) -> Range<u8> {
        match &self.change {
            Change::Put { columns, .. } => columns.clone(),
            Change::DeleteColumn(column) => *column..column + 1,
            Change::DeleteRows => 0..COLUMNS,
        }
    }

    pub(crate) fn life(&self, accepted_at: u32) -> Life {
        match self.change {
            Change::Put { ttl: None, .. } => Life::Forever,
            Change::Put { ttl: Some(ttl), .. } => Life::Expiring { ttl, at: accepted_at + ttl },
            Change::DeleteColumn(_) | Change::DeleteRows => Life::Deleted { accepted_at },
        }
    }

    pub(crate) fn mutation(
        &self,
        generation: Generation,
        id: WriteId,
        (timestamp, origin): (i64, Origin),
        accepted_at: u32,
    ) -> Mutation {
        let mut builder = MutationBuilder::default();
        let value = match self.change {
            Change::Put { padding, .. } => [&id.to_le_bytes()[..], &vec![b'~'; padding]].concat(),
            Change::DeleteColumn(_) => Vec::new(),
            Change::DeleteRows => {
                let range = key_range(self.partition, &self.rows);
                builder.delete(&range, Deletion { timestamp, accepted_at }).expect("it is small");
                return builder.finish(generation);
            }
        };
        let stamp = Stamp { timestamp, origin, life: self.life(accepted_at) };
        for row in self.rows.clone() {
            let cell = |column| Cell { column: column_id(column), stamp, value: &value };
            builder
                .put(&row_key(self.partition, row), self.columns().map(cell))
                .expect("it is small");
        }
        builder.finish(generation)
    }
}

fn random_put(random: &mut SmallRng) -> Change {
    Change::Put {
        columns: if random.random() { 0..COLUMNS } else { random_span(random, 0..COLUMNS) },
        ttl: random.random_ratio(1, 6).then(|| pick(random, &[2, 30, 4000, 200_000])),
        padding: pick(random, &[0, 0, 10, 30, 200]),
    }
}

/// It is never empty.
fn random_span(random: &mut SmallRng, within: Range<u8>) -> Range<u8> {
    let start = random.random_range(within.clone());
    start..random.random_range(start..within.end) + 1
}

#[derive(Clone, Debug)]
pub struct Read {
    pub table: usize,
    pub scope: Scope,
    /// How many rows each page asks for.
    pub page_rows: u32,
    /// No further page is asked for once there are this many rows.
    pub limit: usize,
}

#[derive(Clone, Debug)]
pub enum Scope {
    Table,
    /// The static row comes first, whatever the direction.
    Slice {
        partition: u8,
        rows: Range<u8>,
        direction: Direction,
    },
}

impl Read {
    pub fn scan(table: usize) -> Self {
        Self { table, scope: Scope::Table, page_rows: 1000, limit: usize::MAX }
    }

    /// Reads some rows of the first table.
    pub fn slice(partition: u8, rows: Range<u8>, direction: Direction) -> Self {
        Self { scope: Scope::Slice { partition, rows, direction }, ..Self::scan(0) }
    }

    pub(crate) fn random(random: &mut SmallRng, table: usize) -> Self {
        let partition = random.random_range(0..PARTITIONS);
        let direction = pick(random, &[Direction::Forward, Direction::Backward]);
        let scope = match random.random_range(0..16) {
            0 => Scope::Table,
            1..9 => Scope::Slice { partition, rows: 0..ROWS, direction },
            _ => Scope::Slice { partition, rows: random_span(random, 0..ROWS), direction },
        };
        let page_rows = pick(random, &[1, 2, 4, 1000, 1000]);
        Self { table, scope, page_rows, limit: pick(random, &[1, 3, usize::MAX, usize::MAX]) }
    }

    pub(crate) fn request(&self, generation: Generation, now: u32) -> ReadRequest {
        let (ranges, direction) = match &self.scope {
            Scope::Table => (vec![KeyRange::all()], Direction::Forward),
            Scope::Slice { partition, rows, direction } => {
                let parts = [rows.start..1, rows.start.max(1)..rows.end];
                let parts = parts.iter().filter(|rows| !rows.is_empty());
                (parts.map(|rows| key_range(*partition, rows)).collect(), *direction)
            }
        };
        ReadRequest {
            generation,
            ranges: ranges.into(),
            direction,
            row_limit: self.page_rows,
            now,
            focus: None,
        }
    }
}
