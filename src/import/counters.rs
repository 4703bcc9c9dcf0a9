//! Keeps a table of counters from being copied a second time by mistake. A counter has no write
//! time to protect it, so a copy would undo all that Quoit alone has counted since the first.
//!
//! The mark is in the table's comment, because a checkpoint can be lost or left in another place.

use anyhow::{Result, ensure};
use serde_json::Value;

use super::catalog::entries;
use super::report::Report;
use super::schema::{Pair, text};
use super::side::{Side, refusal};
use crate::client::quote_text;

pub async fn check_never_copied(quoit: &Side<'_>, pair: &Pair) -> Result<()> {
    ensure!(
        !comment(quoit, pair).await?.contains(&mark(pair)),
        "the counters of {} have been imported, and another copy would undo what only Quoit has \
         counted since. No row was copied. If the source still gets every write, give \
         --reset-counters; otherwise name only the other tables",
        pair.table
    );
    Ok(())
}

pub async fn note_copied(quoit: &Side<'_>, pair: &Pair, report: &Report) -> Result<()> {
    let (comment, mark, table) = (comment(quoit, pair).await?, mark(pair), &pair.table);
    if comment.contains(&mark) {
        return Ok(());
    }
    let comment = quote_text(format!("{comment} {mark}").trim_start());
    let cql = format!("ALTER TABLE {table} WITH comment = {comment}");
    if let Some(cause) = quoit.define(&cql).await.err().map(refusal).transpose()? {
        report.say(format_args!(
            "warning: {table} cannot be marked as imported, so a later import could set its \
             counters back: {cause}"
        ));
    }
    Ok(())
}

/// It names the source's table, because a comment is itself imported.
fn mark(pair: &Pair) -> String {
    format!("[counters imported from {}]", pair.source_id)
}

async fn comment(quoit: &Side<'_>, Pair { table, .. }: &Pair) -> Result<String> {
    let (tables, name) = (entries("tables", &table.keyspace), quote_text(&table.name));
    let found: Vec<Value> = quoit.system(&format!("{tables} AND table_name = {name}")).await?;
    Ok(found.first().map_or("", |it| text(it, "comment")).to_owned())
}
