//! The functions that give null if any argument is null.

use std::borrow::Cow;

use quoit_cql_lite::plan::Function;
use quoit_model::Token;
use quoit_model::value::{
    Type, json, map_entries, moment, partition_key, present_elements, serialize_list, timeuuid,
    tuple_fields,
};

use super::effort::Effort;
use super::{Accumulator, Surroundings, numbers, parts};
use crate::Error;

/// The arguments are valid, and none is null.
pub(super) fn call(
    function: &Function,
    arguments: &[Cow<'_, [u8]>],
    surroundings: &dyn Surroundings,
    effort: &mut Effort,
) -> Result<Option<Vec<u8>>, Error> {
    let random_uuid = || uuid::Builder::from_random_bytes(surroundings.random()).into_uuid();
    let first = arguments.first().map_or(&[][..], |first| first);
    let millis = || moment::unix_millis(first);
    let convert = |kind| millis().map(|millis| moment::encode(kind, millis)).transpose();
    let side =
        |side: usize| map_entries(first).map(|all| serialize_list(all.iter().map(|it| it[side])));
    Ok(match function {
        Function::Token => {
            let key = partition_key(arguments)?;
            Some(if key.is_empty() { Token::MIN } else { Token::of(&key) }.0.to_be_bytes().into())
        }
        Function::Now => {
            let (micros, _) = surroundings.next_timestamp();
            Some(timeuuid::at(micros * 10, *random_uuid().as_fields().3).into())
        }
        Function::Uuid => Some(random_uuid().into()),
        Function::MinTimeUuid => millis().map(|millis| timeuuid::first_of(millis).into()),
        Function::MaxTimeUuid => millis().map(|millis| timeuuid::last_of(millis).into()),
        Function::ToTimestamp => convert(&Type::Timestamp)?,
        Function::ToTime => convert(&Type::Time)?,
        Function::ToDate => convert(&Type::Date)?,
        Function::Floor(kind) => {
            moment::floor(kind, first, &arguments[1], arguments.get(2).map(|start| &start[..]))?
        }
        Function::Reinterpret(kind) => {
            let refusal = |cause| Error::Invalid(format!("the blob is no valid {kind}: {cause}"));
            kind.validate(first).map_err(refusal)?;
            Some(first.into())
        }
        Function::Cast { to: to @ (Type::Date | Type::Timestamp), .. } => convert(to)?,
        Function::Cast { from, to } => numbers::cast(from, to, first, effort)?,
        Function::Arithmetic(steps) => numbers::arithmetic(steps, arguments, effort)?,
        Function::Math(math, kind) => numbers::math(*math, kind, first, effort)?,
        Function::FromJson(kind) => {
            let failure = |cause| Error::function("from_json", &[Type::Text], cause);
            json::from_json(kind, &String::from_utf8_lossy(first)).map_err(failure)?
        }
        Function::Element(kind) => parts::element(kind, first, &arguments[1])?,
        Function::Field(index) => {
            tuple_fields(first)?.get(*index).copied().flatten().map(Vec::from)
        }
        Function::MapKeys => Some(side(0)?),
        Function::MapValues => Some(side(1)?),
        Function::Size => first.get(..4).map(Vec::from),
        Function::Fold(fold, kind) => {
            let mut accumulator = Accumulator::of(*fold, kind);
            for element in present_elements(first)? {
                accumulator.add_with(element, effort)?;
            }
            accumulator.finish()?
        }
        Function::Pack(_) | Function::List | Function::ToJson(_) | Function::Slice(_) => {
            unreachable!("these take nulls, and their evaluation calls them")
        }
    })
}
