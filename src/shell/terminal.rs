//! The interactive shell: line editing and history.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::{env, mem};

use anyhow::Result;
use rustyline::error::ReadlineError;
use rustyline::{Config, DefaultEditor};

use super::interpreter::Shell;
use crate::client::is_closed_output;

const HISTORY_ENTRIES: usize = 1000;

pub fn run(mut shell: Shell) -> Result<()> {
    let config = Config::builder().max_history_size(HISTORY_ENTRIES)?.build();
    let mut editor = DefaultEditor::with_config(config)?;
    // History is a convenience: the shell works where none can be read or kept.
    let history = history_file();
    if let Some(path) = &history {
        let _ = editor.load_history(path);
    }
    shell.interruptible = true;
    writeln!(io::stdout(), "Connected to {}. Type HELP for help.", shell.client.address())?;

    let mut entry = Vec::new();
    while !shell.exited {
        match editor.readline(&shell.prompt()) {
            Ok(text) => {
                feed(&mut shell, &text)?;
                entry.push(text);
            }
            Err(ReadlineError::Interrupted) => drop(shell.splitter.take()),
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        }
        if shell.splitter.is_idle() {
            editor.add_history_entry(mem::take(&mut entry).join("\n").trim_end())?;
            if let Some(path) = &history {
                let _ = editor.append_history(path);
            }
        }
    }
    Ok(())
}

/// Pasted or recalled text has several lines. A failure abandons the rest of them.
fn feed(shell: &mut Shell, text: &str) -> Result<()> {
    let Err(fault) = text.split('\n').try_for_each(|line| shell.feed(line)) else { return Ok(()) };
    if is_closed_output(&fault.error) {
        return Err(fault.error);
    }
    shell.splitter.take();
    Ok(writeln!(io::stderr(), "error: {:#}", fault.error)?)
}

/// Statements hold people's data. The directory is private, and rustyline makes the file so too.
fn history_file() -> Option<PathBuf> {
    let state = env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let directory = state.or_else(|| Some(env::home_dir()?.join(".local/state")))?.join("quoit");
    DirBuilder::new().recursive(true).mode(0o700).create(&directory).ok()?;
    Some(directory.join("history"))
}
