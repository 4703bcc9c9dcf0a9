//! The operations that change the ring. Each answers once the cluster has agreed to it.

use std::time::Duration;

use serde_json::json;

use super::operate;
use crate::http::call::Call;
use crate::http::parameter::{Parameter, flag, integer, text};
use crate::http::problem::Code;
use crate::http::reply::{self, Answer};
use crate::http::statement::Statement;

const MAX_WAIT_SECONDS: u32 = 3600;
const DEFAULT_WAIT_SECONDS: u32 = 50;

pub const NODE: Parameter = Parameter::query("node", text, "Its name, id or address").required();
pub const NODES: Parameter =
    Parameter::query("nodes", text, "Names, ids or addresses, separated by commas").required();
pub const FORCE: Parameter =
    Parameter::query("force", flag, "Even if that leaves too few replicas, or loses data");
pub const WEIGHT: Parameter =
    Parameter::query("weight", || json!({"type": "number"}), "From 0.25 to 64").required();
pub const AFTER: Parameter =
    Parameter::query("after", text, "Such as 30m, 6h or 2d, or `never`").required();
pub const EPOCH: Parameter =
    Parameter::query("epoch", || integer(0, i64::MAX), "From the answer to the change");
pub const SECONDS: Parameter = Parameter::query(
    "seconds",
    || integer(0, MAX_WAIT_SECONDS.into()),
    "How long to wait at most. The default is 50",
);

pub async fn decommission(call: &Call<'_>) -> Answer {
    operate(call, Statement::new("DECOMMISSION NODE ").literal(call.need(&NODE)?)).await
}

pub async fn remove(call: &Call<'_>) -> Answer {
    let force = if call.flag(&FORCE)? { " FORCE" } else { "" };
    operate(call, Statement::new("REMOVE NODE ").literal(call.need(&NODE)?).push(force)).await
}

pub async fn weigh(call: &Call<'_>) -> Answer {
    let weight = call.need(&WEIGHT)?.parse().ok().and_then(serde_json::Number::from_f64);
    let weight = weight.ok_or_else(|| Code::Invalid.because("weight is a number"))?;
    let mut statement = Statement::new("ALTER NODE ");
    operate(call, statement.literal(call.need(&NODE)?).push(" WITH weight = ").number(weight)).await
}

pub async fn cancel(call: &Call<'_>) -> Answer {
    operate(call, &Statement::new("CANCEL MOVE")).await
}

pub async fn upgrade(call: &Call<'_>) -> Answer {
    operate(call, &Statement::new("UPGRADE CLUSTER")).await
}

pub async fn recover(call: &Call<'_>) -> Answer {
    let nodes = call.need(&NODES)?.split(',');
    operate(call, Statement::new("RECOVER WITHOUT ").list(nodes, ", ", Statement::literal)).await
}

pub async fn autoremove(call: &Call<'_>) -> Answer {
    let mut statement = Statement::new("ALTER CLUSTER WITH remove_dead_after = ");
    match call.need(&AFTER)? {
        "never" => statement.push("NULL"),
        after => statement.literal(after),
    };
    operate(call, &statement).await
}

/// Without an epoch, a node that has not yet heard of a change would say that all is at rest.
pub async fn wait(call: &Call<'_>) -> Answer {
    let epoch = call.number(&EPOCH, 0..=i64::MAX as u64)?.unwrap_or(0);
    let seconds = call.number(&SECONDS, 0..=MAX_WAIT_SECONDS)?.unwrap_or(DEFAULT_WAIT_SECONDS);
    let _turn = call.turn_to_wait()?;
    let mut states = call.engine()?.coordinator().metadata().subscribe();
    let rest = async {
        states.wait_for(|state| state.epoch.0 >= epoch && state.is_at_rest()).await.is_ok()
    };
    let done = tokio::time::timeout(Duration::from_secs(seconds.into()), rest).await;
    Ok(reply::json(json!({"done": done.unwrap_or(false)}).to_string()))
}
