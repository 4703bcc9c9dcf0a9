//! What `quoit admin` does. Each operation is a CQL statement, as it is there.

use std::time::Instant;

use serde_json::json;

use super::call::Call;
use super::keyspaces::{find_table, with_keyspace};
use super::parameter::{KEYSPACE, TABLE};
use super::problem::Code;
use super::reply::{self, Answer};
use super::statement::Statement;

/// `VERB [keyspace[.table]]`
pub(super) async fn chore(call: &Call<'_>, verb: &'static str) -> Answer {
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

/// Answers once the operation is done.
async fn operate(call: &Call<'_>, statement: &Statement<'_>) -> Answer {
    let started = Instant::now();
    let outcome = statement.run(call).await?;
    let report = json!({
        "operation": call.head.uri.path().rsplit('/').next(),
        "seconds": started.elapsed().as_secs_f64(),
        "warnings": outcome.warnings(),
    });
    Ok(reply::json(report.to_string()))
}
