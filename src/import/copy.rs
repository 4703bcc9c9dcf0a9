//! Copies a table's rows, a page at a time in each token range.

use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};

use super::checkpoint::Checkpoint;
use super::converge::{Watched, add_totals};
use super::job::{Job, ROWS_AT_ONCE, range};
use super::row::{Key, Row};
use super::side::refusal;
use super::write::Writer;

const MOST_LOOKS: usize = 12;

struct Copier<'a> {
    job: &'a Job<'a>,
    writer: Writer<'a>,
    checkpoint: &'a Checkpoint,
}

enum Outcome {
    Copied,
    Watched(Watched),
    LeftOut,
}

pub async fn table(job: &Job<'_>, checkpoint: &Checkpoint) -> Result<()> {
    let writer = Writer::new(job.quoit_side, job.table, job.args.made_by_update).await?;
    let (copier, table) = (Copier { job, writer, checkpoint }, job.table);
    let resumed = if checkpoint.has_begun(table) { " after the checkpoint" } else { "" };
    let outcome = job.each_range(async |index| copier.range(index).await).await;
    outcome.and(checkpoint.save())?;
    let (rows, left_out) = (job.rows.get(), job.problems.get());
    let copied = rows - left_out;
    job.report.say(format_args!("{table}: {copied} rows copied{resumed}, {left_out} left out"));
    Ok(())
}

impl Copier<'_> {
    /// The checkpoint never passes a row that was left out, so the next run tries it again.
    async fn range(&self, index: usize) -> Result<()> {
        let Self { job, checkpoint, .. } = self;
        let (start, end) = (checkpoint.done_up_to(job.table, index), range(index).1);
        if start >= end {
            return Ok(());
        }
        let (mut scan, mut is_whole) = (job.source.scan((start, end)), true);
        while !scan.is_done() {
            let rows = scan.next().await?;
            job.admit(index, &rows).await;
            // The last row's partition may go on.
            let before_last = rows.last().map(|it| it.token.saturating_sub(1));
            is_whole &= self.page(rows).await?;
            let done = if scan.is_done() { Some(end) } else { before_last };
            if let Some(token) = done.filter(|_| is_whole) {
                checkpoint.advance(job.table, index, token)?;
            }
        }
        Ok(())
    }

    /// Tells whether all of it was copied.
    async fn page(&self, rows: Vec<Row>) -> Result<bool> {
        let copies = stream::iter(rows).map(|row| self.row(row));
        let mut outcomes: Vec<_> = copies.buffer_unordered(ROWS_AT_ONCE).try_collect().await?;
        for _ in 0..MOST_LOOKS {
            if !outcomes.iter().any(|it| matches!(it, Outcome::Watched(_))) {
                break;
            }
            tokio::time::sleep(self.job.args.settle()).await;
            let looks = stream::iter(outcomes).map(|it| self.look_again(it));
            outcomes = looks.buffer_unordered(ROWS_AT_ONCE).try_collect().await?;
        }
        for outcome in &outcomes {
            if let Outcome::Watched(row) = outcome {
                self.job.problem("LEFT OUT", &row.key, "a list or a counter is still unequal");
            }
        }
        Ok(outcomes.iter().all(|it| matches!(it, Outcome::Copied)))
    }

    async fn row(&self, row: Row) -> Result<Outcome> {
        let written = match self.job.table.has_counters() {
            true => add_totals(self.job, &self.writer, &row).await,
            false => self.writer.row(&row).await,
        };
        match written {
            Ok(()) => Ok(Watched::new(self.job, row).map_or(Outcome::Copied, Outcome::Watched)),
            Err(error) => self.leave_out(&row.key, error),
        }
    }

    async fn look_again(&self, outcome: Outcome) -> Result<Outcome> {
        let Outcome::Watched(mut row) = outcome else { return Ok(outcome) };
        match row.look(self.job, &self.writer).await {
            Ok(true) => Ok(Outcome::Copied),
            Ok(false) => Ok(Outcome::Watched(row)),
            Err(error) => self.leave_out(&row.key, error),
        }
    }

    /// Any error but a refusal stops the import.
    fn leave_out(&self, key: &Key, error: anyhow::Error) -> Result<Outcome> {
        self.job.problem("LEFT OUT", key, refusal(error)?);
        Ok(Outcome::LeftOut)
    }
}
