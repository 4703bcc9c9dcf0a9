//! The form of collections, vectors, tuples and user types.

use super::{Key, Malformed, Order, Reader, Type, mask_of, push_sortable, take_sortable};

/// Both lie below the markers that start a value.
const END: u8 = 0x38;
const NULL: u8 = 0x3e;

/// Nulls at the end are left out, so a value keeps its form when its type gains a field.
/// The first part always stays, as a value with none would be the empty one.
pub(super) fn push_parts(key: &mut Key, kind: &Type, order: Order, value: &[u8]) -> bool {
    let parts = kind.split(value).unwrap_or_default();
    let length =
        parts.iter().rposition(Option::is_some).map_or(parts.len().min(1), |last| last + 1);
    // A null, and the size of a vector's element, also have several spellings.
    let mut is_exact =
        kind.is_collection() || kind.join(&parts[..length]).is_ok_and(|it| it == value);
    for (part, kind) in parts[..length].iter().zip(kind.part_types()) {
        match part {
            Some(part) => is_exact &= push_sortable(key, kind, order, part),
            None => key.push(&[NULL ^ mask_of(order)]),
        }
    }
    key.push(&[END ^ mask_of(order)]);
    is_exact
}

pub(super) fn take_parts(
    key: &mut Reader<'_>,
    kind: &Type,
    order: Order,
    out: &mut Vec<u8>,
) -> Result<(), Malformed> {
    let mut parts = Vec::new();
    // The types go round without end, so only END stops this, and `join` refuses further fields.
    for kind in kind.part_types() {
        match Reader(key.0).u8()? ^ mask_of(order) {
            END => break,
            NULL => parts.push(key.u8().map(|_| None)?),
            _ => {
                let mut part = Vec::new();
                take_sortable(key, kind, order, &mut part)?;
                parts.push(Some(part));
            }
        }
    }
    key.u8()?;
    out.extend(kind.join(&parts).map_err(|_| Malformed("a key's parts do not fit its type"))?);
    Ok(())
}
