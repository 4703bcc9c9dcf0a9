//! SELECT at SERIAL or LOCAL_SERIAL. Each read is atomic, so a page must come from one.

use quoit_model::data::ReadRequest;

use super::feed::Feed;
use super::page::Page;
use super::reads::Reads;
use crate::Error;

/// How many times more rows are asked for, after too few of them counted.
const WIDENING: u32 = 64;
/// An answer is worked through without a pause, so long selectors still limit its rows.
const MAX_STEPS: u32 = 1 << 24;

/// Starts the page again, with `new_page`, until one answer fills it or holds all that there is.
/// Only if the largest answer does neither is the rest read apart.
pub(super) async fn drain<'a>(
    reads: Reads,
    feed: &mut Feed<'a, '_>,
    new_page: impl Fn() -> Result<Page<'a>, Error>,
) -> Result<(), Error> {
    let Some(whole) = only_request(reads, &feed.page)? else { return Ok(()) };
    let most = MAX_STEPS.div_ceil(feed.page.plan.steps_per_row);
    let mut row_limit = feed.page.rows_wanted().min(most);
    loop {
        let mut request = ReadRequest { row_limit, ..whole.clone() };
        let is_done = request.ranges.is_empty() || !feed.read_once(&mut request).await?;
        if is_done || row_limit == most {
            return feed.drain(&mut request).await;
        }
        row_limit = (row_limit * WIDENING).min(most);
        feed.page = new_page()?;
    }
}

fn only_request(reads: Reads, page: &Page) -> Result<Option<ReadRequest>, Error> {
    match reads {
        Reads::One(request) if !page.plan.partitions.is_empty() => Ok(Some(request)),
        Reads::Several(keys) if keys.partitions.is_empty() => Ok(None),
        _ => Err(Error::invalid(
            "a read at SERIAL or LOCAL_SERIAL must name one partition: read each by itself, or use QUORUM",
        )),
    }
}
