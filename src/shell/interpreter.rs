//! Decides what each line is: a command of the shell, one of its extension, or CQL.

use std::io::{self, Write};
use std::net::SocketAddr;

use anyhow::{Result, anyhow, bail};
use tokio::runtime::Runtime;

use super::{Extension, Splitter, Statement, caret, output};
use crate::client::{Client, Failure, consistency_name, parse_consistency, printable};

const HELP: &str = "\
A CQL statement ends with ; and may run over several lines. For example:
  DESCRIBE KEYSPACES;
  CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};
  USE shop;
  CREATE TABLE orders (customer text, number int, item text, PRIMARY KEY (customer, number));
  INSERT INTO orders (customer, number, item) VALUES ('ann', 1, 'tea');
  SELECT * FROM orders WHERE customer = 'ann';

Commands need no semicolon:
  CONSISTENCY [LEVEL]  show or set how many replicas must answer: ONE, QUORUM, ALL, ...
  HELP                 show this
  EXIT                 leave (or QUIT, or Ctrl-D); Ctrl-C abandons a statement";

pub struct Shell<'a> {
    pub client: Client,
    pub splitter: Splitter,
    /// Whether Ctrl-C abandons the statement, where otherwise it ends the process.
    pub interruptible: bool,
    pub exited: bool,
    extension: Option<&'a mut dyn Extension>,
    runtime: Runtime,
}

pub struct Fault {
    /// Of the input, where the failed statement starts.
    pub line: usize,
    pub error: anyhow::Error,
}

impl<'a> Shell<'a> {
    pub fn connect(
        contacts: Vec<SocketAddr>,
        extension: Option<&'a mut dyn Extension>,
    ) -> Result<Self> {
        // A worker thread lets the driver notice a closed connection while the user is typing.
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let client = runtime.block_on(Client::connect(contacts))?;
        let splitter = Splitter::default();
        Ok(Self { client, splitter, interruptible: false, exited: false, extension, runtime })
    }

    /// Runs all that a line completes, up to the first failure.
    pub fn feed(&mut self, line: &str) -> Result<(), Fault> {
        for statement in self.splitter.push(line) {
            self.run(&statement)?;
        }
        let Some(bare) = self.splitter.bare_line() else { return Ok(()) };
        let (line, words) = (bare.line, bare.words().map(str::to_owned).collect::<Vec<_>>());
        let Some(outcome) = self.command(&words.iter().map(String::as_str).collect::<Vec<_>>())
        else {
            return Ok(());
        };
        self.splitter.take();
        outcome.map_err(|error| Fault { line, error })
    }

    /// Runs a last statement that lacks its `;`.
    pub fn finish(&mut self) -> Result<(), Fault> {
        if let Some((what, line)) = self.splitter.unclosed().filter(|_| !self.exited) {
            return Err(Fault { line, error: anyhow!("this {what} is never closed") });
        }
        self.splitter.take().map_or(Ok(()), |statement| self.run(&statement))
    }

    fn run(&mut self, statement: &Statement) -> Result<(), Fault> {
        self.command(&statement.words().collect::<Vec<_>>())
            .unwrap_or_else(|| self.query(statement))
            .map_err(|error| Fault { line: statement.line, error })
    }

    /// `None` if the words are not a command.
    fn command(&mut self, words: &[&str]) -> Option<Result<()>> {
        if self.exited {
            return Some(Ok(()));
        }
        let reply = match (words.first()?.to_uppercase().as_str(), &words[1..]) {
            ("EXIT" | "QUIT", []) => {
                self.exited = true;
                Ok(String::new())
            }
            ("HELP" | "?", _) => {
                Ok(format!("{HELP}\n{}", self.extension.as_ref().map_or("", |more| more.help())))
            }
            ("CONSISTENCY", level) => self.consistency(level),
            _ => {
                let reply = self.extension.as_mut()?.run(words)?;
                // It may have stopped our node, and the next statement must not race that news.
                self.client.disconnect();
                reply
            }
        };
        Some(reply.and_then(|reply| match reply.trim_end() {
            "" => Ok(()),
            reply => Ok(writeln!(io::stdout(), "{reply}")?),
        }))
    }

    fn consistency(&mut self, level: &[&str]) -> Result<String> {
        if !level.is_empty() {
            self.client.consistency = parse_consistency(&level.join(" "))?;
        }
        Ok(format!("Consistency is {}.", consistency_name(self.client.consistency)))
    }

    fn query(&mut self, statement: &Statement) -> Result<()> {
        let address = self.client.address();
        let outcome = self.runtime.block_on(async {
            tokio::select! {
                biased;
                Ok(()) = tokio::signal::ctrl_c(), if self.interruptible => {
                    bail!("interrupted; the server may still finish the statement")
                }
                outcome = output::print(&mut self.client, statement) => outcome,
            }
        });
        if self.client.address() != address {
            writeln!(io::stderr(), "Lost {address}; now connected to {}.", self.client.address())?;
        }
        outcome.map_err(|error| match error.downcast_ref() {
            Some(Failure::Refused { message, .. }) => {
                match caret::point(message, &statement.text) {
                    Some(place) => anyhow!("{error}\n{place}"),
                    None => error,
                }
            }
            _ => error,
        })
    }

    pub fn prompt(&self) -> String {
        let name = match self.client.keyspace() {
            Some(keyspace) => format!("quoit:{}", printable(keyspace)),
            None => "quoit".to_owned(),
        };
        if self.splitter.is_idle() {
            format!("{name}> ")
        } else {
            format!("{:>1$}> ", "...", name.len())
        }
    }
}
