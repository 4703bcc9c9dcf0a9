//! The shell's own commands, which need no semicolon.

use anyhow::{Result, bail};

use super::context;
use super::format::Format;
use super::interpreter::Shell;
use super::settings::{self, SERIAL_USAGE};

pub const VERBS: [&str; 12] = [
    "CONSISTENCY",
    "EXIT",
    "EXPAND",
    "FORMAT",
    "HELP",
    "LOGIN",
    "PAGING",
    "QUIT",
    "SERIAL",
    "SHOW",
    "TRACING",
    "?",
];

/// The commands that have a second word.
const PHRASES: [(&str, &str); 2] = [("SERIAL", "CONSISTENCY"), ("SHOW", "CONTEXT")];

const HELP: &str = "\
A CQL statement ends with ; and may run over several lines. Tab completes. For example:
  DESCRIBE KEYSPACES;
  CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3};
  USE shop;
  CREATE TABLE orders (customer text, number int, item text, PRIMARY KEY (customer, number));
  INSERT INTO orders (customer, number, item) VALUES ('ann', 1, 'tea');
  SELECT * FROM orders WHERE customer = 'ann';
  COPY orders TO 'orders.csv' WITH HEADER = true;
  COPY orders FROM 'orders.csv';

Commands need no semicolon:
  CONSISTENCY [LEVEL]      show or set how many replicas must answer: ONE, QUORUM, ALL, ...
  SERIAL CONSISTENCY [L]   show or set who decides an IF: SERIAL or LOCAL_SERIAL
  SHOW CONTEXT 0x...       print what context() gave as its vector clocks
  FORMAT [TABLE|JSON|CSV]  show or set the form of results
  EXPAND [ON|OFF]          give each column of a table a line of its own
  PAGING [ON|OFF|ROWS]     use a pager for long results; set how many rows are fetched at once
  TRACING [ON|OFF]         show each statement's path through its replicas, with times
  LOGIN ROLE ['PASSWORD']  go on as another role; without a password, it is asked for
  HELP                     show this
  EXIT                     leave (or QUIT, or Ctrl-D); Ctrl-C cancels a statement";

impl Shell<'_> {
    pub fn verbs(&self) -> impl Iterator<Item = &'static str> {
        let more = self.extension.as_ref().map_or(&[][..], |extension| extension.verbs());
        VERBS.into_iter().chain(more.iter().copied())
    }

    pub fn is_command(&self, statement: &super::Statement) -> bool {
        statement.starts_with(&Vec::from_iter(self.verbs()))
    }

    /// Returns what to print. The first word is one of [`verbs`](Self::verbs).
    pub(super) fn command(&mut self, words: &[&str]) -> Result<String> {
        let (verb, rest) = match (words[0].to_uppercase(), &words[1..]) {
            (verb, [second, rest @ ..]) if PHRASES.contains(&(&verb, &second.to_uppercase())) => {
                (verb, rest)
            }
            (verb, _) if verb == "SERIAL" => bail!(SERIAL_USAGE),
            (verb, _) if verb == "SHOW" => bail!(context::USAGE),
            single => single,
        };
        let argument = rest.join(" ");
        Ok(match verb.as_str() {
            "EXIT" | "QUIT" if !argument.is_empty() => bail!("{verb} takes no argument"),
            "EXIT" | "QUIT" => {
                self.exited = true;
                String::new()
            }
            "HELP" | "?" => {
                format!("{HELP}\n{}", self.extension.as_ref().map_or("", |more| more.help()))
            }
            "SHOW" => context::show(&argument)?,
            "CONSISTENCY" | "SERIAL" | "FORMAT" | "EXPAND" | "PAGING" | "TRACING" => {
                let value = (!argument.is_empty()).then_some(argument.as_str());
                let reply = settings::apply(&verb, value, &mut self.settings, &mut self.client)?;
                // Output that a program reads holds only what was asked for.
                let is_quiet = value.is_some() && self.settings.format != Format::Table;
                if is_quiet && !self.is_interactive { String::new() } else { reply }
            }
            _ => {
                let reply = self.extension.as_mut().map(|extension| extension.run(words));
                // It may have stopped our node, and the next statement must not race that news.
                self.client.disconnect();
                reply.transpose()?.unwrap_or_default()
            }
        })
    }
}
