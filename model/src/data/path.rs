//! What an element's path is for each type, and the value that a column's elements make.
//!
//! ```text
//! set, map   the member or the key, in its sortable form
//! list       0x40  a moment (8 bytes)  the node whose moment it is (4)  a number in the write (4)
//! user type  0x40  the field's position (2 bytes)
//! ```

use super::Element;
use crate::Origin;
use crate::encoding::{Malformed, Reader};
use crate::key::Key;
use crate::schema::Order;
use crate::value::{
    Type, push_sortable, serialize_list, serialize_map, serialize_tuple, take_sortable,
};

const PRESENT: u8 = 0x40;

/// An element's place in its column.
#[derive(Clone, Debug)]
pub struct Path {
    pub bytes: Key,
    /// As [`Element::path_spelling`].
    pub spelling: Vec<u8>,
}

impl Path {
    /// Of a set's member or a map's key, which is a valid value of `kind`.
    pub fn of_key(kind: &Type, key: &[u8]) -> Self {
        let mut path = Self::from(&[][..]);
        if !push_sortable(&mut path.bytes, kind, Order::Ascending, key) {
            path.spelling = key.into();
        }
        path
    }

    pub fn of_field(position: usize) -> Self {
        let [high, low] = (position as u16).to_be_bytes();
        Self::from(&[PRESENT, high, low][..])
    }

    /// Of a list's element. Appending takes a moment that its node has never given before, and
    /// prepending the negative of one, so neither needs to read the list.
    pub fn in_list((moment, origin): (i64, Origin), number: usize) -> Self {
        let mut path = Self::from(&[PRESENT][..]);
        path.bytes.push(&(moment ^ i64::MIN).to_be_bytes());
        path.bytes.push(&origin.0.to_be_bytes());
        path.bytes.push(&(number as u32).to_be_bytes());
        path
    }
}

impl From<&[u8]> for Path {
    fn from(bytes: &[u8]) -> Self {
        Self { bytes: bytes.into(), spelling: Vec::new() }
    }
}

impl Element<'_> {
    /// Appends the member of a set, or the key of a map, whose members or keys are of `kind`.
    pub fn put_key(&self, kind: &Type, out: &mut Vec<u8>) -> Result<(), Malformed> {
        if self.path_spelling.is_empty() {
            return take_sortable(&mut Reader(self.path), kind, Order::Ascending, out);
        }
        out.extend_from_slice(self.path_spelling);
        Ok(())
    }

    /// The position of a user type's field.
    pub fn field(&self) -> Result<usize, Malformed> {
        match *self.path {
            [PRESENT, high, low] => Ok(u16::from_be_bytes([high, low]).into()),
            _ => Err(Malformed("an element names no field")),
        }
    }
}

/// The value that a column's live elements make, given in order. With none, it is null.
pub fn assemble<'a>(
    kind: &Type,
    elements: impl IntoIterator<Item = Element<'a>>,
) -> Result<Option<Vec<u8>>, Malformed> {
    let mut elements = elements.into_iter().peekable();
    if elements.peek().is_none() {
        return Ok(None);
    }
    Ok(Some(match kind {
        Type::Set { element: key, .. } | Type::Map { key, .. } => {
            let (mut keys, mut entries) = (Vec::new(), Vec::new());
            for element in elements {
                let start = keys.len();
                element.put_key(key, &mut keys)?;
                entries.push((start..keys.len(), element.value));
            }
            let entries = entries.into_iter().map(|(key, value)| (&keys[key], value));
            match kind {
                Type::Set { .. } => serialize_list(entries.map(|(member, _)| member)),
                _ => serialize_map(entries),
            }
        }
        Type::User { definition, .. } => {
            let mut fields = vec![None; definition.fields.len()];
            for element in elements {
                // Another node may know of a field that this one has yet to hear of.
                if let Some(field) = fields.get_mut(element.field()?) {
                    *field = Some(element.value);
                }
            }
            serialize_tuple(fields)
        }
        _ => serialize_list(elements.map(|element| element.value)),
    }))
}
