//! Lists, sets and maps: a count, then each element after its length, all big-endian `i32`s.

use super::InvalidValue;
use crate::encoding::Reader;

/// Serializes a list, or a set whose elements are in order.
pub fn serialize_list(elements: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    serialize(elements, |out, element| put_element(out, element.as_ref()))
}

/// Serializes a map whose keys are in order.
pub fn serialize_map(
    pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>,
) -> Vec<u8> {
    serialize(pairs, |out, (key, value)| {
        put_element(out, key.as_ref());
        put_element(out, value.as_ref());
    })
}

fn serialize<T>(items: impl IntoIterator<Item = T>, put: impl Fn(&mut Vec<u8>, T)) -> Vec<u8> {
    let mut out = vec![0; 4];
    let mut count = 0i32;
    for item in items {
        put(&mut out, item);
        count += 1;
    }
    out[..4].copy_from_slice(&count.to_be_bytes());
    out
}

fn put_element(out: &mut Vec<u8>, element: &[u8]) {
    out.extend_from_slice(&(element.len() as i32).to_be_bytes());
    out.extend_from_slice(element);
}

/// The elements of a list or a set.
pub fn list_elements(value: &[u8]) -> Result<Vec<&[u8]>, InvalidValue> {
    elements(value, 1)
}

/// All the elements of a collection that has `per_item` for each item that it counts.
pub(super) fn elements(value: &[u8], per_item: usize) -> Result<Vec<&[u8]>, InvalidValue> {
    let length = |reader: &mut Reader| {
        let length = i32::from_be_bytes(reader.array().map_err(InvalidValue::new)?);
        usize::try_from(length).map_err(|_| InvalidValue::new("a collection cannot hold null"))
    };
    let mut reader = Reader(value);
    let mut elements = Vec::new();
    for _ in 0..length(&mut reader)? * per_item {
        let length = length(&mut reader)?;
        elements.push(reader.take(length).map_err(InvalidValue::new)?);
    }
    if reader.is_empty() {
        Ok(elements)
    } else {
        Err(InvalidValue::new("bytes follow its last element"))
    }
}
