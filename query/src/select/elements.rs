//! Reads single elements of a row's collections, at a cost that does not grow with those.

use quoit_model::data::{Answer, Direction, Path, ReadRequest, merge_runs};
use quoit_model::key::{Key, KeyRange};

use super::feed::Feed;
use super::page::Page;
use crate::Error;

/// `whole` asks for all of the row.
pub(super) async fn drain(mut whole: ReadRequest, feed: &mut Feed<'_, '_>) -> Result<(), Error> {
    if let [row] = &whole.ranges[..]
        && let Some(ranges) = parts(&row.start, &feed.page)
    {
        let (ranges, direction) = (ranges.into(), Direction::Forward);
        let request = ReadRequest { ranges, direction, row_limit: u32::MAX, ..whole.clone() };
        let answer = feed.read(&request).await?;
        let run = merge_runs(&answer.runs, row);
        let is_complete = answer.cut.is_none() && answer.runs.len() == request.ranges.len();
        // Otherwise only the rest of the row can tell whether it exists.
        if is_complete && run.whole_rows().any(|row| feed.page.lens.sees(&row)) {
            feed.take(&mut whole, Answer { runs: [run].into(), cut: None }).await?;
        }
    }
    feed.drain(&mut whole).await
}

/// The row's plain cells, and then each element. A key that has no value is left to its selector.
fn parts(row: &Key, page: &Page) -> Option<Vec<KeyRange>> {
    let mut keys = vec![row.clone()];
    for (column, term) in &page.plan.picked_elements {
        let column = &page.plan.table.columns[*column];
        let path = Path::of_key(column.kind.part(0)?, &page.bindings.evaluate(term, None).ok()??);
        keys.push(Key::element(row, column.id, &path.bytes));
    }
    keys.sort_unstable();
    keys.dedup();
    Some(keys.into_iter().map(KeyRange::only).collect())
}
