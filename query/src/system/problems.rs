//! What needs a person, and what that person should type.

use std::collections::BTreeSet;

use quoit_model::NodeId;

use super::progress::Reports;
use super::{Node, Topology};

/// The gravest comes first.
pub(super) fn problems(
    topology: &Topology,
    voters: &BTreeSet<NodeId>,
    reports: &Reports,
) -> Vec<String> {
    let state = topology.state;
    let mut problems = Vec::from_iter(lost_quorum(topology, voters));
    // Without a quorum, no node can be removed.
    if problems.is_empty() {
        let awaited = state.involved();
        let down = topology.nodes.iter().filter(|node| !node.up && !node.member.is_dead());
        problems.extend(down.map(|node| absence(topology, node, awaited.contains(&node.id))));
    }
    let obstacle = (!state.is_at_rest()).then(|| state.obstacle()).flatten();
    if obstacle.is_some() {
        let is_back = |node: &&Node| node.up && node.member.is_dead() && state.is_on_ring(node.id);
        problems.extend(topology.nodes.iter().filter(is_back).map(comeback));
    }
    problems.extend(obstacle.map(|cause| format!("The ring cannot change: {cause}")));
    problems.extend(reports.values().filter_map(|it| it.healing.moving.not_removed.clone()));
    problems.extend(shortages(topology));
    problems
}

fn lost_quorum(topology: &Topology, voters: &BTreeSet<NodeId>) -> Option<String> {
    let up = topology.nodes.iter().filter(|node| node.up && voters.contains(&node.id)).count();
    let down = topology.nodes.iter().filter(|node| !node.up);
    (2 * up <= voters.len() && !voters.is_empty()).then(|| {
        let down = Vec::from_iter(down.map(|node| topology.handle(node))).join(" ");
        format!(
            "Only {up} of the {} voting nodes can be reached, so schema and ring cannot change: \
             start the others. Only if they are lost for good: `quoit admin recover {down}`",
            voters.len()
        )
    })
}

fn absence(topology: &Topology, node: &Node, is_awaited: bool) -> String {
    let (name, handle) = (&node.member.name, topology.handle(node));
    let effect = if is_awaited { ", and the move waits for it" } else { "" };
    format!(
        "{name} is down{effect}: start it. If its data is lost, start an empty node with its \
         --node-name, or run `quoit admin removenode {handle}`"
    )
}

fn comeback(node: &Node) -> String {
    let name = &node.member.name;
    format!("{name} was given up for dead, but is up: `quoit admin cancel` keeps it and its data")
}

/// Keyspaces that ask for more replicas than there will be nodes.
fn shortages(topology: &Topology) -> Vec<String> {
    let staying = topology.state.members.values().filter(|member| member.is_staying());
    let datacenters = Vec::from_iter(staying.map(|member| member.datacenter.as_str()));
    let mut shortages = Vec::new();
    for (name, keyspace) in &topology.state.schema.keyspaces {
        for (place, wanted, nodes) in keyspace.replication.shortages(&datacenters) {
            shortages.push(format!(
                "Keyspace {name} wants {wanted} replicas, but {place} has {nodes} node(s): \
                 start more, or lower its replication with ALTER KEYSPACE"
            ));
        }
    }
    shortages
}
