//! What the import tells its user.

use std::cell::Cell;
use std::fmt::Display;
use std::io::{self, Write};

use crate::client::printable;

#[derive(Default)]
pub struct Report {
    problems: Cell<u64>,
}

impl Report {
    /// A closed output neither stops an import nor changes its exit status.
    pub fn say(&self, line: impl Display) {
        _ = writeln!(io::stdout(), "{}", printable(&line.to_string()));
    }

    /// Of something that holds no data of its own.
    pub fn not_kept(&self, what: impl Display) {
        self.say(format_args!("Not kept: {what}"));
    }

    /// Of data, so the command will fail.
    pub fn left_out(&self, what: impl Display) {
        self.say(format_args!("LEFT OUT: {what}"));
        self.count_problem();
    }

    pub fn count_problem(&self) {
        self.problems.update(|count| count + 1);
    }

    pub fn problems(&self) -> u64 {
        self.problems.get()
    }
}
