//! Takes the outermost level of some JSON apart. The values stay text until their types are known,
//! so no nesting is followed further than a type goes.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::problem::{Code, Problem};

/// As many values as a statement can take.
const MAX_MEMBERS: usize = u16::MAX as usize;
/// Editors on Windows start a file with it.
pub(super) const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Deserialize)]
pub(super) struct Name<'a>(#[serde(borrow)] pub Cow<'a, str>);

pub(super) enum Composite<'a> {
    Array(Vec<&'a RawValue>),
    Object(Vec<(Name<'a>, &'a RawValue)>),
}

#[inline]
pub(super) fn unmarked(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes)
}

pub(super) fn parse<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Problem> {
    let text = str::from_utf8(unmarked(bytes));
    let text = text.map_err(|_| Code::Malformed.because("JSON must be UTF-8"))?;
    serde_json::from_str(text).map_err(|error| match error.is_data() {
        true => Code::Invalid.because(format!("the JSON has the wrong shape: {error}")),
        false => Code::Malformed.because(format!("it is not JSON: {error}")),
    })
}

#[inline]
pub(super) fn object(bytes: &[u8]) -> Result<Vec<(Name<'_>, &RawValue)>, Problem> {
    match parse(bytes)? {
        Composite::Object(members) => Ok(members),
        Composite::Array(_) => Err(Code::Invalid.because("a row is an object of columns")),
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Composite<'a> {
    fn deserialize<D: Deserializer<'de>>(json: D) -> Result<Self, D::Error> {
        json.deserialize_any(Outermost)
    }
}

struct Outermost;

impl<'a> Visitor<'a> for Outermost {
    type Value = Composite<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        gather(|| items.next_element()).map(Composite::Array)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<Self::Value, A::Error> {
        gather(|| members.next_entry()).map(Composite::Object)
    }
}

fn gather<T, E: Error>(mut next: impl FnMut() -> Result<Option<T>, E>) -> Result<Vec<T>, E> {
    let mut all = Vec::with_capacity(8);
    while let Some(one) = next()? {
        if all.len() == MAX_MEMBERS {
            return Err(E::custom(format!("it has more than {MAX_MEMBERS} values")));
        }
        all.push(one);
    }
    Ok(all)
}
