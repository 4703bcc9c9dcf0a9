//! The schema. Each answer begins with a DESCRIBE, and so passes the checks that that does.

use std::sync::Arc;

use quoit_cql_lite::did_you_mean;
use quoit_model::schema::{Column, Keyspace, Order, Replication, Role, Table};
use quoit_query::{Engine, Outcome};
use serde_json::{Value, json};

use super::call::Call;
use super::problem::{Code, Problem};
use super::reply::{self, Answer};
use super::statement::Statement;

#[inline]
pub(super) fn with_keyspace<T>(
    call: &Call,
    name: &str,
    look: impl FnOnce(&Keyspace) -> T,
) -> Result<T, Problem> {
    let state = call.engine()?.coordinator().metadata().state();
    let keyspaces = &state.schema.keyspaces;
    let found = keyspaces.get(name).or_else(|| Engine::system_schema().keyspaces.get(name));
    found.map(look).ok_or_else(|| {
        let hint = did_you_mean(name, keyspaces.keys());
        Code::NoKeyspace.because(format!("keyspace {name} does not exist{hint}"))
    })
}

#[inline]
pub(super) fn find_table(call: &Call, keyspace: &str, name: &str) -> Result<Arc<Table>, Problem> {
    with_keyspace(call, keyspace, |Keyspace { tables, .. }| {
        tables.get(name).cloned().ok_or_else(|| {
            let hint = did_you_mean(name, tables.keys());
            Code::NoTable.because(format!("table {keyspace}.{name} does not exist{hint}"))
        })
    })?
}

pub(super) async fn list(call: &Call<'_>) -> Answer {
    let names = texts(&Statement::new("DESCRIBE KEYSPACES").run(call).await?, "name");
    let keyspaces = names.iter().filter_map(|name| with_keyspace(call, name, of_keyspace).ok());
    answer(call, json!({"keyspaces": Value::from_iter(keyspaces)}))
}

pub(super) async fn keyspace(call: &Call<'_>) -> Answer {
    let mut keyspace = with_keyspace(call, &call.path[0], of_keyspace)?;
    keyspace["cql"] = describe_keyspace(call).await?.into();
    answer(call, keyspace)
}

pub(super) async fn tables(call: &Call<'_>) -> Answer {
    let list = |it: &Keyspace| Value::from_iter(it.tables.values().map(|table| of_table(table)));
    let tables = with_keyspace(call, &call.path[0], list)?;
    describe_keyspace(call).await?;
    answer(call, json!({"tables": tables}))
}

pub(super) async fn table(call: &Call<'_>) -> Answer {
    let (keyspace, name) = (&call.path[0], &call.path[1]);
    let mut table = of_table(&*find_table(call, keyspace, name)?);
    let mut statement = Statement::new("DESCRIBE TABLE ");
    table["cql"] = definition(call, statement.name(keyspace).push(".").name(name)).await?.into();
    answer(call, table)
}

fn answer(call: &Call, json: Value) -> Answer {
    reply::json_within(call.budget(), json.to_string())
}

async fn describe_keyspace(call: &Call<'_>) -> Result<String, Problem> {
    definition(call, Statement::new("DESCRIBE KEYSPACE ").name(&call.path[0])).await
}

async fn definition(call: &Call<'_>, describe: &Statement<'_>) -> Result<String, Problem> {
    Ok(texts(&describe.run(call).await?, "create_statement").join("\n\n"))
}

/// The values of a column of text.
fn texts(outcome: &Outcome, column: &str) -> Vec<String> {
    let Some(rows) = outcome.rows() else { return Vec::new() };
    let named = rows.columns.specs.iter().cycle().zip(rows.cells());
    let wanted = named.filter(|(spec, _)| spec.name == column).filter_map(|(_, cell)| cell);
    wanted.map(|text| String::from_utf8_lossy(text).into()).collect()
}

fn of_keyspace(keyspace: &Keyspace) -> Value {
    let is_system = Engine::system_schema().keyspaces.contains_key(&keyspace.name);
    json!({
        "name": keyspace.name,
        "system": is_system,
        "replication": match &keyspace.replication {
            _ if is_system => Value::Null,
            Replication::Simple(count) => json!(count),
            Replication::ByDatacenter(counts) => json!(counts),
        },
        "sloppy_quorum": keyspace.sloppy_quorum,
        "tables": Vec::from_iter(keyspace.tables.keys()),
        "types": Vec::from_iter(keyspace.types.keys()),
    })
}

fn of_table(table: &Table) -> Value {
    let column = |Column { id, name, kind, role }: &Column| {
        let (role, order) = match role {
            Role::PartitionKey => ("partition_key", None),
            Role::Clustering(Order::Ascending) => ("clustering", Some("asc")),
            Role::Clustering(Order::Descending) => ("clustering", Some("desc")),
            Role::Static => ("static", None),
            Role::Regular => ("regular", None),
        };
        let (kind, family) = (kind.to_string(), table.is_family(*id));
        json!({"name": name, "type": kind, "kind": role, "order": order, "family": family})
    };
    json!({
        "keyspace": table.keyspace,
        "name": table.name,
        "columns": Value::from_iter(table.columns.iter().map(column)),
        "causal": table.options.is_causal,
        "indexes": Vec::from_iter(table.indexes.iter().map(|index| &index.name)),
    })
}
