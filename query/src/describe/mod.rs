//! Answers `DESCRIBE`, in the columns that cqlsh expects of Cassandra.

mod statement;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_cql_lite::{ColumnSpec, Describe, DescribeTarget, QualifiedName, explain};
use quoit_metadata::ClusterState;
use quoit_model::schema::{Index, Keyspace, SchemaError, Table};
use quoit_model::value::{Type, UserType, quote_name, serialize_list, serialize_map};

use crate::outcome::put_value;
use crate::{Columns, Error, Rows, system};
use statement::{create_index, create_keyspace, create_table, create_type};

/// `current` is the connection's keyspace. The answer is always one page.
pub(crate) fn describe(
    request: &Describe,
    current: Option<&str>,
    state: &ClusterState,
) -> Result<Rows, Error> {
    let catalog = Catalog { state, current };
    let definitions = |elements: Vec<Element>| listing(&elements, Some(request.internals));
    let names = |elements: Vec<Element>| listing(&elements, None);
    Ok(match &request.target {
        DescribeTarget::Cluster => {
            cluster(state, current.map(|name| catalog.keyspace(name)).transpose()?)
        }
        DescribeTarget::Keyspaces => {
            names(catalog.keyspaces(true).map(Element::Keyspace).collect())
        }
        DescribeTarget::Tables => {
            names(catalog.in_view()?.into_iter().flat_map(tables_of).collect())
        }
        DescribeTarget::Types => {
            let types = catalog.in_view()?.into_iter().flat_map(|keyspace| keyspace.types.values());
            names(types.map(|definition| Element::Type(definition)).collect())
        }
        DescribeTarget::Functions | DescribeTarget::Aggregates => names(Vec::new()),
        DescribeTarget::Type(name) => definitions(vec![catalog.user_type(name)?]),
        DescribeTarget::Schema { full } => {
            definitions(catalog.keyspaces(*full).flat_map(all_of).collect())
        }
        DescribeTarget::Keyspace { name, only } => {
            let keyspace = catalog.keyspace_or_current(name.as_deref())?;
            definitions(if *only {
                vec![Element::Keyspace(keyspace)]
            } else {
                all_of(keyspace).collect()
            })
        }
        DescribeTarget::Table(name) => definitions(with_indexes(catalog.table(name)?).collect()),
        DescribeTarget::Index(name) => definitions(vec![catalog.index(name)?]),
        DescribeTarget::Named(name) => {
            definitions(match (&name.keyspace, catalog.keyspace(&name.name)) {
                (None, Ok(keyspace)) => all_of(keyspace).collect(),
                (None, Err(missing)) if current.is_none() => return Err(missing),
                _ => match catalog.table(name) {
                    Ok(table) => with_indexes(table).collect(),
                    Err(missing) => vec![catalog.index(name).map_err(|_| missing)?],
                },
            })
        }
    })
}

enum Element<'a> {
    Keyspace(&'a Keyspace),
    Type(&'a UserType),
    Table(&'a Table),
    Index(&'a Table, &'a Index),
}

fn tables_of(keyspace: &Keyspace) -> impl Iterator<Item = Element<'_>> {
    keyspace.tables.values().map(|table| Element::Table(table))
}

fn with_indexes(table: &Table) -> impl Iterator<Item = Element<'_>> {
    let by_name = BTreeMap::from_iter(table.indexes.iter().map(|index| (&index.name, index)));
    let indexes = by_name.into_values().map(|index| Element::Index(table, index));
    std::iter::once(Element::Table(table)).chain(indexes)
}

fn all_of(keyspace: &Keyspace) -> impl Iterator<Item = Element<'_>> {
    let types = keyspace.types_in_order().into_iter().map(|definition| Element::Type(definition));
    let tables = keyspace.tables.values().flat_map(|table| with_indexes(table));
    std::iter::once(Element::Keyspace(keyspace)).chain(types).chain(tables)
}

/// Finds things by name, among the user's keyspaces and the system's.
struct Catalog<'a> {
    state: &'a ClusterState,
    current: Option<&'a str>,
}

