//! COPY TO: one scan, a page at a time.

use std::io::{self, Write};

use anyhow::Result;
use indicatif::ProgressBar;

use super::command::Command;
use super::history::{self, LeftOut};
use super::options::Options;
use super::replacement::Replacement;
use super::table::{Column, Role, Table, list};
use super::{progress_bar, rows, rows_in};
use crate::client::{Attempts, Client, within};
use crate::shell::screen::Screen;

pub async fn run(client: &mut Client, command: Command, table: Table) -> Result<()> {
    let columns: Vec<&Column> = match command.columns.as_slice() {
        [] => table.columns.iter().collect(),
        names => names.iter().map(|name| table.column(name)).collect::<Result<_>>()?,
    };
    let names = Vec::from_iter(columns.iter().map(|column| column.name.clone()));
    let select = select(&table, &columns, &command.options);
    let scan = Scan { select, columns, names, options: &command.options };

    let Some(path) = &command.file else {
        let mut screen = Screen::new(false);
        return scan.run(client, &ProgressBar::hidden(), |text| screen.write(text)).await.map(drop);
    };
    let (mut file, bar) = (Replacement::create(path)?, progress_bar(None));
    let count = scan.run(client, &bar, |text| file.write(text.as_bytes())).await?;
    file.finish()?;
    bar.finish_and_clear();
    Ok(writeln!(io::stdout(), "Wrote {} to {}.", rows_in(count, bar.elapsed()), path.display())?)
}

fn select(table: &Table, columns: &[&Column], options: &Options) -> String {
    let key = list(table.columns.iter().filter(|column| column.role == Role::Partition));
    let selectors = Vec::from_iter(columns.iter().copied().map(history::selector));
    let mut select = format!("SELECT {} FROM {}", selectors.join(", "), table.name);
    let bounds = [(">", options.begin_token), ("<=", options.end_token)];
    let bounds = bounds.into_iter().filter_map(|(operator, token)| Some((operator, token?)));
    for (joint, (operator, token)) in ["WHERE", "AND"].into_iter().zip(bounds) {
        select += &format!(" {joint} token({key}) {operator} {token}");
    }
    select
}

struct Scan<'a> {
    select: String,
    columns: Vec<&'a Column>,
    names: Vec<String>,
    options: &'a Options,
}

impl Scan<'_> {
    /// Returns the number of rows.
    async fn run(
        &self,
        client: &mut Client,
        bar: &ProgressBar,
        mut write: impl FnMut(&str) -> Result<()>,
    ) -> Result<u64> {
        let Options { dialect, style, .. } = self.options;
        let (mut text, mut count, mut left_out) = (String::new(), 0, LeftOut::default());
        if self.options.header == Some(true) {
            dialect.write(&mut text, self.names.iter().map(Some), &[]);
        }
        let mut pages = client.pages(&self.select, Some(self.options.page_rows));
        'pages: loop {
            let mut attempts = Attempts::up_to(self.options.max_attempts);
            let mut page = loop {
                match within(self.options.patience, pages.next_values()).await {
                    Ok(Some(page)) => break page,
                    Ok(None) => break 'pages,
                    Err(failure) => attempts.after(failure).await?,
                }
            };
            for row in &mut page.rows {
                left_out.keep_newest(&self.columns, row);
                let cells = row.iter().map(|cell| cell.as_ref().map(|it| style.write(it)));
                dialect.write(&mut text, cells, &self.names);
            }
            write(&text)?;
            text.clear();
            count += page.rows.len() as u64;
            bar.set_message(rows(count));
        }
        for warning in left_out.warnings() {
            bar.suspend(|| writeln!(io::stderr(), "warning: {warning}"))?;
        }
        Ok(count)
    }
}
