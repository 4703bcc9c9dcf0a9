//! Decides what each statement is, and runs it: a command, COPY, or CQL for the server.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, anyhow};
use tokio::runtime::Runtime;

use super::completion::Catalog;
use super::secrecy::may_hold_password;
use super::settings::Settings;
use super::{Extension, Format, Splitter, Statement, caret, copy, login, output};
use crate::client::{Access, Client, Failure, printable, quote_keyspace};

/// Tab must not hang on a node that does.
const CATALOG_PATIENCE: Duration = Duration::from_secs(2);

pub struct Shell<'a> {
    pub client: Client,
    pub splitter: Splitter,
    pub settings: Settings,
    pub extension: Option<&'a mut dyn Extension>,
    pub is_interactive: bool,
    /// Whether statements come from somewhere other than standard input.
    pub stdin_is_free: bool,
    pub exited: bool,
    runtime: Runtime,
}

pub struct Fault {
    /// Of the input, where the fault is if that is known, or else where its statement starts.
    pub line: usize,
    pub error: anyhow::Error,
}

impl Fault {
    fn of(statement: &Statement, error: anyhow::Error) -> Self {
        if let Some(Failure::Refused { class, message }) = error.downcast_ref()
            && !statement.starts_with(&["COPY"])
            && !may_hold_password(&statement.text)
            && let Some(place) = caret::point(message, &statement.text)
        {
            let failure = Failure::Refused { class, message: place.cause.into() };
            let error = anyhow!("{failure}\n{}", place.excerpt);
            return Self { line: statement.line + place.line, error };
        }
        Self { line: statement.line, error }
    }
}

impl<'a> Shell<'a> {
    pub fn connect(
        contacts: Vec<SocketAddr>,
        access: Access,
        format: Format,
        extension: Option<&'a mut dyn Extension>,
    ) -> Result<Self> {
        // A worker thread lets the driver notice a closed connection while the user is typing.
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self {
            client: runtime.block_on(Client::log_in(contacts, access))?,
            splitter: Splitter::default(),
            settings: Settings::new(format),
            extension,
            is_interactive: false,
            stdin_is_free: false,
            exited: false,
            runtime,
        })
    }

    /// Runs all that a line completes, up to the first failure.
    pub fn feed(&mut self, line: &str) -> Result<(), Fault> {
        let mut statements = self.splitter.push(line);
        if self.splitter.bare_line().is_some_and(|bare| self.is_command(bare)) {
            statements.extend(self.splitter.take());
        }
        statements.iter().try_for_each(|statement| self.run(statement))
    }

    /// Whether feeding this text would leave nothing unfinished.
    pub fn is_complete(&self, text: &str) -> bool {
        let mut splitter = Splitter::default();
        for line in text.split('\n') {
            splitter.push(line);
            if splitter.bare_line().is_some_and(|bare| self.is_command(bare)) {
                splitter.take();
            }
        }
        splitter.is_idle()
    }

    /// Runs a last statement that lacks its `;`.
    pub fn finish(&mut self) -> Result<(), Fault> {
        if let Some((what, line)) = self.splitter.unclosed().filter(|_| !self.exited) {
            return Err(Fault { line, error: anyhow!("this {what} is never closed") });
        }
        self.splitter.take().map_or(Ok(()), |statement| self.run(&statement))
    }

    fn run(&mut self, statement: &Statement) -> Result<(), Fault> {
        let outcome = if self.exited {
            Ok(())
        } else if statement.starts_with(&["LOGIN"]) {
            let login = login::read(statement.code());
            login.and_then(|login| self.runtime.block_on(self.client.change_login(login)))
        } else if self.is_command(statement) {
            self.command(&Vec::from_iter(statement.words())).and_then(|it| match it.trim_end() {
                "" => Ok(()),
                reply => Ok(writeln!(io::stdout(), "{reply}")?),
            })
        } else {
            self.query(statement)
        };
        outcome.map_err(|error| Fault::of(statement, error))
    }

    fn query(&mut self, statement: &Statement) -> Result<()> {
        let address = self.client.address();
        // Once caught, Ctrl-C stays caught, and could no longer end a wait for piped input.
        let catches_ctrl_c = self.is_interactive || self.stdin_is_free;
        let work = async {
            if statement.starts_with(&["COPY"]) {
                copy::run(&mut self.client, statement.code(), self.stdin_is_free).await
            } else {
                output::print(&mut self.client, statement, &self.settings).await
            }
        };
        let outcome = self.runtime.block_on(async {
            tokio::select! {
                biased;
                Ok(()) = tokio::signal::ctrl_c(), if catches_ctrl_c => None,
                outcome = work => Some(outcome),
            }
        });
        if self.client.address() != address {
            writeln!(io::stderr(), "Lost {address}; now connected to {}.", self.client.address())?;
        }
        outcome.unwrap_or_else(|| {
            // The protocol has no other way to tell a node that nobody is waiting.
            self.client.disconnect();
            Err(match statement.starts_with(&["SELECT", "DESCRIBE", "DESC"]) {
                true => anyhow!("cancelled"),
                false => anyhow!("cancelled; what was already sent may take effect"),
            })
        })
    }

    /// `name` is as in CQL: it keeps its case only in double quotes.
    pub fn use_keyspace(&mut self, name: &str) -> Result<()> {
        self.runtime.block_on(self.client.execute(&format!("USE {}", quote_keyspace(name)?)))?;
        Ok(())
    }

    /// The names that the server has now, or none if it does not say.
    pub fn catalog(&mut self) -> Catalog {
        let fetch = async {
            tokio::time::timeout(CATALOG_PATIENCE, Catalog::fetch(&mut self.client)).await
        };
        self.runtime.block_on(fetch).ok().and_then(Result::ok).unwrap_or_default()
    }

    pub fn prompt(&self) -> String {
        let user = self.client.user().map(|user| format!("{user}@")).unwrap_or_default();
        let keyspace = self.client.keyspace().map(|name| format!(":{name}")).unwrap_or_default();
        printable(&format!("{user}quoit{keyspace}> "))
    }
}