impl<'a> Catalog<'a> {
    fn keyspaces(&self, with_system: bool) -> impl Iterator<Item = &'a Keyspace> {
        let built_in = system::schema().keyspaces.iter().filter(|_| with_system);
        BTreeMap::from_iter(self.state.schema.keyspaces.iter().chain(built_in)).into_values()
    }

    /// The current keyspace, or else all.
    fn in_view(&self) -> Result<Vec<&'a Keyspace>, Error> {
        match self.current {
            Some(name) => Ok(vec![self.keyspace(name)?]),
            None => Ok(self.keyspaces(true).collect()),
        }
    }

    fn missing(&self, error: SchemaError) -> Error {
        explain(&error, &[&self.state.schema, system::schema()]).into()
    }

    fn keyspace(&self, name: &str) -> Result<&'a Keyspace, Error> {
        let found =
            self.state.schema.keyspaces.get(name).or_else(|| system::schema().keyspaces.get(name));
        found.ok_or_else(|| self.missing(SchemaError::NoKeyspace(name.into())))
    }

    fn keyspace_or_current(&self, name: Option<&str>) -> Result<&'a Keyspace, Error> {
        let name = name.or(self.current);
        self.keyspace(
            name.ok_or_else(|| {
                Error::invalid("no keyspace is in use: name one, or USE one first")
            })?,
        )
    }

    fn table(&self, QualifiedName { keyspace, name }: &QualifiedName) -> Result<&'a Table, Error> {
        let keyspace = self.keyspace_or_current(keyspace.as_deref())?;
        let missing = || {
            self.missing(SchemaError::NoTable {
                keyspace: keyspace.name.clone(),
                name: name.clone(),
            })
        };
        Ok(keyspace.tables.get(name).ok_or_else(missing)?)
    }

    fn index(
        &self,
        QualifiedName { keyspace, name }: &QualifiedName,
    ) -> Result<Element<'a>, Error> {
        let keyspace = self.keyspace_or_current(keyspace.as_deref())?;
        let missing = || {
            self.missing(SchemaError::NoIndex {
                keyspace: keyspace.name.clone(),
                name: name.clone(),
            })
        };
        let (table, index) = keyspace.index(name).ok_or_else(missing)?;
        Ok(Element::Index(table, index))
    }

    fn user_type(
        &self,
        QualifiedName { keyspace, name }: &QualifiedName,
    ) -> Result<Element<'a>, Error> {
        let keyspace = self.keyspace_or_current(keyspace.as_deref())?;
        let missing = || {
            self.missing(SchemaError::NoType {
                keyspace: keyspace.name.clone(),
                name: name.clone(),
            })
        };
        Ok(Element::Type(keyspace.types.get(name).ok_or_else(missing)?))
    }
}

/// With `internals` given, each row has its element's CREATE statement too.
fn listing(elements: &[Element], internals: Option<bool>) -> Rows {
    let mut values = Vec::new();
    for element in elements {
        let (keyspace, kind, name) = match element {
            Element::Keyspace(keyspace) => (&keyspace.name, "keyspace", &keyspace.name),
            Element::Type(definition) => (&definition.keyspace, "type", &definition.name),
            Element::Table(table) => (&table.keyspace, "table", &table.name),
            Element::Index(table, index) => (&table.keyspace, "index", &index.name),
        };
        let statement = internals.map(|internals| match element {
            Element::Keyspace(keyspace) => create_keyspace(keyspace),
            Element::Type(definition) => create_type(definition),
            Element::Table(table) => create_table(table, internals),
            Element::Index(table, index) => create_index(table, index),
        });
        for text in [quote_name(keyspace), kind.into(), quote_name(name)]
            .into_iter()
            .chain(statement.map(Into::into))
        {
            put_value(&mut values, Some(text.as_bytes()));
        }
    }
    let names =
        ["keyspace_name", "type", "name"].into_iter().chain(internals.map(|_| "create_statement"));
    rows(names.map(text_column).collect(), elements.len(), values)
}

/// Given a keyspace, it also tells which nodes hold the range that ends at each token.
fn cluster(state: &ClusterState, keyspace: Option<&Keyspace>) -> Rows {
    let mut specs = Vec::from(["cluster", "partitioner", "snitch"].map(text_column));
    let mut values = Vec::new();
    // A node announces its own datacentre and rack, as it does under the snitch of this name.
    for text in [&system::cluster_name(state), "Murmur3Partitioner", "GossipingPropertyFileSnitch"]
    {
        put_value(&mut values, Some(text.as_bytes()));
    }
    if let Some(keyspace) = keyspace.filter(|keyspace| !system::is_system(&keyspace.name)) {
        let placement = state.ring().placement(&keyspace.replication);
        let owners = state.members.keys().flat_map(|&id| state.ring().tokens_of(id)).map(|token| {
            let members = placement
                .replicas(token)
                .iter()
                .filter_map(|replica| state.members.get(&replica.id));
            (
                token.0.to_string(),
                serialize_list(members.map(|member| member.cluster_address.to_string())),
            )
        });
        put_value(&mut values, Some(&serialize_map(BTreeMap::from_iter(owners))));
        let text = Arc::new(Type::Text);
        let value = Arc::new(Type::List { element: text.clone(), frozen: true });
        specs.push(ColumnSpec {
            name: "range_ownership".into(),
            kind: Type::Map { key: text, value, frozen: true },
        });
    }
    rows(specs, 1, values)
}

fn text_column(name: &str) -> ColumnSpec {
    ColumnSpec { name: name.into(), kind: Type::Text }
}

fn rows(specs: Vec<ColumnSpec>, count: usize, values: Vec<u8>) -> Rows {
    let columns = Arc::new(Columns::new("system", "describe", specs));
    Rows { columns, count: count as u32, values, paging_state: None }
}
