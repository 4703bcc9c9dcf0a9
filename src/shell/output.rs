//! Prints a result as it arrives, holding one page at a time.

use std::io::{self, Write};

use anyhow::Result;

use super::Statement;
use crate::client::{Client, Table, printable_lines};

const PAGE_ROWS: i32 = 1000;

pub(super) async fn print(client: &mut Client, statement: &Statement) -> Result<()> {
    let describes = statement.starts_with(&["DESCRIBE", "DESC"]);
    let mut pages = client.pages(&statement.text, Some(PAGE_ROWS));
    let mut out = io::stdout();
    let mut table = None;
    let mut rows = 0;
    let mut last_warnings = Vec::new();
    while let Some(page) = pages.next().await? {
        for warning in page.warnings.iter().filter(|warning| !last_warnings.contains(*warning)) {
            writeln!(io::stderr(), "warning: {}", printable_lines(warning))?;
        }
        last_warnings = page.warnings;

        let cql = page.columns.iter().position(|column| column.name == "create_statement");
        if let Some(cql) = cql.filter(|_| describes) {
            for row in &page.rows {
                writeln!(out, "{}\n", printable_lines(&row[cql]))?;
            }
        } else if !page.columns.is_empty() {
            let table = table.get_or_insert_with(|| Table::new(page.columns));
            out.write_all(table.lay_out(&page.rows).as_bytes())?;
            rows += page.rows.len();
        }
    }
    if table.is_some() {
        writeln!(out, "{}\n", row_count(rows))?;
    }
    Ok(())
}

pub fn row_count(rows: usize) -> String {
    format!("({rows} {})", if rows == 1 { "row" } else { "rows" })
}
