//! Values that are made of others. Every number here is a big-endian `i32`.
//!
//! ```text
//! list, set          a count, then each element after its length
//! map                a count, then each key and value after its length
//! tuple, user type   each field after its length, or -1 for null; the last ones may be missing
//! vector             its elements, each after a variable-length size unless all have the same
//! ```

use std::collections::BTreeMap;

use super::{InvalidValue, Type, sortable, vint};
use crate::encoding::Reader;

/// The elements of a list, set or vector, a map's keys and values in turn, or fields.
/// Only a field can be null.
pub type Parts<'a> = Vec<Option<&'a [u8]>>;

/// Serializes a list, or a set whose elements are in order.
pub fn serialize_list(elements: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    counted(elements, |out, element| put_part(out, Some(element.as_ref())))
}

/// Only a result can be such a list, as that of the TTLs of a collection's elements.
pub fn serialize_list_with_nulls(
    elements: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>,
) -> Vec<u8> {
    counted(elements, |out, element| put_part(out, element.as_ref().map(AsRef::as_ref)))
}

/// Serializes a map whose keys are in order.
pub fn serialize_map(
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
) -> Vec<u8> {
    counted(pairs, |out, (key, value)| {
        put_part(out, Some(key.as_ref()));
        put_part(out, Some(value.as_ref()));
    })
}

/// Serializes a tuple, or a value of a user type.
pub fn serialize_tuple(fields: impl IntoIterator<Item = Option<impl AsRef<[u8]>>>) -> Vec<u8> {
    let mut out = Vec::new();
    fields.into_iter().for_each(|field| put_part(&mut out, field.as_ref().map(AsRef::as_ref)));
    out
}

fn counted<T>(items: impl IntoIterator<Item = T>, put: impl Fn(&mut Vec<u8>, T)) -> Vec<u8> {
    let mut out = vec![0; 4];
    let mut count = 0i32;
    for item in items {
        put(&mut out, item);
        count += 1;
    }
    out[..4].copy_from_slice(&count.to_be_bytes());
    out
}

fn put_part(out: &mut Vec<u8>, part: Option<&[u8]>) {
    out.extend_from_slice(&part.map_or(-1, |part| part.len() as i32).to_be_bytes());
    out.extend_from_slice(part.unwrap_or_default());
}

/// The elements of a list or a set.
pub fn list_elements(value: &[u8]) -> Result<Vec<&[u8]>, InvalidValue> {
    elements(value, 1)
}

/// The elements of a set, or of a list that may have been made with nulls.
pub(super) fn elements_with_nulls(value: &[u8]) -> Result<Parts<'_>, InvalidValue> {
    tuple_fields(value.get(4..).unwrap_or_default())
}

/// Those of them that are not null.
pub fn present_elements(value: &[u8]) -> Result<impl Iterator<Item = &[u8]>, InvalidValue> {
    Ok(elements_with_nulls(value)?.into_iter().flatten())
}

/// The keys and values of a map.
pub fn map_entries(value: &[u8]) -> Result<Vec<[&[u8]; 2]>, InvalidValue> {
    Ok(elements(value, 2)?.as_chunks().0.into())
}

/// The fields of a tuple or a user type's value. There may be fewer than the type has.
pub fn tuple_fields(value: &[u8]) -> Result<Parts<'_>, InvalidValue> {
    let (mut reader, mut fields) = (Reader(value), Vec::new());
    while !reader.is_empty() {
        fields.push(take_part(&mut reader)?);
    }
    Ok(fields)
}

/// All the elements of a collection that has `per_item` for each item that it counts.
fn elements(value: &[u8], per_item: usize) -> Result<Vec<&[u8]>, InvalidValue> {
    let mut reader = Reader(value);
    let count = take_length(&mut reader)?.ok_or(InvalidValue::new("its count is negative"))?;
    let elements = (0..count * per_item).map(|_| take_part(&mut reader)?.ok_or_else(holds_null));
    let elements = elements.collect::<Result<_, _>>()?;
    finish(&reader).map(|()| elements)
}

fn take_length(reader: &mut Reader) -> Result<Option<usize>, InvalidValue> {
    Ok(i32::from_be_bytes(reader.array().map_err(InvalidValue::new)?).try_into().ok())
}

fn take_part<'a>(reader: &mut Reader<'a>) -> Result<Option<&'a [u8]>, InvalidValue> {
    take_length(reader)?.map(|length| reader.take(length).map_err(InvalidValue::new)).transpose()
}

fn finish(reader: &Reader) -> Result<(), InvalidValue> {
    reader.is_empty().then_some(()).ok_or_else(|| "bytes follow its last element".into())
}

fn holds_null() -> InvalidValue {
    "a collection or a vector cannot hold null".into()
}

