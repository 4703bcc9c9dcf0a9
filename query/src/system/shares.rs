//! `system_views.ring`: how much of each keyspace each node holds.

use std::collections::BTreeMap;

use quoit_model::NodeId;
use quoit_model::schema::Replication;
use quoit_ring::Ring;

use super::Topology;
use super::contents::Contents;

type Shares = BTreeMap<NodeId, f64>;

/// Keyspaces are many and replications few, so each is worked out once.
struct Owners<'a> {
    ring: &'a Ring,
    /// What each node holds, and what would be fair.
    known: BTreeMap<&'a Replication, (Shares, Shares)>,
}

impl<'a> Owners<'a> {
    fn on(ring: &'a Ring) -> Self {
        Self { ring, known: BTreeMap::new() }
    }

    fn of(&mut self, replication: &'a Replication) -> &(Shares, Shares) {
        self.known.entry(replication).or_insert_with(|| {
            (self.ring.placement(replication).ownership(), self.ring.fair_shares(replication))
        })
    }
}

pub(super) fn fill(contents: &mut Contents, topology: &Topology, is_wanted: impl Fn(&str) -> bool) {
    let state = topology.state;
    let mut present = Owners::on(state.ring());
    let mut coming = topology.coming_layout().map(|layout| (layout, Owners::on(&layout.ring)));
    for keyspace in state.schema.keyspaces.values().filter(|it| is_wanted(&it.name)) {
        let table = keyspace.oldest_generation();
        let [now, later] = [Some(&state.layout), coming.as_ref().map(|it| it.0)].map(|layout| {
            let replication = layout.zip(table).and_then(|(it, table)| it.replications.get(&table));
            replication.unwrap_or(&keyspace.replication)
        });
        let (owns, fair) = present.of(now);
        let will_own = coming.as_mut().map(|(_, owners)| &owners.of(later).0);
        for node in &topology.nodes {
            let share = |shares: &Shares| shares.get(&node.id).copied().unwrap_or(0.0).into();
            let values = [
                ("node_name", (&node.member.name).into()),
                ("owns", share(owns)),
                ("fair_share", share(fair)),
            ];
            let values = values.into_iter().chain(will_own.map(|it| ("will_own", share(it))));
            contents.add(&[(&keyspace.name).into(), node.id.0.into()], values);
        }
    }
}
