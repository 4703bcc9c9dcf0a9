//! SELECT. Replicas are asked only for ranges of keys. All else happens here, to merged rows.
//!
//! ```text
//! reads      which ranges, from where the last page ended
//! source     answers for those ranges, each merged from a quorum and at most about 1 MiB
//! page       joins each live row with its partition's static row
//! filter     drops the rows that ALLOW FILTERING rules out
//! group      folds neighbours into one row
//! quota      counts rows against the limits and the page size
//! output     applies the selectors, and holds the bytes
//! ```
//!
//! No stage but the last holds more than a row or two, and reading goes on until the quota is
//! met, however few rows of an answer turn out to count.

mod filter;
mod group;
mod output;
mod page;
mod paging;
mod quota;
mod reads;
mod results;
mod room;
mod row;
mod source;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures::future::try_join_all;
use quoit_cql_lite::plan::Select;
use quoit_model::data::ReadRequest;

use crate::binding::Bindings;
use crate::keys::Keys;
use crate::{Columns, Error, Parameters, Rows};
use page::Page;
use paging::Bookmark;
use reads::{Reads, partition_request};
pub(crate) use room::{Appetite, Budget, Room};
pub(crate) use source::Source;

const PARTITIONS_AT_ONCE: usize = 16;
/// While answers hold too few rows that count, each request asks for twice as many, up to this.
const MAX_OVERREAD: u32 = 2048;

pub(crate) async fn run(
    plan: &Select,
    columns: &Arc<Columns>,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    source: &Source<'_>,
    mut room: Room<'_>,
) -> Result<Rows, Error> {
    let state = parameters.paging_state.filter(|state| !state.is_empty());
    let bookmark = state.map(|state| Bookmark::decode(state, plan)).transpose()?;
    let mut page = Page::new(plan, bindings, parameters.page_size, bookmark.as_ref())?;
    match Reads::new(&page, bindings, parameters.page_size, bookmark.as_ref())? {
        Reads::One(mut request) => drain(&mut request, &mut page, source, &mut room).await?,
        Reads::Several(keys) => {
            Box::pin(drain_each(keys, bookmark.as_ref(), &mut page, source, &mut room)).await?
        }
    }
    page.finish(Arc::clone(columns))
}

/// Feeds the page from a request's ranges, until they end or it wants no more.
async fn drain(
    request: &mut ReadRequest,
    page: &mut Page<'_>,
    source: &Source<'_>,
    room: &mut Room<'_>,
) -> Result<(), Error> {
    let mut overread = 1;
    while !request.ranges.is_empty() {
        request.row_limit = page.rows_to_ask_for(overread);
        room.enter().await;
        let answer = source.read(request).await?;
        room.note(&answer);
        if answer.runs.iter().any(|run| !run.is_empty()) {
            overread = MAX_OVERREAD.min(overread * 2);
        }
        if page.take(request, answer)? {
            if page.has_read_in_vain() {
                overread = 1;
            }
            room.keep(page.bytes())?;
            // Answers from memory never wait, and a long scan must leave room for other requests.
            tokio::task::yield_now().await;
        }
    }
    page.end_partition()
}

/// Asks for the start of several partitions at once, and takes them in order.
async fn drain_each(
    keys: Box<Keys>,
    mut bookmark: Option<&Bookmark<'_>>,
    page: &mut Page<'_>,
    source: &Source<'_>,
    room: &mut Room<'_>,
) -> Result<(), Error> {
    let mut rest = &keys.partitions[..];
    while !rest.is_empty() && page.rows_left() > 0 {
        let count = rest.len().min(PARTITIONS_AT_ONCE).min(page.rows_left() as usize);
        let mut requests = Vec::with_capacity(count);
        for partition in rest.split_off(..count).unwrap_or_default() {
            requests.push(partition_request(page, partition, &keys.slices, bookmark.take()));
        }
        let mut reads = Vec::with_capacity(count);
        for request in &requests {
            reads.push(source.read(request));
        }
        room.enter().await;
        let answers = try_join_all(reads).await?;
        answers.iter().for_each(|answer| room.note(answer));
        for (mut request, answer) in requests.into_iter().zip(answers) {
            page.take(&mut request, answer)?;
            drain(&mut request, page, source, room).await?;
        }
        room.keep(page.bytes())?;
        tokio::task::yield_now().await;
    }
    Ok(())
}
