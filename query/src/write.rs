//! INSERT, UPDATE and DELETE: one mutation for each partition.

use futures::future::{Either, try_join_all};
use quoit_coordinator::Coordinator;
use quoit_cql_lite::MAX_TTL;
use quoit_cql_lite::plan::{Effect, Term, Write};
use quoit_model::Origin;
use quoit_model::data::{Cell, Deletion, Life, Mutation, MutationBuilder, Stamp};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::ColumnId;
use smallvec::SmallVec;

use crate::binding::{Bindings, Datum};
use crate::keys::Keys;
use crate::{Error, Parameters};

const PARTITIONS_AT_ONCE: usize = 32;
/// No further partition is started while this much is being written.
const BYTES_AT_ONCE: usize = 4 << 20;

pub(crate) async fn run(
    plan: &Write,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<(), Error> {
    // What is made here is gone before the wait, which keeps the future small.
    let work = {
        let changes = Changes::new(plan, bindings, parameters.timestamp)?;
        if changes.stamp.origin == Origin::CLIENT {
            coordinator.check_timestamp(changes.stamp.timestamp)?;
        }
        match &changes.keys.partitions[..] {
            [only] => Either::Left(changes.mutation(only)?),
            _ => Either::Right(Box::pin(write_each(changes, parameters, coordinator))),
        }
    };
    match work {
        Either::Left(mutation) => Ok(coordinator.write(mutation, parameters.consistency).await?),
        Either::Right(several) => several.await,
    }
}

async fn write_each(
    changes: Changes<'_>,
    parameters: &Parameters<'_>,
    coordinator: &Coordinator,
) -> Result<(), Error> {
    let (mut writes, mut bytes) = (Vec::new(), 0);
    for partition in &changes.keys.partitions {
        let mutation = changes.mutation(partition)?;
        bytes += mutation.run.bytes().len();
        writes.push(coordinator.write(mutation, parameters.consistency));
        if writes.len() == PARTITIONS_AT_ONCE || bytes >= BYTES_AT_ONCE {
            try_join_all(std::mem::take(&mut writes)).await?;
            bytes = 0;
        }
    }
    try_join_all(writes).await?;
    Ok(())
}

type Cells<'a> = SmallVec<[(ColumnId, Datum<'a>); 8]>;

/// A write with all its values worked out, so that every row gets the same ones.
pub(crate) struct Changes<'a> {
    plan: &'a Write,
    pub keys: Keys,
    cells: Cells<'a>,
    static_cells: Vec<(ColumnId, Datum<'a>)>,
    stamp: Stamp,
    now: u32,
}

impl<'a> Changes<'a> {
    #[inline]
    pub fn new(
        plan: &'a Write,
        bindings: &'a Bindings,
        default_timestamp: Option<i64>,
    ) -> Result<Self, Error> {
        let now = bindings.surroundings.unix_seconds();
        let (timestamp, origin) = timestamp(plan, bindings, default_timestamp)?;
        let mut changes = Self {
            plan,
            keys: Keys::new(&plan.table, &plan.partitions, &plan.rows, bindings)?,
            cells: Cells::new(),
            static_cells: Vec::new(),
            stamp: Stamp { timestamp, origin, life: life(plan, bindings, now)? },
            now,
        };
        if let Effect::Put { cells, static_cells } = &plan.effect {
            evaluate(cells, bindings, &mut changes.cells)?;
            evaluate(static_cells, bindings, &mut changes.static_cells)?;
        }
        Ok(changes)
    }

    #[inline]
    pub fn mutation(&self, partition: &Key) -> Result<Mutation, Error> {
        let mut builder = MutationBuilder::default();
        let deletion = Deletion { timestamp: self.stamp.timestamp, accepted_at: self.now };
        match self.plan.effect {
            Effect::DeletePartitions => {
                builder.delete(&KeyRange::under(partition.clone()), deletion)?
            }
            Effect::DeleteRows => {
                for slice in &self.keys.slices {
                    builder.delete(&slice.range(partition), deletion)?;
                }
            }
            Effect::Put { .. } => self.put(partition, &mut builder)?,
        }
        Ok(builder.finish(self.plan.table.generation))
    }

    #[inline]
    fn put(&self, partition: &Key, builder: &mut MutationBuilder) -> Result<(), Error> {
        if !self.static_cells.is_empty() {
            builder.put(&partition.static_row(), self.stamped(&self.static_cells))?;
        }
        for slice in &self.keys.slices {
            let (key, cells) = (slice.start(partition), self.stamped(&self.cells));
            match slice
                .spelling
                .as_deref()
                .filter(|_| self.cells.iter().any(|(_, value)| value.is_some()))
            {
                None => builder.put(&key, cells)?,
                Some(value) => {
                    // It must outlast every cell of the row, whatever their TTLs.
                    let stamp = Stamp { life: Life::Forever, ..self.stamp };
                    let mut cells: Vec<_> = cells
                        .chain([Cell { column: ColumnId::KEY_SPELLING, stamp, value }])
                        .collect();
                    cells.sort_unstable_by_key(|cell| cell.column);
                    builder.put(&key, cells)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn stamped<'c>(&self, cells: &'c [(ColumnId, Datum<'_>)]) -> impl Iterator<Item = Cell<'c>> {
        let (stamp, deleted) =
            (self.stamp, Stamp { life: Life::Deleted { accepted_at: self.now }, ..self.stamp });
        cells.iter().map(move |(column, value)| match value {
            Some(value) => Cell { column: *column, stamp, value },
            None => Cell { column: *column, stamp: deleted, value: &[] },
        })
    }
}

#[inline]
fn evaluate<'a>(
    terms: &'a [(ColumnId, Term)],
    bindings: &'a Bindings,
    cells: &mut impl Extend<(ColumnId, Datum<'a>)>,
) -> Result<(), Error> {
    for (column, term) in terms.iter().filter(|(_, term)| !bindings.is_unset(term)) {
        cells.extend([(*column, bindings.evaluate(term, None)?)]);
    }
    Ok(())
}

#[inline]
fn timestamp(
    plan: &Write,
    bindings: &Bindings,
    default: Option<i64>,
) -> Result<(i64, Origin), Error> {
    let given = bindings.given(&plan.timestamp).map(|term| bindings.number(term, "TIMESTAMP"));
    match given.transpose()?.map(i64::from_be_bytes).or(default) {
        Some(i64::MIN) => {
            Err(Error::Invalid(format!("a timestamp must be greater than {}", i64::MIN)))
        }
        Some(timestamp) => Ok((timestamp, Origin::CLIENT)),
        None => Ok(bindings.surroundings.next_timestamp()),
    }
}

#[inline]
fn life(plan: &Write, bindings: &Bindings, now: u32) -> Result<Life, Error> {
    let seconds = match bindings.given(&plan.ttl) {
        None => plan.table.options.default_time_to_live as i32,
        Some(term) => {
            let bytes = bindings.evaluate(term, None)?;
            bytes.and_then(|bytes| bytes[..].try_into().ok()).map_or(0, i32::from_be_bytes)
        }
    };
    match u32::try_from(seconds) {
        Ok(0) => Ok(Life::Forever),
        Ok(ttl @ ..=MAX_TTL) => match now.checked_add(ttl) {
            Some(at) => Ok(Life::Expiring { ttl, at }),
            None => Err(Error::invalid("the TTL would end after the year 2106")),
        },
        _ => {
            Err(Error::Invalid(format!("a TTL must be from 0 to {MAX_TTL} seconds, not {seconds}")))
        }
    }
}
