//! Guesses the name that was meant.

use quoit_model::schema::{Schema, SchemaError};
use quoit_model::value::quote_name;

use crate::CqlError;

/// No longer name is compared: the work is the product of the two lengths.
const MAX_NAME_BYTES: usize = 256;

/// The end of a message about the unknown name `wrong`: `; did you mean x?`, or nothing if none
/// of the `known` names is close.
pub fn did_you_mean(wrong: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    if wrong.len() > MAX_NAME_BYTES {
        return String::new();
    }
    let wrong_folded = wrong.to_lowercase();
    let tolerance = wrong.chars().count().div_ceil(3).min(3);
    let rated = known.into_iter().filter_map(|name| {
        let is_near = name.as_ref().len().abs_diff(wrong.len()) <= 4 * tolerance;
        let folded = is_near.then(|| name.as_ref().to_lowercase())?;
        let distance = strsim::osa_distance(&wrong_folded, &folded);
        // Any name of one letter is one edit from any other.
        let is_close = distance <= tolerance && distance < wrong.len().max(folded.len());
        (is_close && name.as_ref() != wrong).then_some((distance, name))
    });
    match rated.min_by_key(|(distance, _)| *distance) {
        Some((_, name)) => format!("; did you mean {}?", quote_name(name.as_ref())),
        None => String::new(),
    }
}

/// The error, with a guess from these schemas if it is about a name that they lack.
pub fn explain(error: &SchemaError, schemas: &[&Schema]) -> CqlError {
    let keyspaces = || schemas.iter().flat_map(|schema| schema.keyspaces.values());
    let named = |name: &str| keyspaces().find(|keyspace| keyspace.name == name);
    let guess = match error {
        SchemaError::NoKeyspace(name) => Some(did_you_mean(name, keyspaces().map(|it| &it.name))),
        SchemaError::NoTable { keyspace, name } => {
            named(keyspace).map(|keyspace| did_you_mean(name, keyspace.tables.keys()))
        }
        SchemaError::NoType { keyspace, name } => {
            named(keyspace).map(|keyspace| did_you_mean(name, keyspace.types.keys()))
        }
        SchemaError::NoColumn { keyspace, table, name } => (named(keyspace))
            .and_then(|keyspace| keyspace.tables.get(table))
            .map(|table| did_you_mean(name, table.columns.iter().map(|it| &it.name))),
        SchemaError::NoField { keyspace, kind, name } => (named(keyspace))
            .and_then(|keyspace| keyspace.types.get(kind))
            .map(|kind| did_you_mean(name, kind.fields.iter().map(|it| &it.name))),
        SchemaError::NoIndex { keyspace, name } => {
            named(keyspace).map(|it| did_you_mean(name, it.indexes().map(|(_, index)| &index.name)))
        }
        _ => None,
    };
    guess.map_or_else(|| error.clone().into(), |guess| CqlError::Invalid(format!("{error}{guess}")))
}

#[cfg(test)]
mod tests {
    use super::did_you_mean;

    #[test]
    fn only_a_close_name_is_suggested() {
        let known = ["flights", "fights", "airports", "Users", "a"];
        assert_eq!(did_you_mean("flihgts", known), "; did you mean flights?");
        assert_eq!(did_you_mean("airport", known), "; did you mean airports?");
        assert_eq!(did_you_mean("users", known), "; did you mean \"Users\"?");
        assert_eq!(did_you_mean("planes", known), "");
        assert_eq!(did_you_mean("b", known), "");
    }
}
