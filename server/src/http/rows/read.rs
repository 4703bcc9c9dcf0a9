//! GET: a page of rows, or all of them as a stream.

use futures::{StreamExt, stream};
use hyper::header::ACCEPT;
use quoit_model::schema::Column;
use quoit_query::{Outcome, Parameters};

use super::Target;
use super::picks::{self, Part, Pick};
use crate::http::budget::Share;
use crate::http::call::Call;
use crate::http::level::levels;
use crate::http::parameter::{COLUMNS, PAGE, PAGE_SIZE, VERSIONS};
use crate::http::problem::{Code, Problem};
use crate::http::render::{DEFAULT_PAGE_ROWS, Layout, paging_state};
use crate::http::reply::{self, Answer, NDJSON};
use crate::http::statement::{Bound, Input, Statement};

/// About what a full page takes. An export keeps room for one.
const PAGE_BYTES: usize = 4 << 20;

pub(in crate::http) async fn get(call: &Call<'_>) -> Answer {
    let target = Target::of(call)?;
    let picks = match call.get(&COLUMNS) {
        Some(text) => picks::parse(text, &target.table)?,
        None => target.table.columns.iter().map(|column| (column, Part::Whole)).collect(),
    };
    let (statement, layout) = select(call, &target, &picks)?;
    let bound = statement.bind(call)?;

    let state = paging_state(call.get(&PAGE))?;
    let page_size = call.number(&PAGE_SIZE, 1..=i32::MAX as u32)?.unwrap_or(DEFAULT_PAGE_ROWS);
    let page_size = (!target.is_row).then_some(page_size);
    let paged = Parameters { page_size, ..levels(call, None)? };
    let parameters = Parameters { paging_state: state.as_deref(), ..paged };
    let first = bound.run(call.engine()?, parameters, call.client()).await?;
    if target.is_row && first.rows().is_none_or(|rows| rows.count == 0) {
        Err(Code::NoRow.because("no row has this key"))
    } else if wants_lines(call) {
        export(call, bound.into_owned(), paged, layout, first)
    } else {
        reply::json_within(call.budget(), layout.page(&first)?)
    }
}

fn wants_lines(call: &Call) -> bool {
    let accepted = call.head.headers.get(ACCEPT).and_then(|accepted| accepted.to_str().ok());
    accepted.is_some_and(|accepted| accepted.contains(NDJSON))
}

/// A line for each row. The next page is read only when the client has taken the last.
fn export(
    call: &Call,
    bound: Bound<'static>,
    parameters: Parameters<'static>,
    layout: Layout,
    first: Outcome,
) -> Answer {
    let to_lines = move |page: Outcome| {
        let mut lines = String::new();
        layout.put_rows(&mut lines, &page, '\n')?;
        lines.extend((!lines.is_empty()).then_some('\n'));
        Ok::<_, Problem>((lines, page.rows().and_then(|rows| rows.paging_state.clone())))
    };
    let ((lines, state), mut share) = (to_lines(first)?, Share::default());
    call.budget().grow(&mut share, lines.len().max(state.as_ref().map_or(0, |_| PAGE_BYTES)))?;
    let (source, client) = ((call.shared_engine()?.clone(), bound, share), call.client());
    let rest = stream::try_unfold((source, state), move |(source, state)| async move {
        let (Some(state), (engine, bound, _share)) = (state, &source) else { return Ok(None) };
        let parameters = Parameters { paging_state: Some(&state), ..parameters };
        let (lines, state) = to_lines(bound.run(engine, parameters, client).await?)?;
        Ok(Some((lines, (source, state))))
    });
    Ok(reply::streamed(NDJSON, stream::iter([Ok(lines)]).chain(rest)))
}

fn select<'a>(
    call: &'a Call,
    target: &Target<'a>,
    picks: &'a [Pick],
) -> Result<(Statement<'a>, Layout), Problem> {
    let table = &target.table;
    let versions = call.number(&VERSIONS, 1..=i32::MAX)?.and(call.get(&VERSIONS));
    if versions.is_some() && !picks.iter().any(|(column, _)| table.is_family(column.id)) {
        return Err(Code::Invalid.because("only a family has versions, and none is being read"));
    }
    let mut statement = Statement::new("SELECT ");
    statement.list(picks, ", ", |statement, (column, part)| {
        add_selector(statement, column, part, versions.filter(|_| table.is_family(column.id)))
    });

    let mut layout = Layout { has_parts: true, siblings: None };
    if table.options.is_causal {
        let registers = picks.iter().filter(|(column, _)| !column.role.is_key());
        layout.siblings = Some(registers.clone().count());
        for (Column { name, .. }, _) in registers {
            statement.push(", siblings(").name(name).push(") AS ").name(name);
        }
        statement.push(", context()");
    }
    target.add_table(statement.push(" FROM "));
    target.add_where(&mut statement);
    Ok((statement, layout))
}

/// Any part of a map is a map too, under the column's own name.
fn add_selector<'s, 'a>(
    statement: &'s mut Statement<'a>,
    column: &Column,
    part: &'a Part,
    versions: Option<&'a str>,
) -> &'s mut Statement<'a> {
    let ends = match part {
        Part::Whole if versions.is_none() => return statement.name(&column.name),
        Part::Whole | Part::Range([None, None]) => None,
        Part::Qualifier(only) => Some([Some(only); 2]),
        Part::Range(ends) => Some(ends.each_ref().map(Option::as_ref)),
    };
    // `SELECT json[…]` would select a list, as JSON.
    statement.push(if versions.is_some() { "versions(" } else { "" }).quoted_name(&column.name);
    if let Some(ends) = ends {
        statement.push("[").list(ends, "..", |statement, end| match end {
            Some(end) => statement.value(Input::Text(end)),
            None => statement,
        });
        statement.push("]");
    }
    if let Some(count) = versions {
        statement.push(", ").value(Input::Text(count)).push(")");
    }
    statement.push(" AS ").name(&column.name)
}
