//! The options of a family.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use quoit_model::schema::{Compression, Family, Rule};
use quoit_model::value::duration_seconds;

use super::definition::name_fault;
use crate::did_you_mean;
use crate::error::{Result, excerpt, misconfigured};

const NAMES: [&str; 4] = ["max_versions", "max_age", "locality_group", "compression"];
const MAX_GROUP_NAME_LENGTH: usize = 48;
const ZSTD_LEVELS: RangeInclusive<i32> = 1..=19;

pub(super) fn family(given: &BTreeMap<String, String>) -> Result<Family> {
    let (mut rule, mut family) = (Rule::default(), Family::default());
    for (name, text) in given {
        match &name[..] {
            "max_versions" => rule.max_versions = Some(max_versions(text)?),
            "max_age" => rule.max_age_seconds = Some(max_age(text)?),
            "locality_group" => family.locality_group = Some(locality_group(text)?),
            "compression" => family.compression = Some(compression(text)?),
            _ => misconfigured!(
                "a family takes {}, and not '{}'{}",
                NAMES.join(", "),
                excerpt(name),
                did_you_mean(name, NAMES)
            ),
        }
    }
    Ok(Family { rules: vec![rule], ..family })
}

/// Names the options that a family had, and that its new ones leave out.
pub(super) fn loss_warning(name: &str, old: &Family, new: &Family) -> Option<String> {
    let given = |family: &Family| {
        let Rule { max_versions, max_age_seconds, .. } = family.rule_in_force();
        let Family { locality_group: group, compression, .. } = family;
        [max_versions.is_some(), max_age_seconds.is_some(), group.is_some(), compression.is_some()]
    };
    let options = NAMES.into_iter().zip(given(old)).zip(given(new));
    let lost = Vec::from_iter(options.filter_map(|((name, was), is)| (was && !is).then_some(name)));
    (!lost.is_empty()).then(|| {
        format!(
            "family {name} no longer has {}: the map replaces all of its options",
            lost.join(", ")
        )
    })
}

fn max_versions(text: &str) -> Result<u32> {
    match text.parse::<i32>() {
        Ok(count @ 1..) => Ok(count as u32),
        _ => misconfigured!(
            "max_versions must be a whole number from 1, not {}: leave it out to keep all",
            excerpt(text)
        ),
    }
}

fn max_age(text: &str) -> Result<u32> {
    match duration_seconds(text).map(i32::try_from) {
        Some(Ok(seconds @ 1..)) => Ok(seconds as u32),
        _ => misconfigured!(
            "max_age must be like '30d' or '1h30m', from a second to 68 years, in units from w to s, \
             not '{}'",
            excerpt(text)
        ),
    }
}

fn locality_group(name: &str) -> Result<String> {
    match name_fault(name, MAX_GROUP_NAME_LENGTH) {
        Some(fault) => misconfigured!("for a locality_group, {fault}"),
        None if name.is_empty() => misconfigured!("a locality_group needs a name"),
        None => Ok(name.into()),
    }
}

fn compression(text: &str) -> Result<Compression> {
    match text.parse() {
        Ok(level) if ZSTD_LEVELS.contains(&level) => Ok(Compression::Zstd(level)),
        _ if text.eq_ignore_ascii_case("none") => Ok(Compression::None),
        _ => misconfigured!(
            "a family's compression must be 'none', or a zstd level from {} to {}, not '{}'",
            ZSTD_LEVELS.start(),
            ZSTD_LEVELS.end(),
            excerpt(text)
        ),
    }
}
