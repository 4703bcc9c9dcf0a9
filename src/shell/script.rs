//! Input that nobody is typing: the first failure ends it.

use std::io::BufRead;

use anyhow::Result;

use super::interpreter::{Fault, Shell};

/// `source` goes before the line number in an error.
pub fn run(mut shell: Shell, input: impl BufRead, source: &str) -> Result<()> {
    let locate = |fault: Fault| fault.error.context(format!("{source}line {}", fault.line));
    for (text, line) in input.lines().zip(1..) {
        let text = text.map_err(|error| locate(Fault { line, error: error.into() }))?;
        shell.feed(&text).map_err(locate)?;
        if shell.exited {
            return Ok(());
        }
    }
    shell.finish().map_err(locate)
}
