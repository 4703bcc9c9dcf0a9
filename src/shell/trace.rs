//! Shows what `TRACING ON` has the server record.

use std::net::IpAddr;
use std::time::Duration;

use anyhow::Result;
use uuid::Uuid;

use crate::client::{Align, Client, Column, Table};

/// A trace is whole once its session has a duration, which waits for the slower replicas.
const ATTEMPTS: usize = 40;
const PAUSE: Duration = Duration::from_millis(50);

type Event = (Option<IpAddr>, Option<i32>, Option<String>);

pub(super) async fn show(client: &mut Client, id: Uuid) -> Result<String> {
    let query = |columns, table| {
        format!("SELECT {columns} FROM system_traces.{table} WHERE session_id = {id}")
    };
    for _ in 0..ATTEMPTS {
        let sessions: Vec<(Option<i32>,)> = client.rows(&query("duration", "sessions")).await?;
        if let [(Some(micros),)] = sessions[..] {
            let events = client.rows(&query("source, source_elapsed, activity", "events")).await?;
            return Ok(format!("\nTrace {id}, {micros} us in all\n{}", lay_out(events)));
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(format!("\nTrace {id} was not found.\n"))
}

fn lay_out(events: Vec<Event>) -> String {
    let row = |(node, micros, activity): Event| {
        let cells = [node.map(|it| it.to_string()), micros.map(|it| it.to_string()), activity];
        cells.map(Option::unwrap_or_default).to_vec()
    };
    let columns = [("node", Align::Left), ("us there", Align::Right), ("activity", Align::Left)];
    let columns = columns.map(|(name, align)| Column::new(name, align));
    Table::new(columns.into()).lay_out(&Vec::from_iter(events.into_iter().map(row)))
}
