//! `system.size_estimates` and `system.table_estimates`, by which Spark splits a scan.
//!
//! Tokens spread partitions evenly, so a stretch at the start of the ring is a fair sample. It is
//! read when the estimates are, and so counts what has not been flushed too.

use std::collections::BTreeSet;

use quoit_coordinator::Coordinator;
use quoit_metadata::ClusterState;
use quoit_model::data::{Direction, ReadRequest};
use quoit_model::key::{Key, KeyRange, token_of};
use quoit_model::schema::Table;
use quoit_model::{Consistency, NodeId, Token};

use super::contents::{Contents, Datum};

/// This many partitions give their number to within about 5%.
const SAMPLE_PARTITIONS: usize = 400;
const SAMPLE_BYTES: usize = 8 << 20;
/// A read ends where the replicas change, so a small table takes one for each range of the ring.
const MAX_READS: usize = 256;
const ROWS_PER_READ: u32 = 4096;

/// Of a whole table.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Estimate {
    partitions: f64,
    bytes: f64,
}

/// Adds the rows of each table that can be read. Clients take a table with none to be unmeasured.
pub(super) async fn fill(
    contents: &mut Contents<'_>,
    tables: Vec<&Table>,
    state: &ClusterState,
    coordinator: &Coordinator,
) {
    let reports = coordinator.reports().await;
    for table in tables {
        let Some(mut estimate) = sample(table, coordinator).await else { continue };
        // The sample has only the start of a large partition. The files have all of it.
        let stats = reports.values().filter_map(|report| report.tables.get(&table.generation));
        let copies =
            state.placement(table.generation).map_or(1, |it| it.replicas(Token::MAX).len());
        let stored = stats.map(|stats| stats.bytes).sum::<u64>() / copies.max(1) as u64;
        estimate.bytes = estimate.bytes.max(stored as f64);
        add_ranges(contents, table, estimate, state, coordinator.metadata().local_id());
    }
}

async fn sample(table: &Table, coordinator: &Coordinator) -> Option<Estimate> {
    let mut request = ReadRequest {
        focus: None,
        generation: table.generation,
        ranges: [KeyRange::all()].into(),
        direction: Direction::Forward,
        row_limit: ROWS_PER_READ,
        now: coordinator.platform().clock.unix_seconds(),
    };
    let (mut tokens, mut bytes, mut reached) = (BTreeSet::new(), 0, Token::MAX);
    for _ in 0..MAX_READS {
        let answer = coordinator.read(&request, Consistency::One).await.ok()?;
        for run in &answer.runs {
            bytes += run.bytes().len();
            tokens.extend(run.entries().map(|entry| token_of(entry.key)));
        }
        reached = answer.cut.as_deref().map_or(Token::MAX, token_of);
        if reached == Token::MAX || tokens.len() >= SAMPLE_PARTITIONS || bytes >= SAMPLE_BYTES {
            break;
        }
        // The rest of a partition that the answer stopped in is passed over.
        let next = if tokens.last() == Some(&reached) { Token(reached.0 + 1) } else { reached };
        request.ranges[0].start = Key::token(next);
    }
    let share = share(Token::MIN, reached);
    Some(Estimate { partitions: tokens.len() as f64 / share, bytes: bytes as f64 / share })
}

/// The part of the ring after one token and through another, which is all of it if they are one.
fn share(after: Token, through: Token) -> f64 {
    (through.0.wrapping_sub(after.0).wrapping_sub(1) as u64 as f64 + 1.0) / 2_f64.powi(64)
}

/// As in Cassandra, a node tells of the ranges that end at its own tokens.
fn add_ranges(
    contents: &mut Contents,
    table: &Table,
    estimate: Estimate,
    state: &ClusterState,
    local: NodeId,
) {
    let has_kinds = contents.table.column("range_type").is_some();
    let datacenter = |id: &NodeId| state.members.get(id).map(|member| &member.datacenter);
    for kind in if has_kinds { &["local_primary", "primary"][..] } else { &["primary"] } {
        let is_counted = |id| *kind == "primary" || datacenter(&id) == datacenter(&local);
        let ring = state.ring().tokens().filter(|(_, id)| is_counted(*id));
        let ring: BTreeSet<_> = ring.map(|(token, _)| token).collect();
        for end in state.ring().tokens_of(local) {
            let start = *ring.range(..end).next_back().or(ring.last()).unwrap_or(&end);
            let mut key: Vec<Datum> = vec![(&table.keyspace).into(), (&table.name).into()];
            key.extend(has_kinds.then(|| (*kind).into()));
            key.extend([start, end].map(|token| (&token.0.to_string()).into()));
            // Where a range has less than one partition, the product is still its true size.
            let [partitions, bytes] =
                [estimate.partitions, estimate.bytes].map(|it| it * share(start, end));
            let count = partitions.ceil();
            let values = [
                ("partitions_count", (count as u64).into()),
                ("mean_partition_size", ((bytes / count.max(1.0)).ceil() as u64).into()),
            ];
            contents.add(&key, values);
        }
    }
}
