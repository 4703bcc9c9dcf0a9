//! Syntax errors that come of habits from SQL or cqlsh, and say so.

use quoit_model::value::is_reserved;

use super::Parser;
use crate::CqlError;
use crate::error::Result;
use crate::lexer::Kind;

const CQLSH_COMMANDS: &[&str] = &[
    "CAPTURE",
    "CLEAR",
    "CONSISTENCY",
    "COPY",
    "EXIT",
    "EXPAND",
    "HELP",
    "LOGIN",
    "PAGING",
    "QUIT",
    "SERIAL CONSISTENCY",
    "SHOW",
    "SOURCE",
    "TRACING",
];

impl Parser<'_> {
    pub(super) fn missing_statement(&self) -> CqlError {
        let is_next = |command: &&&str| {
            command.split(' ').enumerate().all(|(ahead, word)| self.sees(ahead, word))
        };
        let Some(command) = CQLSH_COMMANDS.iter().find(is_next) else { return self.unexpected() };
        self.expecting(format!("a statement ({command} is a command of cqlsh, and not CQL)"))
    }

    /// As [`Self::missing`], where a name would do.
    pub(super) fn missing_name(&mut self, what: &'static str) -> CqlError {
        let word = self.peek(0).1.to_ascii_lowercase();
        if !is_reserved(&word) {
            return self.missing(what);
        }
        self.expecting(format!("{what} ({word} is reserved: as a name, write \"{word}\")"))
    }

    /// As [`Self::missing`], where a string would do.
    pub(super) fn missing_value(&mut self, what: &'static str) -> CqlError {
        match self.peek(0) {
            (Kind::QuotedName, _) => self.expecting(format!("{what} (text goes in single quotes)")),
            _ => self.missing(what),
        }
    }

    /// Refuses SQL's `ADD COLUMN name type`. In `ADD column type`, that is the column's name.
    pub(super) fn refuse_column_before_declaration(&self) -> Result<()> {
        let ends_declaration = self.sees(2, "STATIC") || self.sees(2, "MASKED");
        let type_follows = self.sees(2, "SET") || self.sees_name(2) && !ends_declaration;
        if type_follows || self.sees(1, "IF") || self.sees(1, "(") {
            self.refuse_column_before_name()?;
        }
        Ok(())
    }

    /// Refuses SQL's `DROP COLUMN name` and its like.
    pub(super) fn refuse_column_before_name(&self) -> Result<()> {
        if self.at("COLUMN") && (self.sees_name(1) || self.sees(1, "IF") || self.sees(1, "(")) {
            return Err(self.expecting("a column's name (CQL has no word COLUMN here)"));
        }
        Ok(())
    }
}
