//! How this node and its cluster are.

use std::fmt::Write;
use std::sync::atomic::Ordering;

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::call::Call;
use super::problem::{Code, Problem};
use super::render::Layout;
use super::reply::{self, Answer};
use super::statement::Statement;

/// Tables of `system_views`. Each one's rows are a member of the answer, under its name.
pub(super) const VIEWS: [&str; 3] = ["cluster", "nodes", "tables"];

pub(super) async fn health() -> Answer {
    Ok(reply::json(r#"{"status":"alive"}"#))
}

/// A leaver says no from the start, while it still serves, so that a balancer has time to notice.
pub(super) async fn readiness(call: &Call<'_>) -> Answer {
    let metadata = call.engine()?.coordinator().metadata();
    if !call.commons.is_ready.load(Ordering::Relaxed) {
        return Err(Code::Starting.because("this node has all but started"));
    }
    let (state, id) = (metadata.state(), metadata.local_id());
    match state.is_on_ring(id) && state.members.get(&id).is_some_and(|it| it.is_staying()) {
        true => Ok(reply::json(r#"{"status":"ready"}"#)),
        false => Err(Code::Leaving.because("this node is leaving the cluster: use another")),
    }
}

pub(super) async fn status(call: &Call<'_>) -> Answer {
    let views = read_views(call, &VIEWS).await?;
    let state = call.engine()?.coordinator().metadata().state();
    let mut out = format!(r#"{{"id":"{}","epoch":{},{views}"#, state.cluster_id.0, state.epoch.0);
    // As in `system.local`, tokens are text. JavaScript would round them.
    let tokens = state.ring().tokens();
    let ring = tokens.map(|(token, node)| json!({"token": token.0.to_string(), "node": node.0}));
    _ = write!(out, r#","ring":{}}}"#, Value::from_iter(ring));
    reply::json_within(call.budget(), out)
}

/// Members of a JSON object: the rows of each of these tables of `system_views`, under its name.
pub(super) async fn read_views(call: &Call<'_>, names: &[&str]) -> Result<String, Problem> {
    let mut reads = Vec::new();
    for name in names {
        reads.push(async move {
            let outcome =
                Statement::new("SELECT * FROM system_views.").name(name).run(call).await?;
            let mut member = format!(r#""{name}":["#);
            Layout::default().put_rows(&mut member, &outcome, ',').map(|()| member + "]")
        });
    }
    Ok(try_join_all(reads).await?.join(","))
}
