//! Elements and slices of sets and maps.

use std::ops::Range;

use quoit_model::value::Type;

use crate::Error;
use crate::binding::Datum;

/// A set's element, or a map's value.
pub(super) fn element(kind: &Type, whole: &[u8], key: &[u8]) -> Result<Option<Vec<u8>>, Error> {
    let key = Some(key.into());
    let entry = between(kind, whole, &[key.clone(), key])?;
    Ok(entry.last().copied().flatten().map(Vec::from))
}

/// A collection that is not frozen is null when it is empty, and so is its slice.
pub(super) fn slice(
    kind: &Type,
    whole: &[u8],
    bounds: &[Datum; 2],
) -> Result<Option<Vec<u8>>, Error> {
    let parts = between(kind, whole, bounds)?;
    Ok((!parts.is_empty() || !kind.is_multi_cell()).then(|| kind.join(&parts)).transpose()?)
}

fn between<'a>(
    kind: &Type,
    whole: &'a [u8],
    bounds: &[Datum; 2],
) -> Result<Vec<Option<&'a [u8]>>, Error> {
    let (parts, per_entry) = (kind.split(whole)?, kind.parts().count());
    let Range { start, end } = span(kind, whole, bounds)?;
    Ok(parts[start * per_entry..end * per_entry].into())
}

/// The positions of the entries whose keys lie between two bounds, both included.
pub(super) fn span(
    kind: &Type,
    whole: &[u8],
    [from, to]: &[Datum; 2],
) -> Result<Range<usize>, Error> {
    let keys: Vec<_> =
        kind.split(whole)?.into_iter().step_by(kind.parts().count()).flatten().collect();
    let key_type = kind.part(0).expect("a set or a map");
    let below = |from: &[u8]| keys.partition_point(|key| key_type.compare(key, from).is_lt());
    let through = |to: &[u8]| keys.partition_point(|key| key_type.compare(key, to).is_le());
    let (start, end) =
        (from.as_deref().map_or(0, below), to.as_deref().map_or(keys.len(), through));
    Ok(start..end.max(start))
}
