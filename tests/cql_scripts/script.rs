//! A script is CQL. The lines starting `-->` after a statement are what it must answer: a table,
//! or `error: CLASS`, or `error: CLASS: words of the message`. With none, it must simply succeed.
//! A last line `warning: words of it` asks for a warning too.
//!
//! - Every SELECT runs unpaged and with pages of one and two rows, unless its line ends `-- unpaged`.
//! - `{keyspace}` is the script's own keyspace, and `SLEEP 2;` lets a TTL run out.
//! - `COPY` runs in the shell, in a directory of the script's own. Its answer is its standard output.
//! - A cell written `:name` may hold anything, and its text takes the place of `:name` in later
//!   statements.
//!
//! The files in `tests/cql` that are for Quoit alone are named `quoit_*`.
//!
//! The `sql` blocks of a Markdown page are one script, so give a sketch of grammar another language.
//! A line `<!-- Given: STATEMENT; -->` makes what an example needs and the page does not show.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use quoit::shell::{Splitter, Statement};

use crate::support::manual::{Line, Page};

pub const ANSWER: &str = "-->";
pub const WARNING: &str = "warning: ";
const FOR_BOTH: &str = "<!-- These examples hold on Cassandra too. -->";
/// They stop nodes from the shell of `quoit dev`, so `tests/processes/tour.rs` follows them.
const TOURS: [&str; 2] = ["README.md", "docs/tour.md"];

pub struct Script {
    pub path: PathBuf,
    /// That of a page starts `page_`.
    pub name: String,
    pub needs_quoit: bool,
    is_page: bool,
    /// Each line of the file, and the CQL or the answer that it holds.
    lines: Vec<(String, String)>,
}

pub struct Step {
    pub statement: Statement,
    /// The statement's lines, with the comments or the prose before it.
    pub source: String,
    pub expected: String,
}

impl Script {
    pub fn files() -> Result<Vec<Self>> {
        let mut scripts = Vec::new();
        for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cql"))? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == "cql") {
                scripts.push(Self::of_file(path)?);
            }
        }
        scripts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(scripts)
    }

    pub fn of_file(path: PathBuf) -> Result<Self> {
        let text = fs::read_to_string(&path).with_context(|| path.display().to_string())?;
        let lines = text.lines().map(|line| (line.to_owned(), line.to_owned())).collect();
        let name = stem(&path);
        Ok(Self { needs_quoit: name.starts_with("quoit_"), path, name, is_page: false, lines })
    }

    pub fn pages() -> Vec<Self> {
        let tours = TOURS.map(|tour| Page::read(tour).path);
        let mut pages = Page::all();
        pages.retain(|page| !page.code("sql").is_empty() && !tours.contains(&page.path));
        pages.iter().map(Self::of_page).collect()
    }

    fn of_page(page: &Page) -> Self {
        let lines = page.text.lines().zip(page.lines());
        Self {
            path: page.path.clone(),
            name: format!("page_{}", stem(&page.path).replace('-', "_")),
            needs_quoit: !page.text.contains(FOR_BOTH),
            is_page: true,
            lines: lines.map(|(text, line)| (text.to_owned(), cql_in(line).to_owned())).collect(),
        }
    }

    /// A page may leave an answer out, unless that is an error.
    pub fn accepts(&self, step: &Step, shown: &str) -> bool {
        let is_left_out = self.is_page && step.expected.is_empty();
        shown == step.expected || (is_left_out && !shown.starts_with("error: "))
    }

    /// Returns the steps, and what follows the last.
    pub fn steps(&self) -> Result<(Vec<Step>, String)> {
        let mut splitter = Splitter::default();
        let mut steps: Vec<Step> = Vec::new();
        let mut source = String::new();
        for (line, code) in &self.lines {
            let mut statements = splitter.push(code);
            if let Some(answer) = code.strip_prefix(ANSWER) {
                let step = steps.last_mut().context("an answer comes before any statement")?;
                step.expected += &format!("{}\n", answer.strip_prefix(' ').unwrap_or(answer));
                continue;
            }
            source += &format!("{line}\n");
            if let Some(statement) = statements.pop() {
                ensure!(statements.is_empty(), "two statements end on one line: {line}");
                let source = std::mem::take(&mut source);
                steps.push(Step { statement, source, expected: String::new() });
            }
        }
        ensure!(splitter.is_idle(), "the last statement is not finished");
        ensure!(!steps.is_empty(), "it has no statement");
        Ok((steps, source))
    }
}

impl Step {
    /// The row, the column and the name of each cell of the expected table that is written `:name`.
    pub fn named_cells(&self) -> impl Iterator<Item = (usize, usize, &str)> {
        const HEADING_LINES: usize = 2;
        self.expected.lines().skip(HEADING_LINES).enumerate().flat_map(|(row, line)| {
            line.split('|').enumerate().filter_map(move |(column, cell)| {
                let name = cell.trim().strip_prefix(':')?;
                (!name.is_empty() && name.chars().all(is_in_name)).then_some((row, column, name))
            })
        })
    }

    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.expected.lines().filter_map(|line| line.strip_prefix(WARNING))
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().display().to_string()
}

fn cql_in(line: Line<'_>) -> &str {
    match line {
        Line::Code { language: "sql", text } => text.trim_start(),
        Line::Prose(text) => {
            text.strip_prefix("<!-- Given:").unwrap_or_default().trim_end_matches("-->")
        }
        Line::Code { .. } | Line::Fence(_) => "",
    }
}

pub fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
