//! What `quoit admin` does. Each operation is a CQL statement, as it is there.

mod backup;
mod moves;
mod ring;
mod routes;

use std::time::Instant;

use serde_json::json;

use super::call::Call;
use super::cluster::read_views;
use super::keyspaces::{find_table, with_keyspace};
use super::parameter::{KEYSPACE, TABLE};
use super::problem::Code;
use super::render::Layout;
use super::reply::{self, Answer};
use super::statement::Statement;
pub(super) use routes::ROUTES;

pub(super) const TOP_VIEWS: [&str; 4] =
    ["load", "hot_partitions", "large_partitions", "busy_clients"];

async fn top(call: &Call<'_>) -> Answer {
    reply::json_within(call.budget(), format!("{{{}}}", read_views(call, &TOP_VIEWS).await?))
}

/// `VERB [keyspace[.table]]`
async fn chore(call: &Call<'_>, verb: &'static str) -> Answer {
    let mut statement = Statement::new(verb);
    match (call.get(&KEYSPACE), call.get(&TABLE)) {
        (None, None) => &mut statement,
        (None, Some(_)) => return Err(Code::Invalid.because("table needs keyspace")),
        (Some(keyspace), None) => {
            with_keyspace(call, keyspace, |_| ())?;
            statement.push(" ").name(keyspace)
        }
        (Some(keyspace), Some(table)) => {
            find_table(call, keyspace, table)?;
            statement.push(" ").name(keyspace).push(".").name(table)
        }
    };
    operate(call, &statement).await
}

/// Answers with the statement's rows, if it gives any.
async fn operate(call: &Call<'_>, statement: &Statement<'_>) -> Answer {
    let started = Instant::now();
    let outcome = statement.run(call).await?;
    let (name, seconds) =
        (call.head.uri.path().rsplit('/').next(), started.elapsed().as_secs_f64());
    let (name, warnings) = (json!(name), json!(outcome.warnings()));
    let mut report =
        format!(r#"{{"operation":{name},"seconds":{seconds},"warnings":{warnings},"rows":["#);
    Layout::default().put_rows(&mut report, &outcome, ',')?;
    Ok(reply::json(report + "]}"))
}
