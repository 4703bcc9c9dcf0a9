//! `POST /v1/cql`: any statement.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use hyper::body::Incoming;
use quoit_query::{Client, ColumnSpec, Outcome, Parameters};
use serde::Deserialize;

use super::call::Call;
use super::json::{self, Composite};
use super::level::levels;
use super::problem::{Code, Problem};
use super::render::{DEFAULT_PAGE_ROWS, Layout, paging_state, rows_of};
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
    if body.trim_ascii_start().starts_with(b"[") {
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
    let page = Layout::default().page(&outcome)?;
    // A conditional write has been decided, so it is too late to say that it was refused.
    match rows_of(&outcome).and_then(|rows| rows.columns.specs.first()) {
        Some(first) if first.name == "[applied]" => Ok(reply::json(page)),
        _ => reply::json_within(call.budget(), page),
    }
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
