//! Standard output, through a pager once a result is taller than the terminal.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Stdio};

use anyhow::Result;

use crate::client::printable;

/// Lines of the terminal that are kept for the statement and the next prompt.
const MARGIN: usize = 2;

pub struct Screen {
    is_terminal: bool,
    state: State,
}

enum State {
    Direct,
    /// All of it would still fit, with this many lines to spare.
    Holding {
        text: String,
        room: usize,
    },
    Paging(Child),
}

impl Screen {
    pub fn new(may_page: bool) -> Self {
        let is_terminal = io::stdout().is_terminal();
        let state = match console::Term::stdout().size_checked().filter(|_| may_page) {
            Some((height, _)) => {
                let room = usize::from(height).saturating_sub(MARGIN);
                State::Holding { text: String::new(), room }
            }
            None => State::Direct,
        };
        Self { is_terminal, state }
    }

    /// Waits while the pager has more than it has shown. Fails with [`PagerClosed`] once it is left.
    pub fn write(&mut self, text: &str) -> Result<()> {
        if !self.is_terminal {
            return self.emit(text);
        }
        let safe = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
        self.emit(&text.split('\n').map(safe).collect::<Vec<_>>().join("\n"))
    }

    fn emit(&mut self, more: &str) -> Result<()> {
        match &mut self.state {
            State::Direct => Ok(io::stdout().write_all(more.as_bytes())?),
            State::Holding { text, room } => {
                *text += more;
                if let Some(left) = room.checked_sub(more.matches('\n').count()) {
                    *room = left;
                    return Ok(());
                }
                let text = std::mem::take(text);
                self.state = start_pager().map_or(State::Direct, State::Paging);
                self.emit(&text)
            }
            State::Paging(pager) => {
                let input = pager.stdin.as_mut().expect("it was piped");
                Ok(input.write_all(more.as_bytes()).map_err(|_| PagerClosed)?)
            }
        }
    }
}

/// However a statement ends, what it gave is shown, and the pager has the terminal until it exits.
impl Drop for Screen {
    fn drop(&mut self) {
        match &mut self.state {
            State::Direct => {}
            State::Holding { text, .. } => _ = io::stdout().write_all(text.as_bytes()),
            State::Paging(pager) => _ = pager.wait(),
        }
    }
}

#[derive(Debug)]
pub struct PagerClosed;

impl std::fmt::Display for PagerClosed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the pager was closed")
    }
}

impl std::error::Error for PagerClosed {}

fn start_pager() -> Option<Child> {
    let chosen = env::var("PAGER").ok();
    let choices = chosen.as_deref().map_or(vec!["less -FKSX", "more"], |pager| vec![pager]);
    choices.into_iter().find_map(|choice| {
        let mut words = choice.split_whitespace();
        Command::new(words.next()?).args(words).stdin(Stdio::piped()).spawn().ok()
    })
}
