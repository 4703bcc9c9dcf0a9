//! Operators, casts and all else whose time depends on the length of a number.

use std::borrow::Cow;

use quoit_cql_lite::plan::{Math, Operator};
use quoit_model::value::number::{Number, common_type, cost};
use quoit_model::value::{Type, json, moment};

use super::effort::Effort;
use crate::Error;
use crate::binding::Datum;

type Outcome = Result<Option<Vec<u8>>, Error>;

/// An empty value is no number, and counts as null.
pub(super) fn decode(
    kind: &Type,
    value: &[u8],
    effort: &mut Effort,
) -> Result<Option<Number>, Error> {
    effort.spend(cost(kind, value))?;
    Ok(Number::decode(kind, value)?)
}

pub(super) fn arithmetic(
    steps: &[(Operator, [Type; 2])],
    operands: &[Cow<'_, [u8]>],
    effort: &mut Effort,
) -> Outcome {
    let mut result = operands[0].to_vec();
    for ((operator, kinds), right) in steps.iter().zip(&operands[1..]) {
        let Some(next) = operate(*operator, kinds, result, right, effort)? else { return Ok(None) };
        result = next;
    }
    Ok(Some(result))
}

fn operate(
    operator: Operator,
    kinds: &[Type; 2],
    mut left: Vec<u8>,
    right: &[u8],
    effort: &mut Effort,
) -> Outcome {
    let failure = |cause| Error::function(operator.symbol(), kinds, cause);
    match kinds {
        [Type::Ascii | Type::Text, _] => {
            left.extend_from_slice(right);
            Ok(Some(left))
        }
        [kind, Type::Duration] => {
            moment::shift(kind, &left, right, operator == Operator::Subtract).map_err(failure)
        }
        [a, b] => {
            let kind = common_type(a, b);
            let operands = decode(a, &left, effort)?.zip(decode(b, right, effort)?);
            let result = operands.map(|(a, b)| a.apply(operator, &b, &kind)?.encode(&kind));
            result.transpose().map_err(failure)
        }
    }
}

pub(super) fn math(math: Math, kind: &Type, value: &[u8], effort: &mut Effort) -> Outcome {
    let Some(number) = decode(kind, value, effort)? else { return Ok(None) };
    effort.spend(math.cost(&number))?;
    let result = math.apply(number)?;
    effort.spend(result.cost())?;
    Ok(Some(result.encode(kind)?))
}

/// To a number, or to text.
pub(super) fn cast(from: &Type, to: &Type, value: &[u8], effort: &mut Effort) -> Outcome {
    if to.is_number() {
        return Ok(decode(from, value, effort)?.map(|number| number.encode(to)).transpose()?);
    }
    effort.spend(cost(from, value))?;
    Ok(from.print(value)?.map(Vec::from))
}

pub(super) fn to_json(
    kind: &Type,
    value: Option<&[u8]>,
    effort: &mut Effort,
) -> Result<Vec<u8>, Error> {
    effort.spend(value.map_or(0, |value| cost(kind, value)))?;
    Ok(json::to_json(kind, value)?.into())
}

/// Putting decimals in order takes their digits.
pub(super) fn pack(kind: &Type, parts: &[Datum], effort: &mut Effort) -> Result<Vec<u8>, Error> {
    for (part, kind) in parts.iter().zip(kind.part_types()) {
        effort.spend(part.as_ref().map_or(0, |part| cost(kind, part)))?;
    }
    Ok(kind.pack(parts)?)
}
