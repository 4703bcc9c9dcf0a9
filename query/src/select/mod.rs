//! SELECT: decides which ranges to read, and reads them until a page is full.

mod filter;
mod output;
mod page;
mod paging;
mod room;
mod row;

use std::sync::Arc;

use futures::future::try_join_all;
use quoit_coordinator::Coordinator;
use quoit_cql_lite::plan::{Bound, Select};
use quoit_model::data::{Answer, Direction, ReadRequest, Run};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_model::schema::Table;
use quoit_model::{Consistency, Token};
use smallvec::SmallVec;

use crate::binding::Bindings;
use crate::keys::{Keys, Slice};
use crate::{Client, Columns, Error, Parameters, Rows, system};
use page::Page;
use paging::Bookmark;
pub(crate) use room::{Appetite, Budget, Room};
pub(crate) use row::RowView;

const PARTITIONS_AT_ONCE: usize = 16;
/// While answers hold too few rows that count, each request asks for twice as many, up to this.
const MAX_OVERREAD: u32 = 2048;

/// Where rows come from.
pub(crate) enum Source<'a> {
    Cluster(&'a Coordinator, Consistency),
    Memory(Vec<Run>),
}

impl Source<'_> {
    pub async fn system(table: &Table, coordinator: &Coordinator, client: Client<'_>) -> Self {
        Self::Memory(system::rows(table, coordinator, client.local_address).await)
    }

    async fn read(&self, request: &ReadRequest) -> Result<Answer, Error> {
        match self {
            Self::Cluster(coordinator, consistency) => {
                Ok(coordinator.read(request, *consistency).await?)
            }
            Self::Memory(runs) => Ok(request.answer_from(runs)),
        }
    }
}

pub(crate) async fn run(
    plan: &Select,
    columns: &Arc<Columns>,
    bindings: &Bindings<'_>,
    parameters: &Parameters<'_>,
    source: &Source<'_>,
    mut room: Room<'_>,
) -> Result<Rows, Error> {
    let bookmark = parameters
        .paging_state
        .filter(|state| !state.is_empty())
        .map(Bookmark::decode)
        .transpose()?;
    let mut page = Page::new(plan, bindings, parameters.page_size, bookmark.as_ref())?;
    match Reads::new(&page, bindings, bookmark.as_ref())? {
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
        request.row_limit = page.rows_wanted().max(overread);
        room.enter().await;
        let answer = source.read(request).await?;
        room.note(&answer);
        if answer.runs.iter().any(|run| !run.is_empty()) {
            overread = MAX_OVERREAD.min(overread * 2);
        }
        if page.take(request, answer)? {
            room.keep(page.bytes())?;
            // Answers from memory never wait, and a long scan must leave room for other requests.
            tokio::task::yield_now().await;
        }
    }
    page.end_ranges()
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
    while !rest.is_empty() && !page.is_full() {
        let count = rest.len().min(PARTITIONS_AT_ONCE).min(page.rows_left() as usize);
        let mut requests = Vec::with_capacity(count);
        for partition in rest.split_off(..count).unwrap_or_default() {
            requests.push(partition_request(page, partition, &keys.slices, bookmark.take()));
        }
        requests.retain(|request| !request.ranges.is_empty());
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

enum Reads {
    /// Of one partition, or a scan.
    One(ReadRequest),
    /// From the bookmark's partition on.
    Several(Box<Keys>),
}

impl Reads {
    #[inline]
    fn new(page: &Page, bindings: &Bindings, bookmark: Option<&Bookmark>) -> Result<Self, Error> {
        let plan = page.plan;
        let tokens = tokens(plan, bindings)?;
        let is_in_tokens =
            |key: &[u8]| tokens.as_ref().is_some_and(|tokens| tokens.contains(&token_of(key)));
        if bookmark.is_some_and(|bookmark| !is_in_tokens(bookmark.key)) {
            return Err(paging::foreign());
        }
        if plan.partitions.is_empty() {
            let range = tokens.map(|tokens| KeyRange::tokens(*tokens.start(), *tokens.end()));
            let partition = bookmark.map(Bookmark::partition);
            return Ok(Self::One(request(page, partition.as_ref(), range.into_iter(), bookmark)));
        }

        let mut keys = Keys::new(&plan.table, &plan.partitions, &plan.rows, bindings)?;
        if !plan.tokens.is_open() {
            keys.partitions.retain(|partition| is_in_tokens(partition));
        }
        if let Some(resumed) = bookmark.map(Bookmark::partition) {
            let done = keys.partitions.iter().position(|partition| *partition == resumed);
            keys.partitions.drain(..done.ok_or_else(paging::foreign)?);
        }
        Ok(match &keys.partitions[..] {
            [only] => Self::One(partition_request(page, only, &keys.slices, bookmark)),
            _ => Self::Several(keys.into()),
        })
    }
}

#[inline]
fn partition_request(
    page: &Page,
    partition: &Key,
    slices: &[Slice],
    bookmark: Option<&Bookmark>,
) -> ReadRequest {
    request(page, Some(partition), slices.iter().map(|slice| slice.range(partition)), bookmark)
}

/// Asks for what the bookmark leaves of ascending `ranges`, after the static row of `partition`.
#[inline]
fn request(
    page: &Page,
    partition: Option<&Key>,
    ranges: impl Iterator<Item = KeyRange>,
    bookmark: Option<&Bookmark>,
) -> ReadRequest {
    let direction = if page.plan.is_reversed { Direction::Backward } else { Direction::Forward };
    let mut ranges: SmallVec<[KeyRange; 1]> = ranges.collect();
    if let Some(bookmark) = bookmark {
        ranges.retain(|range| bookmark.clip(range, direction));
    }
    if direction == Direction::Backward {
        ranges.reverse();
    }
    if let Some(partition) = partition
        && page.plan.reads_static_row
        && !ranges.is_empty()
        && bookmark.is_none_or(|bookmark| !bookmark.ends_partition())
    {
        ranges.insert(0, KeyRange::under(partition.static_row()));
    }
    let generation = page.plan.table.generation;
    ReadRequest { generation, ranges, direction, row_limit: page.rows_wanted(), now: page.now }
}

/// The tokens that the statement allows, if any.
#[inline]
fn tokens(
    plan: &Select,
    bindings: &Bindings,
) -> Result<Option<std::ops::RangeInclusive<Token>>, Error> {
    let token = |bound: &Bound| bindings.number(&bound.value, "token()").map(i64::from_be_bytes);
    let first = match &plan.tokens.lower {
        Some(bound) => token(bound)?.checked_add((!bound.inclusive).into()),
        None => Some(i64::MIN),
    };
    let last = match &plan.tokens.upper {
        Some(bound) => match token(bound)? {
            // The ring ends where it starts.
            i64::MIN => i64::MAX,
            token => token - i64::from(!bound.inclusive),
        },
        None => i64::MAX,
    };
    Ok(first.filter(|&first| first <= last).map(|first| Token(first)..=Token(last)))
}
