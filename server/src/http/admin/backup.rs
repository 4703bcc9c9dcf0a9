//! Snapshots, and dropped tables.

use super::operate;
use crate::http::call::Call;
use crate::http::parameter::{Parameter, flag, integer, text};
use crate::http::problem::{Code, Problem};
use crate::http::reply::Answer;
use crate::http::statement::Statement;

const fn url(name: &'static str) -> Parameter {
    Parameter::query(name, text, "file:///DIRECTORY or s3://BUCKET/PATH").required()
}

fn natural() -> serde_json::Value {
    integer(0, i64::MAX)
}

pub const TO: Parameter = url("to");
pub const IN: Parameter = url("in");
pub const FROM: Parameter = url("from");
pub const NAME: Parameter = Parameter::query("name", text, "The snapshot's name");
pub const KEYSPACES: Parameter =
    Parameter::query("keyspaces", text, "Only these, separated by commas");
pub const ALLOW_MISSING: Parameter =
    Parameter::query("allow_missing", flag, "Does without nodes that are down");
pub const DELETE: Parameter = Parameter::query("delete", text, "Deletes the snapshot of this name");
pub const CHECK: Parameter =
    Parameter::query("check", text, "Reads every file of this snapshot or, if empty, of all");
pub const KEEP: Parameter = Parameter::query("keep", natural, "Deletes all but this many");
pub const ONLY_TABLE: Parameter = Parameter::query("table", text, "Only this `keyspace.table`");
pub const GONE: Parameter = Parameter::query("table", text, "As `keyspace.table`").required();
pub const AS: Parameter = Parameter::query("as", text, "The table's new `[keyspace.]name`");
pub const OVERWRITE: Parameter =
    Parameter::query("overwrite", flag, "Replaces a table of the same name");
pub const NUMBER: Parameter = Parameter::query("number", natural, "As `dropped` lists it");

pub async fn snapshot(call: &Call<'_>) -> Answer {
    let mut statement = Statement::new("SNAPSHOT ");
    add_keyspaces(&mut statement, call);
    add_place(statement.push(" TO "), call, &TO)?;
    statement.push(if call.flag(&ALLOW_MISSING)? { " ALLOW MISSING NODES" } else { "" });
    operate(call, &statement).await
}

pub async fn snapshots(call: &Call<'_>) -> Answer {
    let (mut statement, url) = (Statement::new(""), call.need(&IN)?);
    match (call.get(&DELETE), call.number(&KEEP, 0..=i64::MAX)?, call.get(&CHECK)) {
        (None, None, Some("")) => statement.push("CHECK SNAPSHOTS IN ").literal(url),
        (None, None, Some(name)) => {
            statement.push("CHECK SNAPSHOTS IN ").literal(url).push(" NAMED ").literal(name)
        }
        (None, None, None) => statement.push("LIST SNAPSHOTS IN ").literal(url),
        (Some(name), None, None) => {
            statement.push("DROP SNAPSHOT ").literal(name).push(" IN ").literal(url)
        }
        (None, Some(count), None) => {
            statement.push("PRUNE SNAPSHOTS IN ").literal(url).push(" KEEP ").number(count)
        }
        _ => return Err(Code::Invalid.because("give only one of delete, keep and check")),
    };
    operate(call, &statement).await
}

pub async fn restore(call: &Call<'_>) -> Answer {
    let mut statement = Statement::new("RESTORE ");
    match (call.get(&ONLY_TABLE), call.get(&KEYSPACES), call.get(&AS)) {
        (Some(table), None, _) => add_table(statement.push("TABLE "), table),
        (None, _, None) => add_keyspaces(&mut statement, call),
        (Some(_), Some(_), _) => {
            return Err(Code::Invalid.because("give table or keyspaces, not both"));
        }
        (None, _, Some(_)) => return Err(Code::Invalid.because("as needs table")),
    }
    add_new_name(&mut statement, call);
    add_place(statement.push(" FROM "), call, &FROM)?;
    operate(call, statement.push(overwrite(call)?)).await
}

pub async fn dropped(call: &Call<'_>) -> Answer {
    operate(call, &Statement::new("LIST DROPPED TABLES")).await
}

pub async fn undrop(call: &Call<'_>) -> Answer {
    let mut statement = of_dropped("UNDROP TABLE ", call)?;
    add_new_name(&mut statement, call);
    operate(call, statement.push(overwrite(call)?)).await
}

pub async fn purge(call: &Call<'_>) -> Answer {
    operate(call, &of_dropped("PURGE TABLE ", call)?).await
}

fn of_dropped(start: &'static str, call: &Call) -> Result<Statement<'static>, Problem> {
    let mut statement = Statement::new(start);
    add_table(&mut statement, call.need(&GONE)?);
    if let Some(number) = call.number(&NUMBER, 0..=i64::MAX)? {
        statement.push(" NUMBER ").number(number);
    }
    Ok(statement)
}

fn add_table(statement: &mut Statement, name: &str) {
    statement.list(name.splitn(2, '.'), ".", Statement::name);
}

fn add_keyspaces(statement: &mut Statement, call: &Call) {
    let names = call.get(&KEYSPACES).into_iter().flat_map(|names| names.split(','));
    statement.list(names, ", ", Statement::name);
}

fn add_new_name(statement: &mut Statement, call: &Call) {
    if let Some(name) = call.get(&AS) {
        add_table(statement.push(" AS "), name);
    }
}

/// `'url' [NAMED 'name']`
fn add_place(statement: &mut Statement, call: &Call, url: &Parameter) -> Result<(), Problem> {
    statement.literal(call.need(url)?);
    if let Some(name) = call.get(&NAME) {
        statement.push(" NAMED ").literal(name);
    }
    Ok(())
}

fn overwrite(call: &Call) -> Result<&'static str, Problem> {
    Ok(if call.flag(&OVERWRITE)? { " OVERWRITE" } else { "" })
}
