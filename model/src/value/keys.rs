//! Partition keys, as they are hashed to tokens.
//!
//! A key of one column is that column's value. With more, each value comes after its length, a
//! big-endian `u16`, and before a zero byte.

use smallvec::SmallVec;

use super::{InvalidValue, push_sortable};
use crate::encoding::{Malformed, Reader};
use crate::key::{Key, MAX_KEY_BYTES};
use crate::schema::{Role, Table};

pub type PartitionKey = SmallVec<[u8; 48]>;

/// The values of a partition key's columns.
pub type Components<'a> = SmallVec<[&'a [u8]; 4]>;

#[inline]
pub fn partition_key(values: &[impl AsRef<[u8]>]) -> Result<PartitionKey, InvalidValue> {
    let mut key = PartitionKey::new();
    match values {
        [only] => key.extend_from_slice(only.as_ref()),
        _ => {
            for value in values.iter().map(AsRef::as_ref) {
                key.extend_from_slice(&(value.len() as u16).to_be_bytes());
                key.extend_from_slice(value);
                key.push(0);
            }
        }
    }
    match key.len() {
        ..=MAX_KEY_BYTES => Ok(key),
        length => Err(InvalidValue(format!(
            "the partition key has {length} bytes, and the limit is {MAX_KEY_BYTES}"
        ))),
    }
}

#[inline]
pub fn split_partition_key(key: &[u8], columns: usize) -> Result<Components<'_>, Malformed> {
    if columns == 1 {
        return Ok(Components::from_slice(&[key]));
    }
    let mut reader = Reader(key);
    let component = |_| {
        let length = u16::from_be_bytes(reader.array()?);
        let value = reader.take(length.into())?;
        reader.u8().map(|_| value)
    };
    (0..columns).map(component).collect()
}

/// The key of the row with these values for its primary key. They must be valid, and short.
pub fn row_key(table: &Table, values: &[&[u8]]) -> Key {
    let (partition, clustering) = values.split_at(table.partition_key().len());
    let mut key = Key::partition(&partition_key(partition).expect("a key within the limit")).rows();
    for (column, value) in table.clustering().iter().zip(clustering) {
        if let Role::Clustering(order) = column.role {
            push_sortable(&mut key, &column.kind, order, value);
        }
    }
    key
}
