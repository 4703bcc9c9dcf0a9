//! How this node and its cluster are.

use std::fmt::Write;

use futures::future::try_join_all;
use serde_json::{Value, json};

use super::call::Call;
use super::render::Layout;
use super::reply::{self, Answer};
use super::statement::Statement;

/// Tables of `system_views`. Each one's rows are a member of the answer, under its name.
pub(super) const VIEWS: [&str; 2] = ["nodes", "tables"];

pub(super) async fn health() -> Answer {
    Ok(reply::json(r#"{"status":"alive"}"#))
}

pub(super) async fn readiness(call: &Call<'_>) -> Answer {
    call.backend().map(|_| reply::json(r#"{"status":"ready"}"#))
}

pub(super) async fn status(call: &Call<'_>) -> Answer {
    let view =
        async |name| Statement::new("SELECT * FROM system_views.").name(name).run(call).await;
    let views = try_join_all(VIEWS.map(view)).await?;

    let state = call.engine()?.coordinator().metadata().state();
    let mut out = format!(r#"{{"id":"{}","epoch":{}"#, state.cluster_id.0, state.epoch.0);
    for (name, outcome) in VIEWS.iter().zip(&views) {
        _ = write!(out, r#","{name}":["#);
        Layout::default().put_rows(&mut out, outcome, ',')?;
        out.push(']');
    }
    // As in `system.local`, tokens are text. JavaScript would round them.
    let tokens = state.ring().tokens();
    let ring = tokens.map(|(token, node)| json!({"token": token.0.to_string(), "node": node.0}));
    _ = write!(out, r#","ring":{}}}"#, Value::from_iter(ring));
    reply::json_within(call.budget(), out)
}
