//! `quoit shell`: runs CQL from a terminal, a file, an argument or a pipe.

mod caret;
mod commands;
mod completion;
mod context;
mod copy;
mod csv;
mod format;
mod interpreter;
mod login;
mod output;
mod screen;
mod script;
mod secrecy;
mod settings;
pub(crate) mod split;
mod terminal;
pub(crate) mod tokens;
mod trace;

use std::fs::File;
use std::io::{self, BufReader, IsTerminal};
use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};

use self::format::Format;
pub use self::format::row_count;
use self::interpreter::Shell;
pub use self::split::{Splitter, Statement};
use crate::client::{Access, Target};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    target: Target,
    /// Start in this keyspace, as after USE
    #[arg(short, long)]
    keyspace: Option<String>,
    #[command(flatten)]
    input: Input,
}

/// Where statements come from. By default: the terminal, or else what is piped in.
#[derive(clap::Args, Default)]
pub struct Input {
    /// Run these statements, then exit
    #[arg(short, long, value_name = "CQL", allow_hyphen_values = true)]
    execute: Option<String>,
    /// Run the statements in this file, then exit
    #[arg(short, long, conflicts_with = "execute")]
    file: Option<PathBuf>,
    /// The form of results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
}

/// More commands, from a program that embeds the shell.
pub trait Extension {
    /// Lines to add to HELP.
    fn help(&self) -> &str;

    /// The first words of its commands, in upper case.
    fn verbs(&self) -> &'static [&'static str];

    /// Is given the words of one of its commands, as typed. Returns what to print.
    fn run(&mut self, words: &[&str]) -> Result<String>;
}

pub fn run(args: Args) -> Result<()> {
    let contacts = args.target.resolve()?;
    let access = args.target.access(&contacts)?;
    let shell = Shell::connect(contacts, access, args.input.format, None);
    let shell = shell.and_then(|mut shell| {
        if let Some(name) = &args.keyspace {
            shell.use_keyspace(name).context("--keyspace")?;
        }
        Ok(shell)
    });
    read(shell, args.input)
}

/// Runs a shell on the first contact point that answers, until its input ends. It blocks on a
/// runtime of its own, so call it from a plain thread; the extension is called outside any runtime.
pub fn open(
    contacts: Vec<SocketAddr>,
    input: Input,
    extension: Option<&mut dyn Extension>,
) -> Result<()> {
    read(Shell::connect(contacts, Access::default(), input.format, extension), input)
}

/// A file that cannot be opened is reported before a failure to connect.
fn read(shell: Result<Shell>, input: Input) -> Result<()> {
    let shell = shell.map(|mut shell| {
        shell.stdin_is_free = input.file.is_some() || input.execute.is_some();
        shell
    });
    if let Some(path) = input.file {
        let file = File::open(&path).with_context(|| format!("cannot open {}", path.display()))?;
        script::run(shell?, BufReader::new(file), &format!("{}, ", path.display()))
    } else if let Some(cql) = input.execute {
        script::run(shell?, cql.as_bytes(), "")
    } else if io::stdin().is_terminal() {
        terminal::run(shell?)
    } else {
        script::run(shell?, io::stdin().lock(), "")
    }
}
