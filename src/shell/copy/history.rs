//! A file holds one value for each cell. COPY TO reads a little more, to tell what it leaves out.

use quoit_cql_lite::identifier;
use scylla::value::CqlValue;

use super::rows;
use super::table::{Column, History};

pub fn selector(column: &Column) -> String {
    let name = identifier(&column.name);
    match column.history {
        None => name,
        Some(History::Siblings) => format!("siblings({name})"),
        Some(History::Versions) => format!("versions({name}, 2)"),
    }
}

/// Counts the rows that have more than is written.
#[derive(Default)]
pub struct LeftOut {
    siblings: u64,
    versions: u64,
}

impl LeftOut {
    /// Turns what each column's [`selector`] gave into the column's newest value.
    pub fn keep_newest(&mut self, columns: &[&Column], row: &mut [Option<CqlValue>]) {
        let (mut has_siblings, mut has_versions) = (false, false);
        for (column, cell) in columns.iter().zip(row) {
            match (column.history, cell) {
                (Some(History::Siblings), Some(siblings)) => has_siblings |= keep_first(siblings),
                (Some(History::Versions), Some(CqlValue::Map(qualifiers))) => {
                    for (_, versions) in qualifiers {
                        has_versions |= keep_first(versions);
                        if let CqlValue::Tuple(version) = versions {
                            *versions = version.pop().flatten().unwrap_or(CqlValue::Empty);
                        }
                    }
                }
                _ => {}
            }
        }
        self.siblings += u64::from(has_siblings);
        self.versions += u64::from(has_versions);
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let counts = [(self.siblings, "siblings"), (self.versions, "versions")];
        counts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| {
            format!("{what} were left out of {}: only the newest are written", rows(count))
        })
    }
}

/// Replaces a list by its first item, and says whether it had others.
fn keep_first(value: &mut CqlValue) -> bool {
    let CqlValue::List(items) = value else { return false };
    let mut items = std::mem::take(items).into_iter();
    *value = items.next().unwrap_or(CqlValue::Empty);
    items.len() > 0
}
