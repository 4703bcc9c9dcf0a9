//! `COPY table FROM` and `TO` a CSV file.

mod command;
mod from;
mod history;
mod options;
mod replacement;
mod table;
mod text;
mod to;

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use self::command::{Command, Direction};
pub use self::options::NAMES as OPTION_NAMES;
use self::table::Table;
pub use self::text::Style;
use crate::client::Client;

/// `stdin_is_free` is false if standard input is where statements come from.
pub async fn run(client: &mut Client, statement: &str, stdin_is_free: bool) -> Result<()> {
    let command = Command::parse(statement)?;
    anyhow::ensure!(
        command.direction == Direction::To || command.file.is_some() || stdin_is_free,
        "standard input holds this shell's statements; run COPY FROM STDIN with -e or -f"
    );
    let table = Table::fetch(client, &command.table).await?;
    match command.direction {
        Direction::From => from::run(client, command, table).await,
        Direction::To => to::run(client, command, table).await,
    }
}

/// Drawn on standard error if that is a terminal. With no total, it only counts.
fn progress_bar(total: Option<u64>) -> ProgressBar {
    let (bar, template) = match total {
        Some(total) => (ProgressBar::new(total), "{bar:30} {percent:>3}% {msg}, {eta} left"),
        None => (ProgressBar::no_length(), "{spinner} {msg}, {elapsed}"),
    };
    let style = ProgressStyle::with_template(template).expect("both templates are valid");
    bar.with_style(style).with_finish(ProgressFinish::AndClear)
}

fn rows(count: u64) -> String {
    format!("{} {}", indicatif::HumanCount(count), if count == 1 { "row" } else { "rows" })
}

fn rows_in(count: u64, time: Duration) -> String {
    format!("{} in {:.1} s", rows(count), time.as_secs_f64())
}
