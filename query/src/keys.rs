//! From a plan's restrictions and their values to keys.

use std::borrow::Cow;

use quoit_cql_lite::plan::{Bound, Bounds, Choice, Slices};
use quoit_model::encoding::put_bytes;
use quoit_model::key::{Key, KeyRange, MAX_KEY_BYTES};
use quoit_model::schema::{Column, Order, Role, Table};
use quoit_model::value::{Components, list_elements, partition_key, push_sortable, sortable};
use smallvec::{SmallVec, smallvec};

use crate::Error;
use crate::binding::Bindings;

/// Limits on what the INs of one statement multiply to.
const MAX_KEYS: usize = 65_536;
const MAX_BYTES_OF_KEYS: usize = 32 << 20;

/// The same slices of each of some partitions.
pub(crate) struct Keys {
    /// In the order of their values, which is the order of the result.
    pub partitions: SmallVec<[Key; 1]>,
    /// Ascending.
    pub slices: SmallVec<[Slice; 1]>,
}

pub(crate) struct Slice {
    /// What follows [`Key::rows`].
    clustering: KeyRange,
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
    key.push(bytes);
    key
}

type Values<'a> = SmallVec<[Cow<'a, [u8]>; 1]>;

impl Keys {
    pub fn new(
        table: &Table,
        partitions: &[Choice],
        rows: &Slices,
        bindings: &Bindings,
    ) -> Result<Self, Error> {
        let mut choices = SmallVec::<[Values; 4]>::new();
        for (choice, column) in partitions.iter().chain(&rows.prefix).zip(&table.columns) {
            choices.push(values_of(choice, column, bindings)?);
        }
        let bounds = match table.columns.get(choices.len()).filter(|_| !rows.bounds.is_open()) {
            Some(column) => between(&rows.bounds, column, order_of(column), bindings)?,
            None => KeyRange::under(Key::from(&[][..])),
        };
        let mut keys = Self { partitions: SmallVec::new(), slices: SmallVec::new() };
        if count_keys(&choices, &bounds)? == 0 {
            return Ok(keys);
        }

        let (partition_choices, row_choices) = choices.split_at(partitions.len());
        for_each_combination(partition_choices, |values| {
            let key = partition_key(values).map_err(Error::invalid)?;
            if key.is_empty() {
                return Err(Error::invalid("a partition key cannot be empty"));
            }
            keys.partitions.push(Key::partition(&key));
            Ok(())
        })?;
        if !bounds.is_empty() {
            let clustering = &table.columns[partitions.len()..];
            for_each_combination(row_choices, |values| {
                slice(clustering, values, &bounds).map(|slice| keys.slices.push(slice))
            })?;
            keys.slices.sort_unstable_by(|a, b| a.clustering.start.cmp(&b.clustering.start));
        }
        Ok(keys)
    }
}

/// Ascending, without repeats.
#[inline]
pub(crate) fn values_of<'a>(
    choice: &'a Choice,
    column: &Column,
    bindings: &'a Bindings,
) -> Result<Values<'a>, Error> {
    let value = |term| bindings.required(term, &column.name);
    let values: Vec<Cow<[u8]>> = match choice {
        Choice::One(term) => return Ok(smallvec![value(term)?]),
        Choice::Several(terms) => terms.iter().map(value).collect::<Result<_, _>>()?,
        Choice::List(term) => {
            let list = value(term)?;
            let elements = list_elements(&list).map_err(Error::invalid)?;
            if elements.len() > MAX_KEYS {
                return Err(too_many_keys());
            }
            elements.into_iter().map(|element| element.to_vec().into()).collect()
        }
    };
    let mut sorted: Vec<_> =
        values.into_iter().map(|value| (sortable(&column.kind, &value), value)).collect();
    sorted.sort_by(|a, b| a.0.cmp(&b.0));
    sorted.dedup_by(|a, b| a.0 == b.0);
    Ok(sorted.into_iter().map(|(_, value)| value).collect())
}

/// The sortable forms of the values within bounds, and all that starts with them.
pub(crate) fn between(
    bounds: &Bounds,
    column: &Column,
    order: Order,
    bindings: &Bindings,
) -> Result<KeyRange, Error> {
    let place = |bound: &Option<Bound>, is_end: bool| -> Result<Key, Error> {
        let mut key = Key::from(&[][..]);
        if let Some(bound) = bound {
            push_sortable(
                &mut key,
                &column.kind,
                order,
                &bindings.required(&bound.value, &column.name)?,
            );
        }
        let inclusive = bound.as_ref().is_none_or(|bound| bound.inclusive);
        Ok(if inclusive == is_end { key.after() } else { key })
    };
    let (first, last) = match order {
        Order::Ascending => (&bounds.lower, &bounds.upper),
        Order::Descending => (&bounds.upper, &bounds.lower),
    };
    Ok(KeyRange { start: place(first, false)?, end: place(last, true)? })
}

#[inline]
pub(crate) fn order_of(column: &Column) -> Order {
    if let Role::Clustering(order) = column.role { order } else { Order::Ascending }
}

#[inline]
fn slice(columns: &[Column], values: &[&[u8]], bounds: &KeyRange) -> Result<Slice, Error> {
    let length: usize = values.iter().map(|value| value.len()).sum();
    if length > MAX_KEY_BYTES {
        return Err(Error::Invalid(format!(
            "the clustering values have {length} bytes, and the limit is {MAX_KEY_BYTES}"
        )));
    }
    let (mut prefix, mut is_exact) = (Key::from(&[][..]), true);
    for (column, value) in columns.iter().zip(values) {
        is_exact &= push_sortable(&mut prefix, &column.kind, order_of(column), value);
    }
    let spelling = (!is_exact).then(|| {
        let mut spelling = Vec::new();
        values.iter().for_each(|value| put_bytes(&mut spelling, value));
        spelling
    });
    let end = extended(Key::from(&prefix[..]), &bounds.end);
    Ok(Slice { clustering: KeyRange { start: extended(prefix, &bounds.start), end }, spelling })
}

#[inline]
fn count_keys(choices: &[Values], bounds: &KeyRange) -> Result<usize, Error> {
    let count = choices.iter().map(Values::len).fold(1, usize::saturating_mul);
    let longest = |values: &Values| values.iter().map(|value| value.len()).max().unwrap_or(0);
    let length =
        || choices.iter().map(longest).sum::<usize>() + bounds.start.len() + bounds.end.len();
    if count > MAX_KEYS || count > 1 && count * length() > MAX_BYTES_OF_KEYS {
        return Err(too_many_keys());
    }
    Ok(count)
}

fn too_many_keys() -> Error {
    Error::Invalid(format!(
        "the IN restrictions multiply to more than the limit of {MAX_KEYS} keys, or {} MiB of them",
        MAX_BYTES_OF_KEYS >> 20
    ))
}

/// Visits each way to take one value for every column. The last column varies fastest.
#[inline]
fn for_each_combination(
    choices: &[Values],
    mut visit: impl FnMut(&[&[u8]]) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut picks: SmallVec<[usize; 4]> = smallvec![0; choices.len()];
    loop {
        visit(
            &choices
                .iter()
                .zip(&picks)
                .map(|(values, &pick)| &values[pick][..])
                .collect::<Components>(),
        )?;
        let Some(column) =
            (0..picks.len()).rfind(|&column| picks[column] + 1 < choices[column].len())
        else {
            return Ok(());
        };
        picks[column] += 1;
        picks[column + 1..].fill(0);
    }
}
