//! PUT and DELETE.

use hyper::body::Incoming;
use hyper::header::{IF_MATCH, IF_NONE_MATCH, IF_UNMODIFIED_SINCE};
use quoit_cql_lite::MAX_TTL;
use quoit_model::schema::{Column, Role};
use quoit_model::value::json::{from_exact_json, from_json_string};
use quoit_query::Parameters;
use smallvec::SmallVec;

use super::picks::{self, Part};
use super::{Target, find_column};
use crate::http::call::Call;
use crate::http::json;
use crate::http::level::levels;
use crate::http::parameter::{COLUMNS, CONTEXT, TIMESTAMP, TTL};
use crate::http::problem::{Code, Problem};
use crate::http::reply::{self, Answer};
use crate::http::statement::{Bound, Input, Statement};

pub(in crate::http) async fn put(call: &Call<'_>, body: Incoming) -> Answer {
    let writer = Writer::new(call)?;
    let (body, _share) = call.read(body).await?;
    writer.insert(&body).await.map(|()| reply::no_content())
}

pub(in crate::http) async fn delete(call: &Call<'_>) -> Answer {
    let writer = Writer::new(call)?;
    if writer.is_only_new {
        return Err(Code::Invalid.because("a DELETE takes no If-None-Match"));
    }
    if writer.target.table.options.is_causal && call.get(&CONTEXT).is_none() {
        return Err(Code::Invalid.because(
            "in a causal table, a DELETE removes only what a read of the row saw: send its \
             @context in the header Quoit-Context",
        ));
    }
    let picks = call.get(&COLUMNS).map(|text| picks::parse(text, &writer.target.table));
    let picks = picks.transpose()?.unwrap_or_default();
    if picks.iter().any(|(_, part)| matches!(part, Part::Range(_))) {
        return Err(Code::Invalid.because("a range of qualifiers cannot be deleted: name each"));
    }
    let mut statement = Statement::new("DELETE ");
    statement.list(&picks, ", ", |statement, (column, part)| match part {
        Part::Qualifier(it) => {
            statement.name(&column.name).push("[").value(Input::Text(it)).push("]")
        }
        _ => statement.name(&column.name),
    });
    writer.target.add_table(statement.push(" FROM "));
    writer.add_using(&mut statement);
    writer.target.add_where(&mut statement);
    statement.bind(call)?.run(call.engine()?, writer.levels, call.client()).await?;
    Ok(reply::no_content())
}

/// What a request says of each of its writes.
pub(super) struct Writer<'a> {
    call: &'a Call<'a>,
    target: Target<'a>,
    levels: Parameters<'static>,
    using: [(&'static str, Option<&'a str>); 3],
    is_only_new: bool,
}

impl<'a> Writer<'a> {
    pub fn new(call: &'a Call) -> Result<Self, Problem> {
        let (target, headers) = (Target::of(call)?, &call.head.headers);
        let is_only_new = headers.contains_key(IF_NONE_MATCH);
        if headers.get_all(IF_NONE_MATCH).iter().any(|tag| tag != "*")
            || headers.contains_key(IF_MATCH)
            || headers.contains_key(IF_UNMODIFIED_SINCE)
        {
            let cause = "the only precondition is If-None-Match: *; for others, use IF in CQL";
            return Err(Code::Invalid.because(cause));
        }
        let using = [
            ("TTL ", call.number(&TTL, 0..=MAX_TTL)?.and(call.get(&TTL))),
            (
                "TIMESTAMP ",
                call.number(&TIMESTAMP, -i64::MAX..=i64::MAX)?.and(call.get(&TIMESTAMP)),
            ),
            ("CONTEXT ", call.get(&CONTEXT)),
        ];
        Ok(Self { call, target, levels: levels(call, None)?, using, is_only_new })
    }

    /// Writes an object of columns.
    pub async fn insert(&self, row: &[u8]) -> Result<(), Problem> {
        let Self { call, levels, .. } = self;
        let outcome = self.bind_insert(row)?.run(call.engine()?, *levels, call.client()).await?;
        match outcome.rows().and_then(|rows| rows.cells().next()?) {
            Some([0]) => Err(Code::RowExists.because("a row with this key exists")),
            _ => Ok(()),
        }
    }

    fn bind_insert<'r>(&'r self, row: &'r [u8]) -> Result<Bound<'r>, Problem> {
        let target = &self.target;
        let key = target.key().map(|(column, part)| (column, Input::Text(part)));
        let mut columns = SmallVec::<[_; 8]>::from_iter(key);
        for (index, (json::Name(name), value)) in json::object(row)?.into_iter().enumerate() {
            let column = find_column(&target.table, &name).map_err(|unknown| match &*name {
                "@context" | "@siblings" => Code::Invalid.because(format!(
                    "{name} cannot be written: send a context in the header Quoit-Context"
                )),
                _ => unknown,
            })?;
            if index == target.table.columns.len() {
                return Err(Code::Invalid.because("the row names some column twice"));
            }
            // A row that was read can be sent back, with its key in it.
            let Some((_, part)) = target.key().find(|(key, _)| key.id == column.id) else {
                columns.push((column, Input::Json(value)));
                continue;
            };
            if from_exact_json(&column.kind, value)? != Some(from_json_string(&column.kind, part)?)
            {
                return Err(Code::Invalid.because(format!("the path has another {name}")));
            }
        }
        if !target.is_row && is_only_static(&columns) {
            columns.retain(|(column, _)| !is_of_row(column));
        }
        if columns.is_empty() {
            return Err(Code::Invalid.because("a row needs its primary key"));
        }

        let mut statement = Statement::new("INSERT INTO ");
        target.add_table(&mut statement);
        statement.push(" (").list(&columns, ", ", |it, (column, _)| it.name(&column.name));
        statement.push(") VALUES (").list(&columns, ", ", |it, (_, input)| it.value(*input));
        statement.push(if self.is_only_new { ") IF NOT EXISTS" } else { ")" });
        self.add_using(&mut statement);
        statement.bind(self.call)
    }

    fn add_using<'s>(&'s self, statement: &mut Statement<'s>) {
        let given = self.using.iter().filter_map(|&(option, value)| Some((option, value?)));
        for (index, (option, value)) in given.enumerate() {
            statement.push(if index == 0 { " USING " } else { " AND " });
            statement.push(option).value(Input::Text(value));
        }
    }
}

/// Whether it is as a read shows a partition that has static columns, and no rows.
fn is_only_static(columns: &[(&Column, Input)]) -> bool {
    let is_null = |input: &Input| matches!(input, Input::Json(json) if json.get() == "null");
    columns.iter().any(|(column, _)| column.role == Role::Static)
        && columns.iter().all(|(column, input)| !is_of_row(column) || is_null(input))
}

fn is_of_row(column: &Column) -> bool {
    matches!(column.role, Role::Clustering(_) | Role::Regular)
}
