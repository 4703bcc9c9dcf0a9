//! The built-in functions.

use std::borrow::Cow;

use quoit_coordinator::Coordinator;
use quoit_cql_lite::plan::Function;
use quoit_model::value::{MILLIS_PER_DAY, date_from_days, days_of_date, partition_key, timeuuid};
use quoit_model::{Origin, Token};

use crate::Error;

/// What a statement takes from the node that runs it.
pub(crate) trait Surroundings: Sync {
    fn unix_seconds(&self) -> u32;
    /// Microseconds, later with each call.
    fn next_timestamp(&self) -> (i64, Origin);
    fn random(&self) -> [u8; 16];
}

impl Surroundings for Coordinator {
    fn unix_seconds(&self) -> u32 {
        self.platform().clock.unix_seconds()
    }

    fn next_timestamp(&self) -> (i64, Origin) {
        Coordinator::next_timestamp(self)
    }

    fn random(&self) -> [u8; 16] {
        self.platform().random.bytes16()
    }
}

/// The arguments are valid, and none is null.
pub(crate) fn call(
    function: &Function,
    arguments: &[Cow<'_, [u8]>],
    surroundings: &dyn Surroundings,
) -> Result<Option<Vec<u8>>, Error> {
    let random_uuid = || uuid::Builder::from_random_bytes(surroundings.random()).into_uuid();
    let millis = || unix_millis(&arguments[0]);
    Ok(match function {
        Function::Token => {
            let key = partition_key(arguments).map_err(Error::invalid)?;
            Some(if key.is_empty() { Token::MIN } else { Token::of(&key) }.0.to_be_bytes().into())
        }
        Function::Now => {
            let (micros, _) = surroundings.next_timestamp();
            Some(timeuuid::at(micros * 10, *random_uuid().as_fields().3).into())
        }
        Function::Uuid => Some(random_uuid().into()),
        Function::MinTimeUuid => millis().map(|millis| timeuuid::first_of(millis).into()),
        Function::MaxTimeUuid => millis().map(|millis| timeuuid::last_of(millis).into()),
        Function::ToTimestamp => millis().map(|millis| millis.to_be_bytes().into()),
        Function::ToTime => millis()
            .map(|millis| (millis.rem_euclid(MILLIS_PER_DAY) * 1_000_000).to_be_bytes().into()),
        Function::ToDate => {
            let date = millis().map(|millis| date_from_days(millis.div_euclid(MILLIS_PER_DAY)));
            let too_far = || Error::invalid("the timestamp is outside the range of dates");
            date.map(|date| date.ok_or_else(too_far)).transpose()?.map(Vec::from)
        }
        Function::Reinterpret(kind) => {
            let refusal = |cause| Error::Invalid(format!("the blob is no valid {kind}: {cause}"));
            kind.validate(&arguments[0]).map_err(refusal)?;
            Some(arguments[0].to_vec())
        }
    })
}

/// The moment in a `timeuuid`, a `timestamp` or a `date`, which differ in length. An empty value has none.
fn unix_millis(value: &[u8]) -> Option<i64> {
    let from_uuid = value.try_into().map(timeuuid::unix_millis);
    let from_date = value.try_into().map(|date| days_of_date(date) * MILLIS_PER_DAY);
    value.try_into().map(i64::from_be_bytes).or(from_uuid).or(from_date).ok()
}
