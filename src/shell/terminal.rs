//! The interactive shell: editing, completion and history.

use std::cell::RefCell;
use std::env;
use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use anyhow::Result;
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor, Helper};

use super::completion::complete;
use super::interpreter::Shell;
use super::secrecy::may_hold_password;
use crate::client::is_closed_output;

const HISTORY_ENTRIES: usize = 1000;

pub fn run(mut shell: Shell) -> Result<()> {
    (shell.is_interactive, shell.settings.paging) = (true, true);
    writeln!(io::stdout(), "Connected to {}. Type HELP for help.", shell.client.address())?;
    let shell = RefCell::new(shell);

    let config = Config::builder().max_history_size(HISTORY_ENTRIES)?;
    let mut editor = Editor::with_config(config.completion_type(CompletionType::List).build())?;
    editor.set_helper(Some(Assistant(&shell)));
    // History is a convenience: the shell works where none can be read or kept.
    let history = history_file();
    if let Some(path) = &history {
        let _ = editor.load_history(path);
    }
    while !shell.borrow().exited {
        let prompt = shell.borrow().prompt();
        match editor.readline(&prompt) {
            Ok(text) if may_hold_password(&text) => feed(&mut shell.borrow_mut(), &text)?,
            Ok(text) => {
                editor.add_history_entry(text.trim_end())?;
                if let Some(path) = &history {
                    let _ = editor.append_history(path);
                }
                feed(&mut shell.borrow_mut(), &text)?;
            }
            Err(ReadlineError::Interrupted) => drop(shell.borrow_mut().splitter.take()),
            Err(ReadlineError::Eof) => break,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

struct Assistant<'a, 'b>(&'a RefCell<Shell<'b>>);

impl Completer for Assistant<'_, '_> {
    type Candidate = String;

    fn complete(
        &self,
        text: &str,
        cursor: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let commands = Vec::from_iter(self.0.borrow().verbs());
        Ok(complete(text, cursor, &commands, || self.0.borrow_mut().catalog()))
    }
}

/// Until a statement is whole, Enter only adds a line to it, so all its lines can still be edited.
impl Validator for Assistant<'_, '_> {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let is_complete = self.0.borrow().is_complete(context.input());
        Ok(if is_complete { ValidationResult::Valid(None) } else { ValidationResult::Incomplete })
    }
}

impl Hinter for Assistant<'_, '_> {
    type Hint = String;
}

impl Highlighter for Assistant<'_, '_> {}

impl Helper for Assistant<'_, '_> {}

/// A failure abandons the rest of the text.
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
