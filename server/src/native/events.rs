//! Finds what to tell drivers, by comparing each view of the cluster with the one before.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;

use quoit_coordinator::Coordinator;
use quoit_model::schema::{Keyspace, Schema, Table};
use quoit_model::{NodeId, Token};
use quoit_query::{Change, Node, SchemaEvent, Target, Topology};
use tokio::sync::broadcast;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Event {
    Schema(SchemaEvent),
    Added(SocketAddr),
    Removed(SocketAddr),
    /// The node at this address has other tokens, or is another node. See [`node_events`].
    Moved(SocketAddr),
    Up(SocketAddr),
    Down(SocketAddr),
}

/// What a client can REGISTER for.
#[derive(Clone, Copy)]
pub(super) enum Topic {
    Schema,
    Topology,
    Status,
}

impl Topic {
    pub const ALL: [Self; 3] = [Self::Schema, Self::Topology, Self::Status];

    pub fn name(self) -> &'static str {
        match self {
            Self::Schema => "SCHEMA_CHANGE",
            Self::Topology => "TOPOLOGY_CHANGE",
            Self::Status => "STATUS_CHANGE",
        }
    }
}

impl Event {
    pub fn topic(&self) -> Topic {
        match self {
            Self::Schema(_) => Topic::Schema,
            Self::Added(_) | Self::Removed(_) | Self::Moved(_) => Topic::Topology,
            Self::Up(_) | Self::Down(_) => Topic::Status,
        }
    }
}

/// What drivers know of the node at an address.
#[derive(Clone)]
pub(super) struct Host {
    pub id: NodeId,
    pub up: bool,
    pub tokens: Vec<Token>,
}

pub(super) type Hosts = BTreeMap<SocketAddr, Host>;

fn hosts(topology: &Topology) -> Hosts {
    let mut tokens = topology.tokens();
    let host = |&Node { id, up, cql_address, .. }| {
        (cql_address, Host { id, up, tokens: tokens.remove(&id).unwrap_or_default() })
    };
    topology.shown().into_iter().map(host).collect()
}

/// Sends the events of each change as one message, however many they are.
pub(super) async fn publish(
    coordinator: Arc<Coordinator>,
    sender: broadcast::Sender<Arc<[Event]>>,
) {
    let (mut states, mut views) =
        (coordinator.metadata().subscribe(), coordinator.peers().subscribe());
    let mut before = None;
    loop {
        let state = states.borrow_and_update().clone();
        let hosts = hosts(&Topology::new(&state, &coordinator));
        if let Some((old_state, old_hosts)) = before.replace((state.clone(), hosts.clone())) {
            let mut events = node_events(&old_hosts, &hosts);
            if old_state.schema_epoch != state.schema_epoch {
                events.extend(schema_events(&old_state.schema, &state.schema));
            }
            if !events.is_empty() {
                // It fails only when nobody is listening.
                let _ = sender.send(events.into());
            }
        }
        tokio::select! {
            Ok(()) = states.changed() => {}
            Ok(()) = views.changed() => {}
            else => return,
        }
    }
}

/// One `Moved` stands for all nodes whose tokens changed: a driver that heeds it reads them all.
pub(super) fn node_events(old: &Hosts, new: &Hosts) -> Vec<Event> {
    let (mut events, mut moved) = (Vec::new(), None);
    for (&address, old, new) in pairs(old, new) {
        match (old, new) {
            (None, _) => events.push(Event::Added(address)),
            (_, None) => events.push(Event::Removed(address)),
            (Some(old), Some(new)) => {
                if old.id != new.id {
                    events.extend([Event::Removed(address), Event::Added(address)]);
                }
                if old.up != new.up {
                    events.push(if new.up { Event::Up(address) } else { Event::Down(address) });
                }
                if (old.id, &old.tokens) != (new.id, &new.tokens) {
                    moved.get_or_insert(Event::Moved(address));
                }
            }
        }
    }
    events.extend(moved);
    events
}

