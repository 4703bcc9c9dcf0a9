//! Prints a result as it arrives, holding one page at a time.

use std::io::{self, Write};

use anyhow::Result;
use uuid::Uuid;

use super::format::{Format, Printer};
use super::screen::{PagerClosed, Screen};
use super::settings::Settings;
use super::{Statement, trace};
use crate::client::{Client, Pages, printable_lines, show};

/// Beyond these, a result's further warnings are dropped.
const MAX_WARNINGS: usize = 20;
/// Each page has a trace of its own.
const MAX_TRACES: usize = 5;

pub(super) async fn print(
    client: &mut Client,
    statement: &Statement,
    settings: &Settings,
) -> Result<()> {
    let pages = client.pages(&statement.text, Some(settings.page_rows)).traced(settings.tracing);
    let as_cql = statement.starts_with(&["DESCRIBE", "DESC"]) && settings.format == Format::Table;
    let (mut warnings, mut traces) = (Vec::new(), Vec::new());
    let outcome = print_pages(pages, as_cql, settings, &mut warnings, &mut traces).await;
    // Only now, when no pager has the terminal.
    for warning in warnings {
        writeln!(io::stderr(), "warning: {}", printable_lines(&warning))?;
    }
    for id in traces {
        let trace = trace::show(client, id).await?;
        // Output that a program reads holds only the rows.
        match settings.format {
            Format::Table => write!(io::stdout(), "{trace}")?,
            _ => write!(io::stderr(), "{trace}")?,
        }
    }
    outcome.or_else(|error| if error.is::<PagerClosed>() { Ok(()) } else { Err(error) })
}

async fn print_pages(
    mut pages: Pages<'_>,
    as_cql: bool,
    settings: &Settings,
    warnings: &mut Vec<String>,
    traces: &mut Vec<Uuid>,
) -> Result<()> {
    let (mut screen, mut printer) = (Screen::new(settings.paging), None);
    while let Some(page) = pages.next_values().await? {
        traces.extend(page.trace.filter(|_| traces.len() < MAX_TRACES));
        for warning in page.warnings {
            if !warnings.contains(&warning) && warnings.len() < MAX_WARNINGS {
                warnings.push(warning);
            }
        }
        let cql = page.columns.iter().position(|column| column.name == "create_statement");
        if let Some(cql) = cql.filter(|_| as_cql) {
            for row in &page.rows {
                screen.write(&format!("{}\n\n", show(row[cql].as_ref())))?;
            }
        } else if !page.columns.is_empty() {
            let printer = printer.get_or_insert_with(|| {
                Printer::new(settings.format, settings.expanded, page.columns)
            });
            screen.write(&printer.rows(&page.rows))?;
        }
    }
    printer.map_or(Ok(()), |printer| screen.write(&printer.end()))
}
