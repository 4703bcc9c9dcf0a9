//! SELECT. Replicas are asked only for ranges of keys. All else happens here, to merged rows.
//!
//! ```text
//! reads      which ranges, from where the last page ended
//! indexed    narrows them to the rows that an index names
//! elements   or to the elements that are picked from one row
//! source     answers for those ranges, each merged from a quorum and at most about 1 MiB
//! feed       asks for more of them until the page is full
//! existence  checks that rows which show nothing have a version in some family, and hides
//!            them from a role that may read only families
//! lens       sees a stored row as columns: siblings, counters and versions become values
//! page       joins each live row with its partition's static row
//! filter     drops the rows that ALLOW FILTERING rules out
//! group      folds neighbours into one row
//! quota      counts rows against the limits and the page size
//! output     applies the selectors, and holds the bytes
//! ```
//!
//! No stage but the last holds more than a row or two, and reading goes on until the quota is
//! met, however few rows of an answer turn out to count.

mod causal;
mod elements;
mod existence;
mod family;
mod feed;
mod filter;
mod group;
mod indexed;
mod lens;
mod output;
mod page;
mod paging;
mod quota;
mod reads;
mod results;
mod room;
mod row;
mod serial;
mod source;
mod stored;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use quoit_cql_lite::plan::Select;

use crate::binding::Bindings;
use crate::{Columns, Error, Outcome, Parameters};
pub(crate) use existence::Sight;
use family::Wanted;
use feed::Feed;
pub(crate) use filter::contains;
use page::Page;
use paging::Bookmark;
use reads::Reads;
pub(crate) use room::{Appetite, Budget, Room};
pub(crate) use source::Source;
pub(crate) use stored::{StoredRow, stored_rows};

pub(crate) async fn run(
    plan: &Select,
    columns: &Arc<Columns>,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    source: &Source<'_>,
    room: Room<'_>,
    sight: Sight,
) -> Result<Outcome, Error> {
    let state = parameters.paging_state.filter(|state| !state.is_empty());
    let bookmark = state.map(|state| Bookmark::decode(state, plan)).transpose()?;
    let mut bookmark = bookmark.as_ref();
    let wanted = &Wanted::new(plan, bindings, source.is_serial())?;
    let new_page = move || Page::new(plan, wanted, bindings, parameters.page_size, bookmark);
    let mut feed = Feed { page: new_page()?, source, room, sight };
    match Reads::new(&feed.page, parameters.page_size, bookmark)? {
        reads if source.is_serial() => Box::pin(serial::drain(reads, &mut feed, new_page)).await?,
        Reads::One(request) if indexed::is_better(plan) => {
            Box::pin(indexed::drain(request, &mut feed)).await?
        }
        Reads::One(request) if !plan.picked_elements.is_empty() && bookmark.is_none() => {
            Box::pin(elements::drain(request, &mut feed)).await?
        }
        Reads::One(mut request) => feed.drain(&mut request).await?,
        Reads::Several(keys) => {
            let requester = feed.page.requester();
            let requests = (keys.partitions.iter())
                .map(|partition| requester.partition(partition, &keys.slices, bookmark.take()));
            Box::pin(feed.drain_each(requests)).await?
        }
    }
    feed.page.finish(Arc::clone(columns))
}
