//! Increments, and writes to causal tables. What they make depends on what is stored, so they go
//! to one replica as an [`Update`].

use quoit_cql_lite::plan::{Effect, Increment, Write};
use quoit_model::data::{
    Change, Clock, Context, MAX_MUTATION_BYTES, MutationTooLarge, Operation, Update,
};
use quoit_model::key::Key;
use quoit_model::schema::{ColumnId, Role, Table};
use smallvec::SmallVec;

use super::changes::Changes;
use crate::Error;
use crate::binding::Bindings;
use crate::keys::Keys;

type Operations = SmallVec<[(ColumnId, Operation); 2]>;

/// A statement with all its values worked out, so that every row gets the same ones.
pub(crate) struct Updates<'a> {
    pub table: &'a Table,
    pub keys: Keys,
    row: Operations,
    static_row: Operations,
}

impl<'a> Updates<'a> {
    #[inline]
    pub fn are_made_by(plan: &Write) -> bool {
        plan.table.options.is_causal || matches!(plan.effect, Effect::Increment { .. })
    }

    pub fn new(plan: &'a Write, bindings: &Bindings) -> Result<Self, Error> {
        let table = &*plan.table;
        let Effect::Increment { row, static_row } = &plan.effect else {
            return Self::causal(plan, bindings);
        };
        Ok(Self {
            table,
            keys: Keys::new(table, &plan.partitions, &plan.rows, bindings)?,
            row: increments(row, table, bindings)?,
            static_row: increments(static_row, table, bindings)?,
        })
    }

    fn causal(plan: &'a Write, bindings: &Bindings) -> Result<Self, Error> {
        let table = &*plan.table;
        let Changes { keys, row, .. } = Changes::new(plan, bindings, None)?;
        let context = context(plan, &keys, bindings)?;
        let mut cells = row.cells;
        let is_insert = cells.first().is_some_and(|(column, _)| *column == ColumnId::ROW_MARKER);
        if let Some(context) = context.as_ref().filter(|_| !is_insert) {
            let mut removed = cells.iter().filter(|(_, value)| value.is_none());
            removed.try_for_each(|(column, _)| check_was_read(*column, context, table))?;
        }
        if matches!(plan.effect, Effect::DeleteRows) {
            let regular = table.columns.iter().filter(|it| it.role == Role::Regular);
            let all = regular.map(|it| it.id).chain([ColumnId::ROW_MARKER]);
            cells.extend(all.map(|column| (column, None)));
        }
        let mut row = Operations::new();
        for (column, value) in cells {
            if value.is_none() && context.is_none() && !is_insert {
                return Err(Error::invalid(
                    "in a causal table a delete or a null removes only what was read, so it needs \
                     USING CONTEXT, and a context that is not null",
                ));
            }
            let seen = context.as_ref().map_or_else(Clock::default, |it| it.seen(column));
            if value.is_some() || !seen.dots().is_empty() {
                row.push((column, Operation::Assign { seen, value: value.map(Vec::from) }));
            }
        }
        Ok(Self { table, keys, row, static_row: Operations::new() })
    }

    pub fn update(&self, partition: &Key) -> Result<Update, Error> {
        let mut changes = Vec::with_capacity(self.row.len() + self.static_row.len());
        self.add_to(&mut changes, partition)?;
        Ok(Update { generation: self.table.generation, changes })
    }

    /// Gives about how many bytes were added.
    pub(super) fn add_to(
        &self,
        changes: &mut Vec<Change>,
        partition: &Key,
    ) -> Result<usize, Error> {
        let mut size = 0;
        let mut add = |operations: &Operations, row: Key, spelling: &[u8]| {
            for (column, operation) in operations {
                size += row.len() + spelling.len() + size_of_operation(operation);
                if size > MAX_MUTATION_BYTES {
                    return Err(MutationTooLarge);
                }
                let (row, spelling, operation) = (row.clone(), spelling.into(), operation.clone());
                changes.push(Change { row, spelling, column: *column, operation });
            }
            Ok(())
        };
        for slice in &self.keys.slices {
            add(&self.row, slice.start(partition), slice.spelling.as_deref().unwrap_or_default())?;
            // As in Cassandra, a static counter changes once for each row that is named.
            add(&self.static_row, partition.static_row(), &[])?;
        }
        Ok(size)
    }
}

/// A delete of a column that its context did not read would remove nothing.
fn check_was_read(column: ColumnId, context: &Context, table: &Table) -> Result<(), Error> {
    if context.has_read(column) {
        return Ok(());
    }
    let name = table.columns.iter().find(|it| it.id == column).map_or("", |it| &it.name);
    Err(Error::Invalid(format!(
        "the context did not read {name}, so it can remove nothing from it: select \
         siblings({name}) with context()"
    )))
}

/// About what it adds to a mutation.
fn size_of_operation(operation: &Operation) -> usize {
    const OVERHEAD: usize = 40;
    let Operation::Assign { seen, value } = operation else { return OVERHEAD };
    OVERHEAD + size_of_val(seen.dots()) + value.as_ref().map_or(0, Vec::len)
}

fn increments(
    plans: &[Increment],
    table: &Table,
    bindings: &Bindings,
) -> Result<Operations, Error> {
    let mut operations = Operations::new();
    for Increment { column, amount, is_subtracted } in plans {
        if bindings.is_unset(amount) {
            continue;
        }
        let column = &table.columns[*column];
        let amount = i64::from_be_bytes(bindings.number(amount, &column.name)?);
        let amount = if *is_subtracted { amount.checked_neg() } else { Some(amount) };
        let too_low =
            || Error::Invalid(format!("{} cannot be subtracted from a counter", i64::MIN));
        operations.push((column.id, Operation::Increment(amount.ok_or_else(too_low)?)));
    }
    Ok(operations)
}

/// One that is null or unset is none.
fn context(plan: &Write, keys: &Keys, bindings: &Bindings) -> Result<Option<Context>, Error> {
    let Some(term) = bindings.given(&plan.context) else { return Ok(None) };
    let Some(blob) = bindings.evaluate(term, None)? else { return Ok(None) };
    let ([partition], [slice]) = (&keys.partitions[..], &keys.slices[..]) else {
        return Err(Error::invalid("a write USING CONTEXT must name one row"));
    };
    let context = Context::decode(&blob).map_err(Error::invalid)?;
    context.check(&plan.table, &slice.start(partition)).map_err(Error::invalid)?;
    Ok(Some(context))
}
