//! COPY FROM. A thread turns the file into chunks of rows while the chunk before is being sent, and
//! only a few chunks exist at once.

mod chunks;
mod decode;
mod head;
mod layout;
mod send;
mod source;
mod utf8;

use std::io::{self, Write};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;
use tokio::sync::mpsc;

use self::chunks::{Chunk, Chunks};
use self::decode::Rejection;
use self::layout::Layout;
use self::send::Sender;
use self::source::Source;
use super::command::Command;
use super::options::Options;
use super::replacement::Replacement;
use super::table::Table;
use super::{progress_bar, rows, rows_in};
use crate::client::Client;

/// ERRFILE is UTF-8, and this says so to a load that names another encoding.
const BYTE_ORDER_MARK: &str = "\u{feff}";

pub async fn run(client: &mut Client, command: Command, table: Table) -> Result<()> {
    let Command { columns, file, mut options, .. } = command;
    options.dialect.has_end_mark = file.is_none();
    let source = Source::new(file, options.encoding)?;
    let bar = progress_bar(source.size());
    let (head, input) = source.open_with_head(&bar)?;
    let layout = Layout::find(&head, &table, &columns, &options).context(source.to_string())?;

    let errors = options.error_file.as_deref();
    ensure!(!errors.is_some_and(|path| source.is(path)), "ERRFILE is the file that is being read");
    let errors = errors.map(Replacement::create).transpose()?;
    let mark = if options.encoding.is_some() { BYTE_ORDER_MARK } else { "" };
    let mut report = Report { name: source.to_string(), bar, errors, mark, loaded: 0, rejected: 0 };
    for note in &layout.notes {
        report.say(&format!("note: {note}"));
    }
    report.keep(&layout.header)?;

    let mut sender = Sender::prepare(client, &table, &layout, &options).await?;
    let chunks = Chunks::new(source, input, layout, options.clone());
    let (outbox, inbox) = mpsc::channel(1);
    thread::spawn(move || chunks.into_iter().try_for_each(|it| outbox.blocking_send(it).ok()));
    let outcome = load(client, &mut sender, inbox, &options, &mut report).await;
    report.finish(&table, outcome)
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
        let Chunk { first_line, batches, mut rejections, note } = chunk?;
        if let Some(note) = note {
            report.say(&format!("note: {note}"));
        }
        let count = batches.iter().map(Vec::len).sum::<usize>();
        let refusals = sender.send(client, &batches).await;
        let refusals =
            refusals.with_context(|| format!("cannot load from line {first_line} on"))?;
        refused += refusals.len() as u64;
        report.loaded += (count - refusals.len()) as u64;
        report.bar.set_message(rows(report.loaded));

        rejections.extend(refusals);
        rejections.sort_by_key(|rejection| rejection.line);
        rejections.iter().try_for_each(|rejection| report.reject(rejection))?;
        ensure!(
            refused <= options.max_insert_errors,
            "stopped: the server refused more rows than MAXINSERTERRORS allows"
        );
        if let Some(rate) = options.rows_per_second {
            let due = Duration::from_secs(report.loaded) / rate;
            tokio::time::sleep(due.saturating_sub(report.bar.elapsed())).await;
        }
    }
    Ok(())
}

struct Report {
    name: String,
    bar: ProgressBar,
    errors: Option<Replacement>,
    /// Goes before the first line of `errors`.
    mark: &'static str,
    loaded: u64,
    rejected: u64,
}

impl Report {
    /// A load goes on when nobody reads its messages any more.
    fn say(&self, message: &str) {
        _ = self.bar.suspend(|| io::stderr().write_all(format!("{message}\n").as_bytes()));
    }

    fn keep(&mut self, line: &[u8]) -> Result<()> {
        let Some(file) = self.errors.as_mut().filter(|_| !line.is_empty()) else { return Ok(()) };
        file.write(std::mem::take(&mut self.mark).as_bytes())?;
        file.write(line)
    }

    fn reject(&mut self, rejection: &Rejection) -> Result<()> {
        self.rejected += 1;
        self.say(&format!("{}, {rejection}", self.name));
        self.keep(&rejection.source)
    }

    fn finish(self, table: &Table, outcome: Result<()>) -> Result<()> {
        self.bar.finish_and_clear();
        let kept = self.errors.map_or(Ok(()), Replacement::finish);
        let loaded = rows_in(self.loaded, self.bar.elapsed());
        let shown = writeln!(io::stdout(), "Loaded {loaded} into {}.", table.name);
        outcome.and(kept)?;
        if self.rejected > 0 {
            bail!("rejected {} of {}", rows(self.rejected), self.name);
        }
        Ok(shown?)
    }
}
