//! Changes to a family. It takes what a map does, but each value is a new version of its qualifier,
//! and only a delete takes any away.

use std::borrow::Cow;

use quoit_cql_lite::plan::{Edit, Term};
use quoit_model::data::Version;
use quoit_model::key::MAX_KEY_BYTES;
use quoit_model::schema::{Column, ColumnId, Table};
use quoit_model::value::{list_elements, map_entries};

use super::edit::{NO_ELEMENTS, Target};
use crate::Error;
use crate::binding::{Bindings, Datum};

pub(super) enum FamilyChange<'a> {
    /// A map of qualifiers and their values.
    Write(Cow<'a, [u8]>),
    /// Null deletes the qualifier.
    One(Cow<'a, [u8]>, Datum<'a>),
    /// A set of qualifiers.
    Delete(Cow<'a, [u8]>),
    DeleteAll,
}

impl<'a> FamilyChange<'a> {
    /// Gives none for an edit that changes nothing.
    pub fn new(
        edit: &'a Edit,
        column: &Column,
        bindings: &'a Bindings,
    ) -> Result<Option<Self>, Error> {
        let elements = |term: &'a Term| {
            Ok::<_, Error>(bindings.unless_unset(term)?.flatten().filter(|it| **it != NO_ELEMENTS))
        };
        Ok(match edit {
            Edit::Replace(map) => bindings.unless_unset(map)?.and_then(Self::assign),
            Edit::Clear => Some(Self::DeleteAll),
            Edit::Add(map) => elements(map)?.map(Self::Write),
            Edit::RemoveKeys(set) => elements(set)?.map(Self::Delete),
            Edit::AtKey { key, value } => {
                let qualifier =
                    bindings.required(key, &format!("the qualifier in {}", column.name))?;
                bindings.unless_unset(value)?.map(|value| Self::One(qualifier, value))
            }
            _ => unreachable!("a family is planned as a map"),
        })
    }

    pub fn assign(map: Datum<'a>) -> Option<Self> {
        map.map_or(Some(Self::DeleteAll), |map| (*map != NO_ELEMENTS).then_some(Self::Write(map)))
    }

    pub fn add_to(
        &self,
        target: &mut Target,
        table: &Table,
        family: ColumnId,
    ) -> Result<(), Error> {
        let mut put = |qualifier, value| put(target, table, family, qualifier, value);
        match self {
            Self::Write(map) => {
                map_entries(map)?.into_iter().try_for_each(|[at, value]| put(at, Some(value)))
            }
            Self::One(qualifier, value) => put(qualifier, value.as_deref()),
            Self::Delete(set) => list_elements(set)?.into_iter().try_for_each(|at| put(at, None)),
            Self::DeleteAll => {
                Ok(target.builder.delete_family(target.row, family, target.moment.deletion())?)
            }
        }
    }
}

fn put(
    Target { builder, row, spelling, moment }: &mut Target,
    table: &Table,
    family: ColumnId,
    qualifier: &[u8],
    value: Option<&[u8]>,
) -> Result<(), Error> {
    if qualifier.len() > MAX_KEY_BYTES {
        return Err(Error::Invalid(format!(
            "a qualifier has {} bytes, and the limit is {MAX_KEY_BYTES}",
            qualifier.len()
        )));
    }
    let Some(value) = value else {
        return Ok(builder.delete_qualifier(row, family, qualifier, moment.deletion())?);
    };
    let version = Version { qualifier: qualifier.into(), stamp: moment.stamp, value };
    Ok(builder.put_version(table, family, (row, spelling.unwrap_or_default()), version)?)
}