impl Type {
    /// Takes a value of a composite type apart. The parts themselves are not checked.
    pub fn split<'a>(&self, value: &'a [u8]) -> Result<Parts<'a>, InvalidValue> {
        let present = |elements: Vec<_>| elements.into_iter().map(Some).collect();
        match self {
            Self::List { .. } | Self::Set { .. } => elements(value, 1).map(present),
            Self::Map { .. } => elements(value, 2).map(present),
            Self::Vector { element, dimension } => {
                let (mut reader, width) = (Reader(value), element.width_in_vector());
                let next = |_| {
                    let length = width.map_or_else(|| vint::take(&mut reader), |it| Ok(it as u64));
                    reader.take(length?.try_into().unwrap_or(usize::MAX)).map(Some)
                };
                let parts = (0..*dimension).map(next).collect::<Result<_, _>>();
                let parts = parts.map_err(|_| format!("it needs {dimension} elements"))?;
                finish(&reader).map(|()| parts)
            }
            _ => tuple_fields(value).and_then(|fields| self.check_fields(&fields).map(|()| fields)),
        }
    }

    /// Makes a value of a composite type from valid parts. Sets and maps are put in order, and
    /// of equal elements or keys the first stays, with the last one's value.
    pub fn pack(&self, parts: &[Option<impl AsRef<[u8]>>]) -> Result<Vec<u8>, InvalidValue> {
        match self {
            Self::Set { element, .. } => {
                let pairs = without_nulls(parts)?.into_iter().map(|element| [element; 2]);
                Ok(serialize_list(in_order(element, pairs).map(|(element, _)| element)))
            }
            Self::Map { key, .. } => {
                let parts = without_nulls(parts)?;
                Ok(serialize_map(in_order(key, parts.as_chunks().0.iter().copied())))
            }
            _ => self.join(parts),
        }
    }

    /// As [`Self::pack`], for parts that are in order.
    pub fn join(&self, parts: &[Option<impl AsRef<[u8]>>]) -> Result<Vec<u8>, InvalidValue> {
        match self {
            Self::List { .. } | Self::Set { .. } => without_nulls(parts).map(serialize_list),
            Self::Map { .. } => {
                let parts = without_nulls(parts)?;
                Ok(serialize_map(parts.as_chunks().0.iter().map(|[key, value]| (key, value))))
            }
            Self::Vector { element, dimension } => {
                join_vector(element, *dimension, &without_nulls(parts)?)
            }
            _ => {
                self.check_fields(parts)?;
                Ok(serialize_tuple(parts.iter().map(Option::as_ref)))
            }
        }
    }

    /// The type of each of a value's parts in turn.
    pub fn part_types(&self) -> impl Iterator<Item = &Self> {
        self.parts().cycle()
    }

    fn check_fields<T>(&self, fields: &[T]) -> Result<(), InvalidValue> {
        match fields.len().checked_sub(1).is_none_or(|last| self.part(last).is_some()) {
            true => Ok(()),
            false => Err(format!("it has more than {} fields", self.parts().count()).into()),
        }
    }

    /// Cassandra gives a size to each element of some types whose values all have the same.
    pub(super) fn width_in_vector(&self) -> Option<usize> {
        match self {
            Self::TinyInt | Self::SmallInt | Self::Date | Self::Time => None,
            Self::Vector { element, dimension } => {
                Some(element.width_in_vector()?.saturating_mul(*dimension))
            }
            _ => self.width(),
        }
    }
}

fn without_nulls(parts: &[Option<impl AsRef<[u8]>>]) -> Result<Vec<&[u8]>, InvalidValue> {
    parts.iter().map(|part| part.as_ref().map(AsRef::as_ref).ok_or_else(holds_null)).collect()
}

fn in_order<'a>(
    key: &Type,
    pairs: impl Iterator<Item = [&'a [u8]; 2]>,
) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
    let mut sorted = BTreeMap::new();
    for [name, value] in pairs {
        sorted.entry(sortable(key, name)).or_insert((name, value)).1 = value;
    }
    sorted.into_values()
}

fn join_vector(kind: &Type, dimension: usize, elements: &[&[u8]]) -> Result<Vec<u8>, InvalidValue> {
    if elements.len() != dimension {
        return Err(format!("it has {} elements and needs {dimension}", elements.len()).into());
    }
    let mut out = Vec::new();
    for element in elements {
        match kind.width_in_vector() {
            Some(width) if width != element.len() => {
                return Err("a vector cannot hold an empty value".into());
            }
            Some(_) => {}
            None => vint::put(&mut out, element.len() as u64),
        }
        out.extend_from_slice(element);
    }
    Ok(out)
}
