//! Asks a server a script's statements, and writes its answers as the script would.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use quoit::client::{Client, Failure, Table};
use quoit::shell::row_count;
use tempfile::TempDir;

use crate::script::{Step, WARNING, is_in_name};
use crate::support::quoit;

const KEYSPACE: &str = "{keyspace}";

pub struct Server {
    pub client: Client,
    keyspace: String,
    is_quoit: bool,
    /// The cells that the script has named, as they were shown.
    named: BTreeMap<String, String>,
    /// For the files of COPY.
    dir: TempDir,
}

#[derive(Default)]
pub struct Answer {
    /// As a script writes it.
    pub shown: String,
    /// An error's whole message, or the warnings, for the report of a mismatch.
    pub message: String,
}

impl Server {
    pub fn new(client: Client, keyspace: String, is_quoit: bool) -> Result<Self> {
        Ok(Self { client, keyspace, is_quoit, named: BTreeMap::new(), dir: TempDir::new()? })
    }

    pub async fn answer(&mut self, step: &Step) -> Result<Answer> {
        let statement = &step.statement;
        if statement.starts_with(&["SLEEP"]) {
            let seconds = statement.words().nth(1).context("SLEEP needs seconds")?.parse()?;
            tokio::time::sleep(Duration::from_secs(seconds)).await;
            return Ok(Answer::default());
        }
        if statement.starts_with(&["FLUSH", "COMPACT"]) && !self.is_quoit {
            return Ok(Answer::default());
        }
        if statement.starts_with(&["COPY"]) {
            return self.run_in_shell(&statement.text).await;
        }
        let unpaged = self.ask(step, None).await?;
        if statement.starts_with(&["SELECT"]) && !step.source.ends_with("-- unpaged\n") {
            for size in [1, 2] {
                let paged = self.ask(step, Some(size)).await?;
                if paged.shown != unpaged.shown {
                    let shown =
                        format!("{}but in pages of {size}:\n{}", unpaged.shown, paged.shown);
                    return Ok(Answer { shown, ..paged });
                }
            }
        }
        Ok(unpaged)
    }

    async fn run_in_shell(&self, text: &str) -> Result<Answer> {
        let address = self.client.address();
        let (host, port) = (address.ip().to_string(), address.port().to_string());
        let mut shell = quoit(&["shell", "--host", &host, "--port", &port, "-e", text]);
        shell.args(["--keyspace", &self.keyspace]).current_dir(self.dir.path());
        let done = tokio::process::Command::from(shell).output().await?;
        let message = String::from_utf8(done.stderr)?;
        ensure!(done.status.success(), "{message}");
        Ok(Answer { shown: String::from_utf8(done.stdout)?, message })
    }

    async fn ask(&mut self, step: &Step, page_size: Option<i32>) -> Result<Answer> {
        let cql = self.fill_in(&step.statement.text);
        let mut pages = self.client.pages(&cql, page_size);
        let (mut columns, mut rows, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
        loop {
            match pages.next().await {
                Ok(Some(page)) => {
                    let most = page_size.map_or(usize::MAX, |size| size as usize);
                    ensure!(page.rows.len() <= most, "a page holds more rows than were asked for");
                    columns = page.columns;
                    rows.extend(page.rows);
                    warnings.extend(page.warnings);
                }
                Ok(None) => break,
                Err(Failure::Refused { class, message }) => {
                    let words = step.expected.trim_end().strip_prefix(&format!("error: {class}: "));
                    let shown = match words {
                        Some(words) if message.contains(words) => step.expected.clone(),
                        _ => format!("error: {class}\n"),
                    };
                    return Ok(Answer { shown, message });
                }
                Err(failure) => return Err(failure.into()),
            }
        }
        for text in rows.iter_mut().flatten().chain(columns.iter_mut().map(|c| &mut c.name)) {
            *text = text.replace(&self.keyspace, KEYSPACE);
        }
        for (row, column, name) in step.named_cells() {
            if let Some(cell) = rows.get_mut(row).and_then(|row| row.get_mut(column)) {
                self.named.insert(name.into(), std::mem::replace(cell, format!(":{name}")));
            }
        }
        let mut shown = match (columns.is_empty(), rows.len()) {
            (true, _) => String::new(),
            (false, 0) => format!("{}\n", row_count(0)),
            (false, _) => Table::new(columns).lay_out(&rows),
        };
        for words in step.warnings().filter(|words| warnings.iter().any(|it| it.contains(words))) {
            shown += &format!("{WARNING}{words}\n");
        }
        Ok(Answer { shown, message: warnings.join("\n") })
    }

    fn fill_in(&self, text: &str) -> String {
        let text = text.replace(KEYSPACE, &self.keyspace);
        let mut pieces = text.split(':');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |filled, piece| {
            let rest = piece.trim_start_matches(is_in_name);
            match self.named.get(&piece[..piece.len() - rest.len()]) {
                Some(value) => filled + value + rest,
                None => filled + ":" + piece,
            }
        })
    }
}
