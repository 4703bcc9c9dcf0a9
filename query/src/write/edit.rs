//! Changes to the elements of collections and user types.

use std::borrow::Cow;

use quoit_cql_lite::plan::{Edit, Term};
use quoit_model::data::{Deletion, Element, MutationBuilder, Path};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::{Column, ColumnId, Table};
use quoit_model::value::{Type, list_elements, map_entries, tuple_fields};

use super::family::FamilyChange;
use super::list::{ListChange, ListPlace};
use super::using::{Moment, Timestamp};
use crate::Error;
use crate::binding::{Bindings, Datum};

/// In a statement that reads a list, where each takes a pass over that list.
const MAX_CHANGES_WITH_READ: usize = 1024;
pub(super) const NO_ELEMENTS: [u8; 4] = [0; 4];

/// One row's edits, with their values worked out. Those that change nothing are left out, so that
/// the limit on a write's size bounds its work too.
#[derive(Default)]
pub(super) struct Edits<'a>(Vec<(&'a Column, Change<'a>)>);

pub(super) enum Change<'a> {
    /// Deletes the elements that are at least this many microseconds older than the statement.
    Clear {
        older_by: i64,
    },
    /// The elements of a value of the column's type.
    Add(Cow<'a, [u8]>, ListPlace),
    RemoveKeys(Cow<'a, [u8]>),
    One(Path, Datum<'a>),
    AfterReading(ListChange<'a>),
    OfFamily(&'a Table, FamilyChange<'a>),
}

impl<'a> Edits<'a> {
    pub fn evaluate(
        &mut self,
        edit: &'a Edit,
        column: &'a Column,
        bindings: &'a Bindings,
    ) -> Result<(), Error> {
        let unless_unset = |term: &'a Term| bindings.unless_unset(term);
        let elements = |term| {
            Ok::<_, Error>(unless_unset(term)?.flatten().filter(|value| **value != NO_ELEMENTS))
        };
        let at_index = |index, value| {
            let index = bindings.number(index, &format!("the index of {}", column.name))?;
            Ok::<_, Error>(Change::AfterReading(ListChange::At(i32::from_be_bytes(index), value)))
        };
        let change = match edit {
            Edit::Replace(value) => {
                if let Some(value) = unless_unset(value)? {
                    self.replace(column, value, bindings);
                }
                None
            }
            Edit::Clear => Some(Change::Clear { older_by: 0 }),
            Edit::Add(value) | Edit::Prepend(value) => {
                let place = ListPlace::new(matches!(edit, Edit::Prepend(_)), bindings);
                elements(value)?.map(|it| Change::Add(it, place))
            }
            Edit::RemoveKeys(keys) => elements(keys)?.map(Change::RemoveKeys),
            Edit::AtKey { key, value } => {
                let key = bindings.required(key, &format!("the key in {}", column.name))?;
                let path = Path::of_key(key_type(column), &key);
                unless_unset(value)?.map(|value| Change::One(path, value))
            }
            Edit::Field { position, value } => {
                unless_unset(value)?.map(|value| Change::One(Path::of_field(*position), value))
            }
            Edit::AtIndex { index, value } => Some(at_index(index, unless_unset(value)?)?),
            Edit::RemoveIndex(index) if bindings.is_unset(index) => None,
            Edit::RemoveIndex(index) => Some(at_index(index, Some(None))?),
            Edit::RemoveValues(values) => {
                let change = elements(values)?.map(|it| ListChange::remove(&it));
                change.transpose()?.map(Change::AfterReading)
            }
        };
        self.0.extend(change.map(|change| (column, change)));
        Ok(())
    }

    pub fn change_family(
        &mut self,
        table: &'a Table,
        column: &'a Column,
        change: Option<FamilyChange<'a>>,
    ) {
        self.0.extend(change.map(|change| (column, Change::OfFamily(table, change))));
    }

    /// The old elements are deleted a microsecond earlier, or the new ones would go with them.
    pub fn replace(&mut self, column: &'a Column, value: Datum<'a>, bindings: &Bindings) {
        self.0.push((column, Change::Clear { older_by: 1 }));
        let add = |value| (column, Change::Add(value, ListPlace::new(false, bindings)));
        self.0.extend(value.map(add));
    }

    #[inline]
    pub fn check_count(&self) -> Result<(), Error> {
        if self.0.len() > MAX_CHANGES_WITH_READ && self.lists_to_read().next().is_some() {
            return Err(Error::Invalid(format!(
                "a statement that reads a list may make {MAX_CHANGES_WITH_READ} changes to collections"
            )));
        }
        Ok(())
    }

    /// The lists that must be read, with repeats.
    #[inline]
    pub fn lists_to_read(&self) -> impl Iterator<Item = &'a Column> {
        let reading = self.0.iter().filter(|(_, change)| matches!(change, Change::AfterReading(_)));
        reading.map(|(column, _)| *column)
    }

    /// In the order of the text.
    pub fn of(&self, column: ColumnId) -> Vec<&Change<'a>> {
        self.0.iter().filter(|(it, _)| it.id == column).map(|(_, change)| change).collect()
    }

    /// Puts all that is added to lists at one moment, after the `taken` places that it has given.
    pub fn move_to(&mut self, moment: Timestamp, taken: &mut usize) -> Result<(), Error> {
        for (column, change) in &mut self.0 {
            if let (Change::Add(list, place), Type::List { .. }) = (change, &column.kind) {
                *place = ListPlace { moment, taken: *taken, ..*place };
                *taken += list_elements(list)?.len();
            }
        }
        Ok(())
    }

    /// Adds all that needs no read.
    #[inline]
    pub fn add_to(&self, target: &mut Target) -> Result<(), Error> {
        self.0.iter().try_for_each(|(column, change)| change.add_to(target, column))
    }
}

/// Of a set's members, or a map's keys.
fn key_type(column: &Column) -> &Type {
    column.kind.part(0).expect("a set or a map")
}

impl Change<'_> {
    pub fn add_to(&self, target: &mut Target, column: &Column) -> Result<(), Error> {
        let id = column.id;
        let of_key = |key| Path::of_key(key_type(column), key);
        match (self, &column.kind) {
            (Self::AfterReading(_), _) => {}
            (Self::OfFamily(table, change), _) => change.add_to(target, table, id)?,
            (Self::Clear { older_by }, _) => target.clear(id, *older_by)?,
            (Self::One(path, value), _) => target.put(id, path, value.as_deref())?,
            (Self::RemoveKeys(keys), _) => {
                for key in list_elements(keys).map_err(Error::invalid)? {
                    target.put(id, &of_key(key), None)?;
                }
            }
            (Self::Add(set, _), Type::Set { .. }) => {
                for member in list_elements(set).map_err(Error::invalid)? {
                    target.put(id, &of_key(member), Some(&[]))?;
                }
            }
            (Self::Add(map, _), Type::Map { .. }) => {
                for [key, value] in map_entries(map).map_err(Error::invalid)? {
                    target.put(id, &of_key(key), Some(value))?;
                }
            }
            (Self::Add(list, place), Type::List { .. }) => {
                let values = list_elements(list).map_err(Error::invalid)?;
                for (path, value) in place.paths(values.len()).zip(values) {
                    target.put(id, &path, Some(value))?;
                }
            }
            (Self::Add(fields, _), _) => {
                let fields = tuple_fields(fields).map_err(Error::invalid)?.into_iter().enumerate();
                for (position, value) in fields.filter(|(_, value)| value.is_some()) {
                    target.put(id, &Path::of_field(position), value)?;
                }
            }
        }
        Ok(())
    }
}

/// The row that is being written.
pub(super) struct Target<'a> {
    pub builder: &'a mut MutationBuilder,
    pub row: &'a Key,
    /// Its clustering values as given, if the key has lost that.
    pub spelling: Option<&'a [u8]>,
    pub moment: Moment,
}

impl Target<'_> {
    pub fn put(
        &mut self,
        column: ColumnId,
        path: &Path,
        value: Option<&[u8]>,
    ) -> Result<(), Error> {
        let (stamp, value) = self.moment.stamped(value);
        let element = Element {
            column,
            path: &path.bytes,
            path_spelling: &path.spelling,
            row_spelling: self.spelling.unwrap_or_default(),
            stamp,
            value,
        };
        Ok(self.builder.put_element(self.row, element)?)
    }

    fn clear(&mut self, column: ColumnId, older_by: i64) -> Result<(), Error> {
        let deletion = self.moment.deletion();
        let deletion = Deletion { timestamp: deletion.timestamp - older_by, ..deletion };
        Ok(self.builder.delete(&KeyRange::elements(self.row, column), deletion)?)
    }
}
