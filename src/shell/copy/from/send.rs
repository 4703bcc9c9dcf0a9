//! Sends batches of rows, until the server has taken or refused each row.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use jiff::Timestamp;
use scylla::client::session::Session;
use scylla::statement::batch::{Batch, BatchType};

use super::decode::{Rejection, Row};
use super::layout::Layout;
use super::statement::{Bound, Write};
use crate::client::{Attempts, Client, Failure, within};
use crate::shell::copy::options::Options;
use crate::shell::copy::table::{Conflicts, Role, Table};

const IN_FLIGHT: usize = 512;

pub struct Sender {
    row: Write,
    /// For a partition that has only static values, if the file has static columns.
    statics: Option<Write>,
    conflicts: Conflicts,
    max_attempts: u32,
    patience: Duration,
    /// No row has had this timestamp, or a later one.
    next_timestamp: i64,
}

impl Sender {
    pub async fn prepare(
        client: &mut Client,
        table: &Table,
        layout: &Layout,
        options: &Options,
    ) -> Result<Self> {
        let columns = Vec::from_iter(layout.columns());
        let mut prepare = async |takes: fn(Role) -> bool| {
            Write::prepare(client, table, &columns, takes, options.ttl).await
        };
        let row = prepare(|_| true).await?;
        let statics = match layout.columns().any(|column| column.role == Role::Static) {
            true => Some(prepare(|role| matches!(role, Role::Partition | Role::Static)).await?),
            false => None,
        };
        Ok(Self {
            row,
            statics,
            conflicts: table.conflicts,
            max_attempts: options.max_attempts,
            patience: options.patience,
            next_timestamp: 0,
        })
    }

    /// Returns the rows that the server found invalid.
    pub async fn send(
        &mut self,
        client: &mut Client,
        batches: &[Vec<Row>],
    ) -> Result<Vec<Rejection>> {
        let mut pending = Vec::from_iter(batches.iter().map(Vec::as_slice));
        let (mut refusals, mut attempts) = (Vec::new(), Attempts::up_to(self.max_attempts));
        let count = batches.iter().map(Vec::len).sum();
        let (mut taken, mut start) = (Vec::new(), self.reserve_timestamps(count));
        while !pending.is_empty() {
            let session = match client.session().await {
                Ok(session) => session,
                Err(failure) => {
                    attempts.after(failure).await?;
                    continue;
                }
            };
            let requests = stream::iter(std::mem::take(&mut pending)).map(async |rows| {
                (rows, within(self.patience, self.request(session, rows, start)).await)
            });
            let outcomes: Vec<_> = requests.buffer_unordered(IN_FLIGHT).collect().await;

            let mut trouble = None;
            for (rows, outcome) in outcomes {
                match (rows, outcome) {
                    (_, Ok(())) => taken.push(rows),
                    ([row], Err(Failure::Refused { class: "Invalid", message })) => {
                        let (line, line_breaks, source) =
                            (row.line, row.line_breaks, row.source.clone());
                        let cause = format!("the server refused it: {message}");
                        refusals.push(Rejection {
                            line,
                            line_breaks,
                            cause,
                            source,
                            ..Rejection::default()
                        });
                    }
                    // One at a time, they show which is to blame.
                    (_, Err(Failure::Refused { class: "Invalid", .. })) => {
                        pending.extend(rows.chunks(1));
                    }
                    (_, Err(failure))
                        if self.conflicts == Conflicts::Counted && !failure.had_no_effect() =>
                    {
                        client.note(&failure);
                        let doubt = "some rows may have been counted, so none is sent again";
                        return Err(anyhow::Error::new(failure).context(doubt));
                    }
                    (_, Err(failure)) => {
                        client.note(&failure);
                        pending.push(rows);
                        trouble = Some(failure);
                    }
                }
            }
            if let Some(failure) = trouble {
                attempts.after(failure).await?;
                if self.conflicts == Conflicts::LastWriteWins {
                    // What failed may have been written, and a list that is written twice at one
                    // timestamp has its elements twice.
                    start = self.reserve_timestamps(count);
                    recall_overtaken(&mut pending, &mut taken);
                }
            }
        }
        Ok(refusals)
    }

    /// A microsecond for each row, so that of two with one key the later wins, in whatever order
    /// they arrive. Returns the first.
    fn reserve_timestamps(&mut self, rows: usize) -> i64 {
        let start = self.next_timestamp.max(Timestamp::now().as_microsecond());
        self.next_timestamp = start + rows as i64;
        start
    }

    async fn request(&self, session: &Session, rows: &[Row], start: i64) -> Result<(), Failure> {
        let bound = rows.iter().map(|row| {
            let write = self.statics.as_ref().filter(|_| row.is_static).unwrap_or(&self.row);
            Bound { write, row, timestamp: start + row.position }
        });
        match Vec::from_iter(bound).as_slice() {
            [one] => session.execute_unpaged(&one.write.statement, one).await?,
            several => {
                let statements = several.iter().map(|it| it.write.statement.clone().into());
                let mut batch =
                    Batch::new_with_statements(BatchType::Unlogged, statements.collect());
                batch.set_consistency(self.row.statement.get_consistency().unwrap_or_default());
                session.batch(&batch, several).await?
            }
        };
        Ok(())
    }
}

/// New timestamps would put the pending rows after the later rows of their partitions, so those
/// are sent again too.
fn recall_overtaken<'a>(pending: &mut Vec<&'a [Row]>, taken: &mut Vec<&'a [Row]>) {
    let mut earliest = HashMap::new();
    for Row { partition, position, .. } in pending.iter().map(|rows| &rows[0]) {
        let least = earliest.entry(*partition).or_insert(*position);
        *least = *position.min(least);
    }
    pending.extend(taken.extract_if(.., |rows| {
        earliest.get(&rows[0].partition).is_some_and(|&least| least < rows[0].position)
    }));
}
