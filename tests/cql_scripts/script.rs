//! A script is CQL. The lines starting `-->` after a statement are what it must answer: a table,
//! or `error: CLASS`, or `error: CLASS: words of the message`. With none, it must simply succeed.
//! A last line `warning: words of it` asks for a warning too.
//!
//! - Every SELECT runs unpaged and with pages of one and two rows, unless its line ends `-- unpaged`.
//! - `{keyspace}` is the script's own keyspace, and `SLEEP 2;` lets a TTL run out.
//! - A cell written `:name` may hold anything, and its text takes the place of `:name` in later
//!   statements.
//!
//! The `sql` blocks of a page in `docs` are one script, if the page has one of the two marks below.
//! The files in `tests/cql` that are for Quoit alone are named `quoit_*`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use quoit::shell::{Splitter, Statement};

pub const ANSWER: &str = "-->";
pub const WARNING: &str = "warning: ";
const FOR_QUOIT: &str = "<!-- The tests run these examples. -->";
const FOR_BOTH: &str = "<!-- The tests run these examples, which hold on Cassandra too. -->";

pub struct Script {
    pub path: PathBuf,
    /// That of a page starts `page_`.
    pub name: String,
    is_page: bool,
    text: String,
}

pub struct Step {
    pub statement: Statement,
    /// The statement's lines, with the comments or the prose before it.
    pub source: String,
    pub expected: String,
}

impl Script {
    pub fn all() -> Result<Vec<Self>> {
        let mut scripts = Vec::new();
        for (folder, ending, prefix) in [("tests/cql", "cql", ""), ("docs", "md", "page_")] {
            for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder))? {
                let path = entry?.path();
                if path.extension().is_some_and(|it| it == ending) {
                    let name =
                        format!("{prefix}{}", path.file_stem().unwrap_or_default().display());
                    let text = fs::read_to_string(&path)?;
                    scripts.push(Self { path, name, is_page: ending == "md", text });
                }
            }
        }
        scripts
            .retain(|it| !it.is_page || it.text.contains(FOR_QUOIT) || it.text.contains(FOR_BOTH));
        scripts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(scripts)
    }

    pub fn needs_quoit(&self) -> bool {
        self.name.starts_with("quoit_") || self.text.contains(FOR_QUOIT)
    }

    /// Returns the steps, and what follows the last.
    pub fn steps(&self) -> Result<(Vec<Step>, String)> {
        let mut splitter = Splitter::default();
        let mut steps: Vec<Step> = Vec::new();
        let (mut source, mut is_cql) = (String::new(), !self.is_page);
        for line in self.text.lines() {
            let is_fence = line.starts_with("```");
            let code = if is_cql && !is_fence { line } else { "" };
            if is_fence {
                is_cql = line == "```sql";
            }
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

pub fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}
