//! The rows that a round reads. A replica's answer stops at 1 MiB, but a round needs them all.

use quoit_model::data::{Answer, Direction, Entry, ReadRequest, Run, RunBuilder, merge_runs};
use quoit_model::key::is_static_row;

use crate::quorum::Quorum;
use crate::{Coordinator, RequestError};

pub const MAX_BYTES: usize = 64 << 20;

impl Coordinator {
    /// Reads on until the answer [`is_complete`], or has passed [`MAX_BYTES`].
    pub(super) async fn read_on(
        &self,
        quorum: &Quorum,
        read: &ReadRequest,
        grace: u32,
    ) -> Result<Answer, RequestError> {
        let (mut rest, mut pieces, mut bytes) = (read.clone(), Vec::<Vec<Run>>::new(), 0);
        loop {
            let part = self.read_from(quorum, &rest, grace).await?;
            let reached = read.ranges.len() - rest.ranges.len();
            pieces.resize(reached + part.runs.len(), Vec::new());
            for (pieces, run) in pieces[reached..].iter_mut().zip(&part.runs) {
                bytes += run.bytes().len();
                pieces.push(run.clone());
            }
            rest.row_limit = rest.row_limit.saturating_sub(live_rows(&part, read.now));
            if !rest.advance(&part) || rest.row_limit == 0 || bytes > MAX_BYTES {
                let runs = pieces.into_iter().map(|it| join(it, read.direction)).collect();
                return Ok(Answer { runs, ..part });
            }
        }
    }
}

/// Whether it reaches the end of the ranges, or the row limit.
pub fn is_complete(rows: &Answer, read: &ReadRequest) -> bool {
    is_whole(rows, read) || live_rows(rows, read.now) >= read.row_limit
}

/// What the read would give after a write, if that can be told.
pub fn after_write(mut rows: Answer, read: &ReadRequest, write: &Run) -> Option<Answer> {
    // A merge would not trim families to the focus.
    if read.focus.is_some() || !is_whole(&rows, read) {
        return None;
    }
    for (run, range) in rows.runs.iter_mut().zip(&read.ranges) {
        *run = merge_runs([&*run, write], range);
    }
    Some(rows)
}

fn is_whole(rows: &Answer, read: &ReadRequest) -> bool {
    rows.cut.is_none() && rows.runs.len() == read.ranges.len()
}

fn live_rows(rows: &Answer, now: u32) -> u32 {
    let is_live =
        |it: &Entry| it.row().is_some_and(|row| row.is_live(now)) && !is_static_row(it.key);
    let mut last = None;
    let entries = rows.runs.iter().flat_map(Run::entries).filter(is_live);
    entries.filter(|it| last.replace(it.row_key()) != Some(it.row_key())).count() as u32
}

/// Makes one run of a range's pieces, which were read in `direction`.
fn join(mut pieces: Vec<Run>, direction: Direction) -> Run {
    if direction == Direction::Backward {
        pieces.reverse();
    }
    let mut whole = RunBuilder::with_capacity(pieces.iter().map(|it| it.bytes().len()).sum());
    pieces.iter().flat_map(Run::entries).for_each(|entry| whole.push(entry));
    whole.finish()
}
