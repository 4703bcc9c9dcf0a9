//! Rows by their keys: `/v1/keyspaces/{keyspace}/tables/{table}/rows/{key}…`

pub(super) mod load;
mod picks;
pub(super) mod read;
mod splitter;
pub(super) mod write;

use std::borrow::Cow;
use std::sync::Arc;

use quoit_model::schema::{Column, Table};

use super::call::Call;
use super::keyspaces::find_table;
use super::problem::{Code, Problem};
use super::statement::{Input, Statement};

/// What a path names: a table, a partition, a slice of one, or a row.
struct Target<'a> {
    table: Arc<Table>,
    key: &'a [Cow<'a, str>],
    is_row: bool,
}

impl<'a> Target<'a> {
    #[inline]
    fn of(call: &'a Call) -> Result<Self, Problem> {
        let (table, key) = (find_table(call, &call.path[0], &call.path[1])?, &call.path[2..]);
        let shortest = table.partition_key().len();
        let longest = shortest + table.clustering().len();
        if !key.is_empty() && !(shortest..=longest).contains(&key.len()) {
            let names = |columns: &[Column]| String::from_iter(columns.iter().map(placeholder));
            return Err(Code::Invalid.because(format!(
                "a partition is at rows{}, and a row at rows{}; write a slash in a key as %2F",
                names(&table.columns[..shortest]),
                names(&table.columns[..longest]),
            )));
        }
        Ok(Self { is_row: key.len() == longest, table, key })
    }

    fn key(&self) -> impl Iterator<Item = (&Column, &'a str)> {
        self.table.columns.iter().zip(self.key.iter().map(|part| &part[..]))
    }

    fn add_table(&self, statement: &mut Statement) {
        statement.name(&self.table.keyspace).push(".").name(&self.table.name);
    }

    fn add_where(&self, statement: &mut Statement<'a>) {
        statement.push(if self.key.is_empty() { "" } else { " WHERE " });
        statement.list(self.key(), " AND ", |statement, (column, part)| {
            statement.name(&column.name).push(" = ").value(Input::Text(part))
        });
    }
}

fn placeholder(column: &Column) -> String {
    format!("/{{{}}}", column.name)
}

#[inline]
fn find_column<'t>(table: &'t Table, name: &str) -> Result<&'t Column, Problem> {
    table.column(name).ok_or_else(|| {
        let hint = quoit_cql_lite::did_you_mean(name, table.columns.iter().map(|it| &it.name));
        Code::Invalid.because(format!("{} has no column {name}{hint}", table.name))
    })
}
