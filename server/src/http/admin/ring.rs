//! Who holds what of a keyspace, now and once a move is done.

use std::sync::Arc;

use quoit_model::Token;
use quoit_ring::Placement;
use serde_json::{Value, json};

use crate::http::call::Call;
use crate::http::keyspaces::with_keyspace;
use crate::http::parameter::KEYSPACE;
use crate::http::problem::Problem;
use crate::http::render::Layout;
use crate::http::reply::{self, Answer};
use crate::http::statement::{Input, Statement};

pub async fn show(call: &Call<'_>) -> Answer {
    let mut statement = Statement::new("SELECT * FROM system_views.ring");
    let mut out = String::from("{");
    if let Some(keyspace) = call.get(&KEYSPACE) {
        statement.push(" WHERE keyspace_name = ").value(Input::Text(keyspace));
        out += &format!(r#""ranges":{},"#, ranges(call, keyspace)?);
    }
    out += r#""shares":["#;
    Layout::default().put_rows(&mut out, &statement.run(call).await?, ',')?;
    reply::json_within(call.budget(), out + "]}")
}

fn ranges(call: &Call, keyspace: &str) -> Result<Value, Problem> {
    let (table, replication) =
        with_keyspace(call, keyspace, |it| (it.oldest_generation(), it.replication.clone()))?;
    let state = Arc::clone(&call.engine()?.coordinator().metadata().state());
    if !state.schema.keyspaces.contains_key(keyspace) {
        return Ok(json!([]));
    }
    Ok(match table.and_then(|table| state.policy(table)) {
        Some(policy) => stretches(&policy.placement, policy.also_written().map(|it| &**it)),
        None => stretches(&state.ring().placement(&replication), None),
    })
}

/// From the least token to the greatest. Tokens are text, since JavaScript would round them.
fn stretches(present: &Placement, coming: Option<&Placement>) -> Value {
    let coming = coming.unwrap_or(present);
    let end = |first| present.same_replicas_through(first).min(coming.same_replicas_through(first));
    let next = |first: &Token| end(*first).0.checked_add(1).map(Token);
    let stretch = |first: Token| {
        let ids = |of: &Placement| Vec::from_iter(of.replicas(first).iter().map(|it| it.id.0));
        json!({
            "first": first.0.to_string(),
            "last": end(first).0.to_string(),
            "replicas": ids(present),
            "will_be": ids(coming),
        })
    };
    std::iter::successors(Some(Token::MIN), next).map(stretch).collect()
}
