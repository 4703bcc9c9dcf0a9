//! `POST /v1/cql`: any statement.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use hyper::body::Incoming;
use quoit_query::{Client, ColumnSpec, Columns, Outcome, Parameters};
use serde::Deserialize;

use super::budget::Budget;
use super::call::Call;
use super::json::{self, Composite};
use super::level::levels;
use super::problem::{Code, Problem};
use super::render::{DEFAULT_PAGE_ROWS, Layout, paging_state};
use super::reply::{self, Answer};
use super::statement::{Bound, Input};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Request<'a> {
    #[serde(borrow)]
    query: Cow<'a, str>,
    #[serde(borrow)]
    values: Option<Composite<'a>>,
    keyspace: Option<String>,
    consistency: Option<String>,
    page_size: Option<u32>,
    page: Option<String>,
}

pub(super) async fn run(call: &Call<'_>, body: Incoming) -> Answer {
    let (engine, (body, _share)) = (call.engine()?, call.read(body).await?);
    // serde would take an array for the fields in their order.
    if json::unmarked(&body).trim_ascii_start().starts_with(b"[") {
        return Err(Code::Invalid.because("the body is an object, with the statement as query"));
    }
    let request: Request = json::parse(&body)?;
    let state = paging_state(request.page.as_deref())?;
    let parameters = Parameters {
        page_size: request.page_size.or(Some(DEFAULT_PAGE_ROWS)),
        paging_state: state.as_deref(),
        ..levels(call, request.consistency.as_deref())?
    };
    let client = Client { keyspace: request.keyspace.as_deref(), ..call.client() };

    // A statement with values is likely to come again, so its plan is kept.
    let outcome = match &request.values {
        None => engine.query(&request.query, &parameters, client).await?,
        Some(values) => {
            let prepared = engine.recall(&request.query, client)?;
            let inputs = in_order(values, &prepared.markers.specs)?;
            Bound::new(prepared, &inputs)?.run(engine, parameters, client).await?
        }
    };
    if let Outcome::SetKeyspace(_) = outcome {
        let cause = "USE would not outlast its request: give keyspace beside each query";
        return Err(Code::Invalid.because(cause));
    }
    answer(&outcome, call.budget())
}

/// Only the result of a read may be refused. For any other, it is too late.
fn answer(outcome: &Outcome, budget: &Budget) -> Answer {
    let page = Layout::default().page(outcome)?;
    let Some(read) = outcome.rows().filter(|rows| !is_report(&rows.columns)) else {
        return Ok(reply::json(page));
    };
    // A parser would keep only one of two members with the same name.
    let mut names = BTreeSet::new();
    if let Some(twin) = read.columns.specs.iter().find(|spec| !names.insert(&spec.name[..])) {
        let cause = format!("two columns are named {}: rename one with AS", twin.name);
        return Err(Code::Invalid.because(cause));
    }
    reply::json_within(budget, page)
}

/// Whether they tell what a conditional write, a snapshot or a restore has done.
fn is_report(Columns { keyspace, table, specs, .. }: &Columns) -> bool {
    specs.first().is_some_and(|first| first.name == "[applied]")
        || keyspace == "system" && table == "backups"
}

fn in_order<'a>(values: &Composite<'a>, markers: &[ColumnSpec]) -> Result<Vec<Input<'a>>, Problem> {
    let members = match values {
        Composite::Array(items) => return Ok(items.iter().map(|it| Input::Json(it)).collect()),
        Composite::Object(members) => members,
    };
    let wanted = BTreeSet::from_iter(markers.iter().map(|marker| &marker.name[..]));
    let mut named = BTreeMap::new();
    for (name, json) in members.iter().map(|(name, json)| (&*name.0, *json)) {
        if !wanted.contains(name) {
            return Err(Code::Invalid.because(format!("the statement has no marker {name}")));
        } else if named.insert(name, Input::Json(json)).is_some() {
            return Err(Code::Invalid.because(format!("two values are named {name}")));
        }
    }
    let value = |ColumnSpec { name, .. }: &ColumnSpec| {
        let missing = || Code::Invalid.because(format!("no value is named {name}"));
        named.get(&name[..]).copied().ok_or_else(missing)
    };
    markers.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use quoit_model::value::Type;
    use quoit_query::Rows;

    use super::super::budget::Share;
    use super::*;

    #[test]
    fn what_has_been_done_is_never_refused_as_overloaded() {
        let (budget, mut all) = (Budget::new(0), Share::default());
        budget.grow(&mut all, 1 << 30).unwrap();
        let is_refused = |table: &str, column: &str| {
            let spec = ColumnSpec { name: column.into(), kind: Type::Text };
            let columns = Columns::new("system", table, vec![spec]).into();
            let values = (-1i32).to_be_bytes().repeat(10_000);
            let rows = Rows { columns, count: 10_000, values, paging_state: None };
            answer(&Outcome::Rows(rows), &budget).is_err()
        };
        assert!(is_refused("t", "v"));
        assert!(!is_refused("t", "[applied]") && !is_refused("backups", "table_name"));
    }
}
