//! Answers `DESCRIBE`, in the columns that cqlsh expects of Cassandra.

mod catalog;
mod cluster;
mod statement;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_cql_lite::{ColumnSpec, Describe, DescribeTarget, QualifiedName};
use quoit_metadata::ClusterState;
use quoit_model::schema::{Index, Keyspace, Table};
use quoit_model::value::{Type, UserType, quote_name};

use crate::outcome::put_value;
use crate::{Columns, Error, Rows};
use catalog::Catalog;
use cluster::cluster;
use statement::{create_index, create_keyspace, create_table, create_type};

/// `current` is the connection's keyspace. The answer is always one page.
pub(crate) fn describe(
    request: &Describe,
    current: Option<&str>,
    state: &ClusterState,
) -> Result<Rows, Error> {
    let catalog = Catalog { schema: &state.schema, current };
    let definitions = |elements: Vec<Element>| listing(&elements, Some(request.internals));
    let names = |elements: Vec<Element>| listing(&elements, None);
    let index = |name: &QualifiedName| {
        catalog.index(name).map(|(table, index)| Element::Index(table, index))
    };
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
        DescribeTarget::Type(name) => definitions(vec![Element::Type(catalog.user_type(name)?)]),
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
        DescribeTarget::Index(name) => definitions(vec![index(name)?]),
        DescribeTarget::Named(name) => {
            definitions(match (&name.keyspace, catalog.keyspace(&name.name)) {
                (None, Ok(keyspace)) => all_of(keyspace).collect(),
                (None, Err(missing)) if current.is_none() => return Err(missing),
                _ => match catalog.table(name) {
                    Ok(table) => with_indexes(table).collect(),
                    Err(missing) => vec![index(name).map_err(|_| missing)?],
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

fn text_column(name: &str) -> ColumnSpec {
    ColumnSpec { name: name.into(), kind: Type::Text }
}

fn rows(specs: Vec<ColumnSpec>, count: usize, values: Vec<u8>) -> Rows {
    let columns = Arc::new(Columns::new("system", "describe", specs));
    Rows { columns, count: count as u32, values, paging_state: None }
}
