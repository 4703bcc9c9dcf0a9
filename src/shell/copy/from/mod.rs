//! COPY FROM. A thread turns the file into chunks of rows while the chunk before is being sent, and
//! only a few chunks exist at once.

mod chunks;
mod decode;
mod head;
mod layout;
mod marks;
mod report;
mod send;
mod source;
mod statement;
mod window;

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::sync::mpsc;

use self::chunks::{Chunk, Chunks};
use self::layout::Layout;
use self::report::Report;
use self::send::Sender;
use self::source::{Meter, Source};
use super::command::Command;
use super::options::Options;
use super::table::{Conflicts, Table};
use crate::client::Client;

pub async fn run(client: &mut Client, command: Command, table: Table) -> Result<()> {
    let Command { columns, file, mut options, .. } = command;
    options.dialect.has_end_mark = file.is_none();
    let source = Source::new(file, options.encoding)?;
    let meter = Meter::new();
    let (head, input) = source.open_with_head(&meter)?;
    let layout = Layout::find(&head, &table, &columns, &options).context(source.to_string())?;

    let errors = options.error_file.as_deref();
    ensure!(!errors.is_some_and(|path| source.is(path)), "ERRFILE is the file that is being read");
    let mut sender = Sender::prepare(client, &table, &layout, &options).await?;
    let input = marks::check(&source, input, &layout, &options).await?;
    let mut report = Report::new(&source, meter, &table, &options)?;
    for note in &layout.notes {
        report.say(&format!("note: {note}"));
    }
    match table.conflicts {
        Conflicts::LastWriteWins => {}
        Conflicts::Causal => {
            report.say("note: the table is causal, so a value that it has already gets a sibling")
        }
        Conflicts::Counted => {
            report.say("note: each number is added to its counter, so load a row only once")
        }
    }
    report.keep(&layout.header)?;

    let chunks = Chunks::new(source, input, layout, options.clone());
    let (outbox, inbox) = mpsc::channel(1);
    thread::spawn(move || chunks.into_iter().try_for_each(|it| outbox.blocking_send(it).ok()));
    let outcome = load(client, &mut sender, inbox, &options, &mut report).await;
    report.finish(outcome)
}

async fn load(
    client: &mut Client,
    sender: &mut Sender,
    mut chunks: mpsc::Receiver<Result<Chunk>>,
    options: &Options,
    report: &mut Report,
) -> Result<()> {
    let mut refused = 0;
    while let Some(chunk) = chunks.recv().await {
        let Chunk { first_line, end, batches, mut rejections, note } = chunk?;
        if let Some(note) = note {
            report.say(&format!("note: {note}"));
        }
        let count = batches.iter().map(Vec::len).sum::<usize>();
        let refusals = sender.send(client, &batches).await;
        let refusals =
            refusals.with_context(|| format!("cannot load from line {first_line} on"))?;
        refused += refusals.len() as u64;
        report.advance((count - refusals.len()) as u64, end);

        rejections.extend(refusals);
        rejections.sort_by_key(|rejection| rejection.line);
        rejections.iter().try_for_each(|rejection| report.reject(rejection))?;
        ensure!(
            refused <= options.max_insert_errors,
            "stopped: the server refused more rows than MAXINSERTERRORS allows"
        );
        if let Some(rate) = options.rows_per_second {
            let due = Duration::from_secs(report.loaded) / rate;
            tokio::time::sleep(due.saturating_sub(report.elapsed())).await;
        }
    }
    Ok(())
}
