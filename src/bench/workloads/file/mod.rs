//! The user's own schema and statements, from a TOML file.

mod confine;
mod generator;
mod run;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use xxhash_rust::xxh3::xxh3_64;

use self::confine::confined;
use self::generator::Recipe;
use crate::bench::door::BatchKind;
use crate::bench::keyspace::Schema;
use crate::client::printable;

const MOST_BYTES: u64 = 1 << 20;
const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WorkloadFile {
    #[serde(skip)]
    pub name: String,
    version: Option<u32>,
    schema: Vec<String>,
    #[serde(default)]
    values: BTreeMap<String, Recipe>,
    /// Each of these runs for each row.
    #[serde(default)]
    load: Vec<Entry>,
    /// A request is one of these.
    run: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    cql: Statements,
    name: Option<String>,
    weight: Option<u32>,
    prepared: Option<bool>,
    batch: Option<Batching>,
    #[serde(default)]
    values: BTreeMap<String, Recipe>,
    /// How many the last statement must give.
    rows: Option<RowCount>,
    /// Columns of its first row, which must hold what markers of those names are given.
    #[serde(default)]
    check: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a statement, or a list of them")]
enum Statements {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "a number of rows, or [least, most]")]
enum RowCount {
    Exactly(u64),
    Between([u64; 2]),
}

#[derive(Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Batching {
    size: u16,
    #[serde(default)]
    kind: BatchKind,
}

impl WorkloadFile {
    pub fn read(path: &Path, keyspace: &str) -> Result<Self> {
        let mut text = String::new();
        File::open(path)?.take(MOST_BYTES + 1).read_to_string(&mut text)?;
        ensure!(text.len() as u64 <= MOST_BYTES, "it is larger than 1 MiB");
        let name = printable(&path.file_name().unwrap_or_default().to_string_lossy());
        Ok(Self { name, ..Self::parse(&text, keyspace)? })
    }

    fn parse(text: &str, keyspace: &str) -> Result<Self> {
        let mut file: Self = toml::from_str(text)?;
        ensure!(file.version.is_none_or(|it| it == VERSION), "the only version is {VERSION}");
        ensure!(file.run.iter().any(|it| it.weight != Some(0)), "no [[run]] has any weight");
        for entry in &file.load {
            ensure!(
                entry.name.is_none() && entry.weight.is_none() && entry.batch.is_none(),
                "a [[load]] runs once for each row, and takes no name, weight or batch"
            );
        }
        let entries = file.load.iter_mut().chain(&mut file.run);
        let statements = entries.map(Entry::checked).collect::<Result<Vec<_>>>()?;
        for cql in file.schema.iter_mut().chain(statements.into_iter().flatten()) {
            *cql = confined(cql, keyspace).with_context(|| format!("in {cql:?}"))?;
        }
        Ok(file)
    }

    /// An empty table, named for the definitions, says that they have all run.
    pub fn schema(&self) -> Schema {
        let table = format!("schema_{:016x}", xxh3_64(self.schema.join(";").as_bytes()));
        let mut definitions = self.schema.clone();
        definitions.push(format!("CREATE TABLE IF NOT EXISTS {table} (key int PRIMARY KEY)"));
        Schema { table, definitions }
    }

    pub fn has_load(&self) -> bool {
        !self.load.is_empty()
    }
}

impl Entry {
    fn statements(&self) -> &[String] {
        match &self.cql {
            Statements::One(cql) => std::slice::from_ref(cql),
            Statements::Several(all) => all,
        }
    }

    /// Gives its statements, if its members fit together.
    fn checked(&mut self) -> Result<&mut [String]> {
        ensure!(!self.statements().is_empty(), "a cql is an empty list");
        if let Some(RowCount::Between([least, most])) = self.rows {
            ensure!(least <= most, "rows = [{least}, {most}] fits no result: put the least first");
        }
        if let Some(batch) = self.batch {
            ensure!(batch.size > 0, "a batch has a size of at least 1");
            ensure!(self.rows.is_none() && self.check.is_empty(), "a batch has no rows to check");
        }
        Ok(match &mut self.cql {
            Statements::One(cql) => std::slice::from_mut(cql),
            Statements::Several(all) => all,
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const EXAMPLE: &str = include_str!("../../../../docs/bench.toml");

    #[test]
    fn a_mistake_is_named() {
        let mistakes = [
            ("weight = 50", "wieght = 50", "wieght"),
            ("\"partition\"", "\"partiton\"", "\"partition\""),
            ("FROM orders", "FROM shop.orders", "the keyspace shop"),
            ("size = 10,", "size = 0,", "at least 1"),
            ("rows = [1, 10]", "rows = [5, 1]", "the least first"),
        ];
        for (right, wrong, named) in mistakes {
            let error = WorkloadFile::parse(&EXAMPLE.replace(right, wrong), "ks").err().unwrap();
            assert!(format!("{error:#}").contains(named), "{error:#}");
        }
    }

    #[test]
    fn no_damage_panics() {
        assert!(WorkloadFile::parse(EXAMPLE, "ks").is_ok());
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..300 {
            let mut text = EXAMPLE.to_owned();
            let piece = ["'", "\\\"", ";", "/*", "--", "$$", ".", "é", "\\n", "[", ""];
            let at = random.random_range(0..text.len());
            text.replace_range(at..=at, piece[random.random_range(0..piece.len())]);
            _ = WorkloadFile::parse(&text, "ks");
        }
    }
}
