//! Finds the rows of an answer that do not exist, as far as its reader is concerned.
//!
//! A read takes nothing of the families that it does not select. For a row that shows nothing
//! else, a second read takes the first version of each.

use quoit_model::data::{Answer, Direction, Focus, ReadRequest, Want};
use quoit_model::key::{Key, KeyRange};

use super::Source;
use super::lens::Lens;
use crate::Error;

/// Which rows exist for a reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sight {
    Table,
    /// Only those with a version that it asks for, since any other row would tell it that there is
    /// something in a column that it may not read.
    Families,
}

/// The keys, ascending, of the rows that have none of these versions.
pub(super) fn rows_without(wants: &[Want], lens: &Lens, answer: &Answer) -> Vec<Key> {
    let rows = answer.runs.iter().flat_map(|run| run.whole_rows());
    let lacking =
        rows.filter(|row| wants.iter().all(|it| lens.versions(*row, it).next().is_none()));
    let mut keys = Vec::from_iter(lacking.map(|row| Key::from(row.key)));
    keys.sort_unstable();
    keys
}

/// The same, of the rows that it shows only by a presence, and that have no version left.
pub(super) async fn emptied_rows(
    lens: &Lens<'_>,
    source: &Source<'_>,
    (request, answer): (&ReadRequest, &Answer),
) -> Result<Vec<Key>, Error> {
    let rows = answer.runs.iter().flat_map(|run| run.whole_rows());
    let mut doubted = Vec::from_iter(rows.filter(|it| lens.doubts(it)).map(|it| Key::from(it.key)));
    doubted.sort_unstable();

    let focus = Focus::on_existence(lens.table);
    let lens = Lens { focus: focus.as_deref(), select: None, ..*lens };
    let mut check = ReadRequest {
        ranges: doubted.iter().cloned().map(KeyRange::under).collect(),
        direction: Direction::Forward,
        row_limit: u32::MAX,
        focus: focus.clone(),
        ..*request
    };
    let mut live = Vec::new();
    while !check.ranges.is_empty() {
        let mut answer = source.read(&check).await?;
        lens.prepare(&mut answer, Sight::Table)?;
        let rows = answer.runs.iter().flat_map(|run| run.whole_rows());
        live.extend(rows.filter(|it| lens.sees(it)).map(|it| Key::from(it.key)));
        check.advance(&answer);
    }
    doubted.retain(|key| live.binary_search(key).is_err());
    Ok(doubted)
}
