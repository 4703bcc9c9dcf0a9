//! From a plan's restrictions and their values to keys.

mod bounds;
mod choices;

use std::borrow::Cow;

use quoit_cql_lite::plan::{Choice, Select, Slices};
use quoit_model::encoding::{Reader, put_bytes};
use quoit_model::key::{Key, KeyRange, MAX_KEY_BYTES, RowKey};
use quoit_model::schema::{Column, Order, Role, Table};
use quoit_model::value::json::row_to_json;
use quoit_model::value::{partition_key, push_sortable, split_partition_key, take_sortable};
use smallvec::{SmallVec, smallvec};

use crate::Error;
use crate::binding::Bindings;
pub(crate) use bounds::{Ranges, between, includes};
pub(crate) use choices::values_of;
use choices::{Alternatives, for_each_combination};

/// Limits on what the INs of one statement multiply to.
const MAX_KEYS: usize = 65_536;
const MAX_BYTES_OF_KEYS: usize = 32 << 20;

/// The same slices of each of some partitions.
pub(crate) struct Keys {
    /// In the order of their values, which is the order of the result.
    pub partitions: SmallVec<[Key; 1]>,
    /// Ascending, and apart.
    pub slices: SmallVec<[Slice; 1]>,
}

pub(crate) struct Slice {
    /// What follows [`Key::rows`].
    pub clustering: KeyRange,
    /// The clustering values as given, if the key alone would not give them back.
    pub spelling: Option<Vec<u8>>,
}

impl Slice {
    /// The key of the row, if every clustering column has a value.
    #[inline]
    pub fn start(&self, partition: &Key) -> Key {
        extended(partition.rows(), &self.clustering.start)
    }

    #[inline]
    pub fn range(&self, partition: &Key) -> KeyRange {
        KeyRange {
            start: self.start(partition),
            end: extended(partition.rows(), &self.clustering.end),
        }
    }
}

#[inline]
fn extended(mut key: Key, bytes: &[u8]) -> Key {
    if !bytes.is_empty() {
        key.push(bytes);
    }
    key
}

#[inline]
fn no_key() -> Key {
    Key::from(&[][..])
}

#[inline]
pub(crate) fn order_of(column: &Column) -> Order {
    if let Role::Clustering(order) = column.role { order } else { Order::Ascending }
}

/// A row's primary key as JSON. That of a static row is its partition key.
pub(crate) fn show_key(table: &Table, row: &Key) -> Result<String, Error> {
    let key = RowKey::parse(row)?;
    let partition = split_partition_key(key.partition_key, table.partition_key().len())?;
    let mut values: Vec<_> = partition.into_iter().map(Vec::from).collect();
    if let Some(mut rest) = key.clustering.map(Reader) {
        for column in table.clustering() {
            let mut value = Vec::new();
            take_sortable(&mut rest, &column.kind, order_of(column), &mut value)?;
            values.push(value);
        }
    }
    let columns = table.columns.iter().zip(&values);
    Ok(row_to_json(columns.map(|(it, value)| (&it.name[..], &it.kind, Some(&value[..]))))?)
}

impl Keys {
    /// The keys to write to.
    #[inline]
    pub fn new(
        table: &Table,
        partitions: &[Choice],
        rows: &Slices,
        bindings: &Bindings,
    ) -> Result<Self, Error> {
        Self::within(MAX_KEY_BYTES, table, partitions, rows, bindings)
    }

    /// A read may ask for a row that is too long to exist. A scan has no `partitions`, and gets
    /// only slices.
    #[inline]
    pub fn to_read(plan: &Select, bindings: &Bindings) -> Result<Self, Error> {
        Self::within(usize::MAX, &plan.table, &plan.partitions, &plan.rows, bindings)
    }

    #[inline]
    fn within(
        max_clustering_bytes: usize,
        table: &Table,
        partitions: &[Choice],
        rows: &Slices,
        bindings: &Bindings,
    ) -> Result<Self, Error> {
        let mut keys = Self { partitions: SmallVec::new(), slices: SmallVec::new() };
        let is_one = |choice: &Choice| matches!(choice, Choice::One(_));
        let has_one_way = partitions.iter().chain(&rows.prefix).all(is_one);
        if has_one_way && !partitions.is_empty() && rows.bounds.is_open() {
            keys.add_one(max_clustering_bytes, table, (partitions, &rows.prefix), bindings)?;
        } else {
            keys.add_all(max_clustering_bytes, table, (partitions, rows), bindings)?;
        }
        Ok(keys)
    }

