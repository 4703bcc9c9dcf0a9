//! `system_views.cluster`: what is moving, and how far it has come.

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_coordinator::{Coordinator, NodeReport};
use quoit_metadata::{ClusterState, Move, Standing, Step};
use quoit_model::NodeId;
use quoit_model::value::serialize_list;

use super::contents::{Contents, Datum, present};
use super::problems::problems;
use super::{Topology, cluster_name};

pub(super) type Reports = BTreeMap<NodeId, NodeReport>;

/// How many awaited nodes are named, before the rest are only counted.
const MOST_NAMED: usize = 3;

pub(super) async fn fill(
    contents: &mut Contents<'_>,
    topology: &Topology<'_>,
    coordinator: &Coordinator,
) {
    let (state, metadata) = (topology.state, coordinator.metadata());
    let reports = coordinator.reports().await;
    let texts = |texts: Vec<String>| Datum(serialize_list(texts));
    let bytes = state.moving.as_ref().map(|moving| bytes(moving, &reports));
    let values = [
        ("epoch", Some(state.epoch.0.into())),
        ("leader", metadata.leader().map(|id| id.0.into())),
        ("remove_dead_after_seconds", state.remove_dead_after.map(|it| u64::from(it).into())),
        ("cluster_version", Some(state.version.into())),
        ("at_rest", Some(state.is_at_rest().into())),
        ("changes", Some(texts(changes(state)))),
        ("move_step", state.moving.as_ref().map(|moving| step_name(moving.step).into())),
        ("move_abandoned", state.moving.as_ref().map(|moving| moving.is_abandoned.into())),
        ("move_bytes_done", bytes.map(|(done, _)| done.into())),
        ("move_bytes_total", bytes.map(|(_, total)| total.into())),
        ("waiting_for", Some(texts(waits(state, &reports)))),
        ("problems", Some(texts(problems(topology, &metadata.voters(), &reports)))),
    ];
    contents.add(&[(&cluster_name(state)).into()], present(values));
}

/// How the move stands, as one line of a log.
pub async fn describe_progress(coordinator: &Coordinator) -> String {
    let reports = coordinator.reports().await;
    let state = Arc::clone(&coordinator.metadata().state());
    let mut parts = vec![state.moving.as_ref().map_or("no move has begun".into(), |moving| {
        let (done, total) = bytes(moving, &reports);
        let step = step_name(moving.step);
        format!("at the step '{step}', with {} of {} MiB copied", done >> 20, total >> 20)
    })];
    parts.extend(waits(&state, &reports));
    let topology = Topology::new(&state, coordinator);
    parts.extend(problems(&topology, &coordinator.metadata().voters(), &reports));
    parts.join("; ")
}

fn step_name(step: Step) -> &'static str {
    match step {
        Step::WriteBoth => "write both",
        Step::Copy => "copy",
        Step::ReadBoth => "read both",
        Step::CatchUp => "catch up",
        Step::Switch => "switch",
        Step::Drop => "drop",
    }
}

/// What all nodes have fetched, and what they expect to.
fn bytes(moving: &Move, reports: &Reports) -> (u64, u64) {
    let parts = reports.values().filter_map(|report| report.healing.moving.part.as_ref());
    parts.filter(|part| part.began == moving.began).fold((0, 0), |(done, total), part| {
        (done + part.bytes_done, total + part.bytes_total.max(part.bytes_done))
    })
}

/// The wishes that are not yet granted, in words.
fn changes(state: &ClusterState) -> Vec<String> {
    let given_up = state.moving.as_ref().filter(|it| it.step >= Step::Switch && !it.is_abandoned);
    let before = given_up.map_or(&state.layout, |moving| &moving.other);
    let mut changes = Vec::new();
    for (id, member) in &state.members {
        let name = &member.name;
        changes.extend(match before.ring.nodes().get(id) {
            _ if matches!(member.standing, Standing::Dead { replacement: Some(_), .. }) => {
                Some(format!("the dead {name} is replaced"))
            }
            _ if member.is_dead() => Some(format!("the dead {name} is removed")),
            _ if !member.is_staying() => Some(format!("{name} leaves")),
            None => Some(format!("{name} joins")),
            Some(node) => (node.weight != member.weight)
                .then(|| format!("{name} goes from weight {} to {}", node.weight, member.weight)),
        });
    }
    changes.sort();
    for keyspace in state.schema.keyspaces.values() {
        let tables = keyspace.tables.values();
        let mut former = tables.filter_map(|table| before.replications.get(&table.generation));
        if former.any(|replication| *replication != keyspace.replication) {
            changes.push(format!("keyspace {} changes its replication", keyspace.name));
        }
    }
    changes
}

/// What Raft's leader says that it waits for. Silent nodes come first, as they hold up the others,
/// and those at work last.
fn waits(state: &ClusterState, reports: &Reports) -> Vec<String> {
    if state.is_at_rest() {
        return Vec::new();
    }
    let news = || reports.values().map(|report| &report.healing.moving);
    let part = |node| reports.get(node)?.healing.moving.part.as_ref();
    let mut awaited = Vec::from_iter(news().flat_map(|it| &it.awaited));
    awaited.sort_by_key(|(node, _)| part(node).is_some_and(|part| part.waits_for.is_none()));
    awaited.sort_by_key(|(node, _)| reports.contains_key(*node));

    let mut waits = Vec::from_iter(news().filter_map(|it| it.hindrance.clone()));
    waits.extend(awaited.iter().take(MOST_NAMED).map(|(_, cause)| (*cause).clone()));
    if awaited.len() > MOST_NAMED {
        waits.push(format!("{} more node(s)", awaited.len() - MOST_NAMED));
    }
    waits
}