fn schema_events(old: &Schema, new: &Schema) -> Vec<Event> {
    let (no_tables, no_types) = (BTreeMap::new(), BTreeMap::new());
    let mut events = Vec::new();
    for (keyspace, old, new) in pairs(&old.keyspaces, &new.keyspaces) {
        let mut add = |change: Option<Change>, target| {
            let event = |change| SchemaEvent { change, keyspace: keyspace.clone(), target };
            events.extend(change.map(event).map(Event::Schema));
        };
        let is_same = |old: &Keyspace, new: &Keyspace| {
            (&old.replication, old.durable_writes) == (&new.replication, new.durable_writes)
        };
        add(change(old, new, is_same), Target::Keyspace);
        // A driver forgets a dropped keyspace's contents along with it.
        let Some(new) = new else { continue };
        for (name, old, new) in pairs(old.map_or(&no_types, |old| &old.types), &new.types) {
            add(change(old, new, PartialEq::eq), Target::Type(name.clone()));
        }
        for (name, old, new) in pairs(old.map_or(&no_tables, |old| &old.tables), &new.tables) {
            add(change(old, new, is_same_table), Target::Table(name.clone()));
        }
    }
    events
}

/// A truncation changes only the generation, which drivers do not see.
fn is_same_table(old: &Arc<Table>, new: &Arc<Table>) -> bool {
    (old.id, &old.columns, &old.options) == (new.id, &new.columns, &new.options)
        && old.indexes.iter().map(|it| &it.name).eq(new.indexes.iter().map(|it| &it.name))
}

fn change<T>(old: Option<&T>, new: Option<&T>, is_same: impl Fn(&T, &T) -> bool) -> Option<Change> {
    match (old, new) {
        (None, _) => Some(Change::Created),
        (_, None) => Some(Change::Dropped),
        (Some(old), Some(new)) => (!is_same(old, new)).then_some(Change::Updated),
    }
}

/// Every key of either map, with its value in each.
fn pairs<'a, K: Ord, V>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key)))
}

#[cfg(test)]
mod tests {
    use quoit_cql_lite::plan::Action;
    use quoit_cql_lite::{Context, parse, plan};
    use quoit_model::Generation;

    use super::*;

    #[test]
    fn schema_events_follow_what_drivers_can_see() {
        use Change::{Created, Dropped, Updated};
        let (table, kind) = (|| Target::Table("t".into()), || Target::Type("u".into()));
        let create = "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy'};
            CREATE TYPE u (a int); CREATE TABLE t (p int PRIMARY KEY, v u)";
        let mut schema = Schema::default();
        for (step, (script, expected)) in (1..).zip([
            (create, vec![(Created, Target::Keyspace), (Created, kind()), (Created, table())]),
            ("TRUNCATE t", vec![]),
            ("ALTER TYPE u ADD b int", vec![(Updated, kind()), (Updated, table())]),
            ("ALTER KEYSPACE k WITH durable_writes = false", vec![(Updated, Target::Keyspace)]),
            ("DROP TABLE t; CREATE TABLE t (p int PRIMARY KEY)", vec![(Updated, table())]),
            ("DROP TYPE u", vec![(Dropped, kind())]),
            ("DROP KEYSPACE k", vec![(Dropped, Target::Keyspace)]),
        ]) {
            let (before, system) = (schema.clone(), &Schema::default());
            for text in script.split(';') {
                let context =
                    Context { schema: &schema, system, keyspace: Some("k"), datacenters: &[] };
                let action = plan(&parse(text).unwrap(), &context).unwrap().action;
                let Action::Define(definition) = action else { panic!("{text}") };
                schema.apply(definition.change, &mut Generation(4 * step + 1)).unwrap();
            }
            let event = |(change, target)| {
                Event::Schema(SchemaEvent { change, keyspace: "k".into(), target })
            };
            assert_eq!(
                schema_events(&before, &schema),
                Vec::from_iter(expected.into_iter().map(event))
            );
        }
    }
}
