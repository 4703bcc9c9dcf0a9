//! Narrows a read to the rows that an index says may match.
//!
//! An index only saves reading: its candidates are read at the statement's level, and judged by the
//! same filters as the rows of a scan.

mod wanted;

use quoit_coordinator::Lookup;
use quoit_cql_lite::plan::Select;
use quoit_model::data::ReadRequest;
use quoit_model::key::{Key, KeyRange, is_static_row, split_partition};
use quoit_model::schema::Role;
use smallvec::SmallVec;

use super::Source;
use super::feed::Feed;
use crate::Error;
use wanted::wanted;

/// While too few candidates count, each lookup asks for four times as many, up to this.
const MAX_OVERREAD: u32 = 8192;
const ROWS_PER_REQUEST: usize = 128;

/// Whether the plan has an index, and that is quicker than reading all that its keys name.
#[inline]
pub(super) fn is_better(plan: &Select) -> bool {
    plan.index.as_ref().is_some_and(|lookup| {
        let names_rows = plan.rows.width() == plan.table.clustering().len();
        plan.partitions.is_empty() || !(names_rows || yields_partitions(plan, lookup.filter))
    })
}

fn yields_partitions(plan: &Select, filter: usize) -> bool {
    matches!(plan.table.columns[plan.filters[filter].0].role, Role::PartitionKey | Role::Static)
}

/// Feeds the page with the candidates that lie in the ranges of `request`.
pub(super) async fn drain(mut request: ReadRequest, feed: &mut Feed<'_, '_>) -> Result<(), Error> {
    let plan = feed.page.plan;
    let (Some(choice), &Source::Cluster(coordinator, level)) = (&plan.index, feed.source) else {
        return feed.drain(&mut request).await;
    };
    let mut ranges = std::mem::take(&mut request.ranges);
    // Each candidate comes with its own static row.
    ranges.retain(|range| !is_static_row(&range.start));
    let (Some(wanted), Some(first), Some(last)) =
        (wanted(plan, choice, feed.page.bindings)?, ranges.first(), ranges.last())
    else {
        return Ok(());
    };
    let start = match split_partition(&first.start) {
        Some((resumed, _)) if yields_partitions(plan, choice.filter) => resumed.into(),
        _ => first.start.clone(),
    };
    let mut lookup = Lookup {
        table: request.generation,
        index: plan.table.indexes[choice.index].generation,
        wanted,
        within: KeyRange { start, end: last.end.clone() },
        limit: 0,
        now: request.now,
    };
    while !lookup.within.is_empty() && feed.page.rows_left() > 0 {
        lookup.limit = feed.page.rows_left().max(lookup.limit.saturating_mul(4)).min(MAX_OVERREAD);
        let found = coordinator.look_up(&lookup, level).await?;
        let partitions = found.keys.chunk_by(|a, b| partition_of(a) == partition_of(b));
        let mut requests =
            partitions.flat_map(|it| it.chunks(ROWS_PER_REQUEST)).filter_map(|keys| {
                let ranges = ranges_of(keys, &ranges, plan.reads_static_row);
                (!ranges.is_empty()).then(|| ReadRequest { ranges, ..request.clone() })
            });
        if found.keys.len() > 1 {
            Box::pin(feed.drain_each(requests)).await?;
        } else if let Some(mut only) = requests.next() {
            feed.drain(&mut only).await?;
        }
        let Some(cut) = found.cut else { break };
        lookup.within.start =
            feed.page.finished_partition().map(Key::after).into_iter().fold(cut, Ord::max);
        // Answers from memory never wait, and may hold no candidate.
        tokio::task::yield_now().await;
    }
    Ok(())
}

fn partition_of(key: &[u8]) -> &[u8] {
    split_partition(key).map_or(key, |(partition, _)| partition)
}

/// What `allowed` leaves of some candidates of one partition, after its static row if that is read.
fn ranges_of(
    keys: &[Key],
    allowed: &[KeyRange],
    reads_static_row: bool,
) -> SmallVec<[KeyRange; 1]> {
    let (partition, mut ranges) = (Key::from(partition_of(&keys[0])), SmallVec::new());
    for key in keys {
        let whole = KeyRange::under(if *key == partition { key.rows() } else { key.clone() });
        let onward = &allowed[allowed.partition_point(|range| range.end <= whole.start)..];
        ranges.extend(onward.iter().take_while(|range| range.start < whole.end).map(|range| {
            let (start, end) = ((&whole.start).max(&range.start), (&whole.end).min(&range.end));
            KeyRange { start: start.clone(), end: end.clone() }
        }));
    }
    if reads_static_row && !ranges.is_empty() {
        ranges.insert(0, KeyRange::under(partition.static_row()));
    }
    ranges
}
