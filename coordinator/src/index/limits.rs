//! The limits on what is indexed. Those on the values of an index that is not `sai` are Cassandra's:
//! longer ones would work here.

use quoit_model::data::{Element, Entry, MAX_MUTATION_BYTES, Run};
use quoit_model::schema::{Index, IndexTarget, Table};
use quoit_model::value::Type;
use quoit_replica::index::fits_one_write;

use crate::RequestError;

const MAX_WANTED_BYTES: usize = u16::MAX as usize;
const MAX_WRITTEN_BYTES: usize = MAX_WANTED_BYTES - 1;

/// Refuses a write that its postings make too large, or that has a value too long for an index.
pub fn check_indexed_values(table: &Table, run: &Run) -> Result<(), RequestError> {
    if !fits_one_write(table, run) {
        return Err(RequestError::Invalid(format!(
            "the write is too large: with its entries in indexes, each of which repeats the row's \
             key, it may have {} MiB in a partition",
            MAX_MUTATION_BYTES >> 20
        )));
    }
    if run.bytes().len() <= MAX_WRITTEN_BYTES {
        return Ok(());
    }
    table.indexes.iter().try_for_each(|index| {
        let kind = &table.columns[table.position_of(index)].kind;
        let longest = run.entries().filter_map(|entry| length_in(entry, index, kind)).max();
        check(index, longest.unwrap_or(0), MAX_WRITTEN_BYTES)
    })
}

/// Refuses a lookup of a value that is too long for its index.
pub fn check_wanted_value(index: &Index, value: &[u8]) -> Result<(), RequestError> {
    check(index, value.len(), MAX_WANTED_BYTES)
}

fn length_in(entry: Entry, index: &Index, kind: &Type) -> Option<usize> {
    let Some(element) = Element::of(entry) else {
        return entry.row()?.cells().find(|it| it.column == index.column).map(|it| it.value.len());
    };
    let key = || {
        let mut key = Vec::new();
        element.put_key(kind.part_types().next()?, &mut key).ok().map(|()| key.len())
    };
    match (index.target, kind) {
        _ if element.column != index.column => None,
        (IndexTarget::Keys, _) | (_, Type::Set { .. }) => key(),
        (IndexTarget::Entries, _) => Some(key()? + element.value.len()),
        _ => Some(element.value.len()),
    }
}

fn check(
    Index { name, sai_class, .. }: &Index,
    length: usize,
    limit: usize,
) -> Result<(), RequestError> {
    if length <= limit || sai_class.is_some() {
        return Ok(());
    }
    Err(RequestError::Invalid(format!(
        "a value has {length} bytes, and the limit for the index {name} is {limit}: \
         an index USING 'sai' takes longer ones"
    )))
}