    /// Most statements have no IN and no bounds, and so nothing to combine or to sort.
    fn add_one(
        &mut self,
        max_clustering_bytes: usize,
        table: &Table,
        (partition, prefix): (&[Choice], &[Choice]),
        bindings: &Bindings,
    ) -> Result<(), Error> {
        let mut values = SmallVec::<[Cow<[u8]>; 4]>::new();
        for (choice, column) in partition.iter().chain(prefix).zip(&table.columns) {
            if let Choice::One(term) = choice {
                values.push(bindings.required(term, &column.name)?);
            }
        }
        let (partition, row) = values.split_at(partition.len());
        self.add_partition(partition)?;
        let columns = &table.columns[partition.len()..];
        let (prefix, spelling) = clustering_prefix(columns, row, max_clustering_bytes)?;
        self.slices.push(Slice { clustering: KeyRange::under(prefix), spelling });
        Ok(())
    }

    fn add_all(
        &mut self,
        max_clustering_bytes: usize,
        table: &Table,
        (partitions, rows): (&[Choice], &Slices),
        bindings: &Bindings,
    ) -> Result<(), Error> {
        let mut choices = SmallVec::<[Alternatives; 4]>::new();
        for (index, choice) in partitions.iter().enumerate() {
            choices.push(Alternatives::new(choice, &table.columns[index..], bindings)?);
        }
        let clustering = &table.columns[table.partition_key().len()..];
        let mut unset = clustering;
        for choice in &rows.prefix {
            choices.push(Alternatives::new(choice, unset, bindings)?);
            unset = &unset[choice.width()..];
        }
        let endings: Ranges = match rows.bounds.is_open() {
            true => smallvec![KeyRange::under(no_key())],
            false => between(&rows.bounds, unset, order_of, bindings)?,
        };
        if count_keys(&choices, &endings)? == 0 {
            return Ok(());
        }

        let (partition_choices, row_choices) = choices.split_at(partitions.len());
        if !partitions.is_empty() {
            for_each_combination(partition_choices, |values| self.add_partition(values))?;
        }
        for_each_combination(row_choices, |values| {
            let (prefix, mut spelling) =
                clustering_prefix(clustering, values, max_clustering_bytes)?;
            for KeyRange { start, end } in &endings {
                let [start, end] = [start, end].map(|it| extended(prefix.clone(), it));
                let clustering = KeyRange { start, end };
                self.slices.push(Slice { clustering, spelling: spelling.take() });
            }
            Ok(())
        })?;
        self.slices.sort_unstable_by(|a, b| a.clustering.start.cmp(&b.clustering.start));
        Ok(())
    }

    #[inline]
    fn add_partition(&mut self, values: &[impl AsRef<[u8]>]) -> Result<(), Error> {
        let key = partition_key(values).map_err(Error::invalid)?;
        if key.is_empty() {
            return Err(Error::invalid("a partition key cannot be empty"));
        }
        self.partitions.push(Key::partition(&key));
        Ok(())
    }
}

/// The sortable form of some first clustering values, and their [`Slice::spelling`].
#[inline]
fn clustering_prefix(
    columns: &[Column],
    values: &[impl AsRef<[u8]>],
    max_bytes: usize,
) -> Result<(Key, Option<Vec<u8>>), Error> {
    let values = values.iter().map(AsRef::as_ref);
    let length: usize = values.clone().map(<[u8]>::len).sum();
    if length > max_bytes {
        return Err(Error::Invalid(format!(
            "the clustering values have {length} bytes, and the limit is {max_bytes}"
        )));
    }
    let (mut prefix, mut is_exact) = (no_key(), true);
    for (column, value) in columns.iter().zip(values.clone()) {
        is_exact &= push_sortable(&mut prefix, &column.kind, order_of(column), value);
    }
    let spelling = (!is_exact).then(|| {
        let mut spelling = Vec::new();
        values.for_each(|value| put_bytes(&mut spelling, value));
        spelling
    });
    Ok((prefix, spelling))
}

/// Counts the combinations of `choices`, and refuses too many before any is made.
#[inline]
fn count_keys(choices: &[Alternatives], endings: &[KeyRange]) -> Result<usize, Error> {
    let count = choices.iter().map(Alternatives::count).fold(1, usize::saturating_mul);
    let ranges = count.saturating_mul(endings.len().max(1));
    let length = || {
        let ending = endings.iter().map(|range| range.start.len() + range.end.len()).max();
        choices.iter().map(Alternatives::longest).chain(ending).sum::<usize>()
    };
    if ranges > MAX_KEYS || ranges > 1 && ranges * length() > MAX_BYTES_OF_KEYS {
        return Err(too_many_keys());
    }
    Ok(count)
}

fn too_many_keys() -> Error {
    Error::Invalid(format!(
        "the restrictions multiply to more than the limit of {MAX_KEYS} keys, or {} MiB of them",
        MAX_BYTES_OF_KEYS >> 20
    ))
}
