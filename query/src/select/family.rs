//! What a SELECT asks of families, and the values that it makes of their versions.

use std::sync::Arc;

use quoit_cql_lite::plan::{FamilyPart, Qualifiers, Select, Term, Versions};
use quoit_model::data::{Focus, Version, Want};
use quoit_model::value::{serialize_list, serialize_map, serialize_tuple};

use super::quota::positive;
use crate::Error;
use crate::binding::{Bindings, Datum};
use crate::functions::null_key;

const QUALIFIER_COUNT: &str = "the count in page()";
const VERSION_COUNT: &str = "the count in versions()";

/// A plan's parts of families, with their markers' values.
pub(super) struct Wanted {
    /// One for each part.
    pub wants: Vec<Want>,
    /// All of them together, for the replicas. A table with no family has none.
    pub focus: Option<Arc<Focus>>,
}

impl Wanted {
    /// With `at_once`, one read also tells for certain which rows exist.
    #[inline]
    pub fn new(plan: &Select, bindings: &Bindings, at_once: bool) -> Result<Self, Error> {
        let mut wants = Vec::with_capacity(plan.families.len());
        for part in &plan.families {
            wants.push(want(part, plan, bindings)?);
        }
        let firsts = Want::first_of_each(&plan.table).filter(|_| at_once);
        Ok(Self { focus: Focus::new(&plan.table, wants.iter().cloned().chain(firsts)), wants })
    }
}

fn want(part: &FamilyPart, plan: &Select, bindings: &Bindings) -> Result<Want, Error> {
    let whole = Want::family(plan.table.columns[part.column].id);
    let chosen = match &part.qualifiers {
        Qualifiers::All => whole,
        Qualifiers::One(term) => whole.only(&bindings.evaluate(term, None)?.ok_or_else(null_key)?),
        Qualifiers::Between([first, last]) => whole
            .between(optional(first, bindings)?.as_deref(), optional(last, bindings)?.as_deref()),
        Qualifiers::Page { after, count } => {
            let count = positive(bindings.number(count, QUALIFIER_COUNT)?, QUALIFIER_COUNT)?;
            whole.page(optional(after, bindings)?.as_deref(), count)
        }
    };
    let Some(Versions { from, to, count }) = &part.versions else { return Ok(chosen) };
    let time = |term| number(term, "a time in versions()", bindings);
    let (from, to) = (time(from)?.map(i64::from_be_bytes), time(to)?.map(i64::from_be_bytes));
    let count = number(count, VERSION_COUNT, bindings)?.map(|it| positive(it, VERSION_COUNT));
    Ok(chosen.versions(from, to, count.transpose()?))
}

/// Unset is the same as null.
fn optional<'t>(term: &'t Term, bindings: &'t Bindings) -> Result<Datum<'t>, Error> {
    if bindings.is_unset(term) { Ok(None) } else { bindings.evaluate(term, None) }
}

fn number<const N: usize>(
    term: &Term,
    place: &str,
    bindings: &Bindings,
) -> Result<Option<[u8; N]>, Error> {
    optional(term, bindings)?.map(|_| bindings.number(term, place)).transpose()
}

/// The value of `versions()`, `page()` or `f['q']`. With no version to show, it is null.
pub(super) fn value<'a>(
    part: &FamilyPart,
    mut versions: impl Iterator<Item = Version<'a>>,
) -> Option<Vec<u8>> {
    match (&part.versions, &part.qualifiers) {
        (None, Qualifiers::One(_)) => return versions.next().map(|it| it.value.into()),
        (None, _) => return newest(versions),
        (Some(_), _) => {}
    }
    let versions = Vec::from_iter(versions);
    let mut histories = versions.chunk_by(|a, b| a.qualifier == b.qualifier).peekable();
    let first = histories.peek()?;
    Some(match part.qualifiers {
        Qualifiers::One(_) => history(first),
        _ => serialize_map(histories.map(|it| (&it[0].qualifier[..], history(it)))),
    })
}

/// The map that has these versions, which are one for each qualifier.
pub(super) fn newest<'a>(versions: impl Iterator<Item = Version<'a>>) -> Option<Vec<u8>> {
    let mut entries = versions.map(|version| (version.qualifier, version.value)).peekable();
    entries.peek().is_some().then(|| serialize_map(entries))
}

fn history(versions: &[Version]) -> Vec<u8> {
    serialize_list(versions.iter().map(|Version { stamp, value, .. }| {
        serialize_tuple([Some(&stamp.timestamp.to_be_bytes()[..]), Some(value)])
    }))
}
