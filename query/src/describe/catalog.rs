//! Finds things by name, among the user's keyspaces and the system's.

use std::collections::BTreeMap;

use quoit_cql_lite::{QualifiedName, explain};
use quoit_model::schema::{Index, Keyspace, Schema, SchemaError, Table};
use quoit_model::value::UserType;

use crate::{Error, system};

pub(super) struct Catalog<'a> {
    pub schema: &'a Schema,
    /// The connection's keyspace.
    pub current: Option<&'a str>,
}

impl<'a> Catalog<'a> {
    pub fn keyspaces(&self, with_system: bool) -> impl Iterator<Item = &'a Keyspace> {
        let built_in = system::schema().keyspaces.iter().filter(|_| with_system);
        BTreeMap::from_iter(self.schema.keyspaces.iter().chain(built_in)).into_values()
    }

    /// The current keyspace, or else all.
    pub fn in_view(&self) -> Result<Vec<&'a Keyspace>, Error> {
        match self.current {
            Some(name) => Ok(vec![self.keyspace(name)?]),
            None => Ok(self.keyspaces(true).collect()),
        }
    }

    pub fn keyspace(&self, name: &str) -> Result<&'a Keyspace, Error> {
        let found =
            self.schema.keyspaces.get(name).or_else(|| system::schema().keyspaces.get(name));
        found.ok_or_else(|| self.missing(SchemaError::NoKeyspace(name.into())))
    }

    pub fn keyspace_or_current(&self, name: Option<&str>) -> Result<&'a Keyspace, Error> {
        let unnamed = || Error::invalid("no keyspace is in use: name one, or USE one first");
        self.keyspace(name.or(self.current).ok_or_else(unnamed)?)
    }

    pub fn table(&self, name: &QualifiedName) -> Result<&'a Table, Error> {
        let absent = |keyspace, name| SchemaError::NoTable { keyspace, name };
        self.find(name, |keyspace| keyspace.tables.get(&name.name).map(|it| &**it), absent)
    }

    pub fn index(&self, name: &QualifiedName) -> Result<(&'a Table, &'a Index), Error> {
        let absent = |keyspace, name| SchemaError::NoIndex { keyspace, name };
        self.find(name, |keyspace| keyspace.index(&name.name), absent)
    }

    pub fn user_type(&self, name: &QualifiedName) -> Result<&'a UserType, Error> {
        let absent = |keyspace, name| SchemaError::NoType { keyspace, name };
        self.find(name, |keyspace| keyspace.types.get(&name.name).map(|it| &**it), absent)
    }

    fn find<T>(
        &self,
        name: &QualifiedName,
        look: impl FnOnce(&'a Keyspace) -> Option<T>,
        absent: impl FnOnce(String, String) -> SchemaError,
    ) -> Result<T, Error> {
        let keyspace = self.keyspace_or_current(name.keyspace.as_deref())?;
        look(keyspace).ok_or_else(|| self.missing(absent(keyspace.name.clone(), name.name.clone())))
    }

    fn missing(&self, error: SchemaError) -> Error {
        explain(&error, &[self.schema, system::schema()]).into()
    }
}
