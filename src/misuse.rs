//! A wrong command line that clap's own rules cannot see.

use std::fmt;

/// The program exits 2 on it, as on any other wrong command line.
#[derive(Debug)]
pub struct Misuse(String);

impl Misuse {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for Misuse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Misuse {}
