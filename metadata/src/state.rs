//! What the cluster has agreed, as of one epoch.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use quoit_model::schema::{Replication, Schema, SchemaChange, SchemaError, SyncMode, Table};
use quoit_model::{ClusterId, Epoch, Generation, NodeId, Origin};
use quoit_ring::{Placement, Ring};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::{JoinRefusal, NodeConfig};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub origin: Origin,
    pub name: String,
    pub datacenter: String,
    pub rack: String,
    pub weight: f64,
    /// The last one agreed. Gossip's is fresher.
    pub cluster_address: SocketAddr,
    /// The last one agreed. Gossip's is fresher.
    pub cql_address: SocketAddr,
}

impl Member {
    fn new(origin: Origin, config: &NodeConfig) -> Self {
        let NodeConfig { name, datacenter, rack, weight, cluster_address, cql_address, .. } =
            config.clone();
        Self { origin, name, datacenter, rack, weight, cluster_address, cql_address }
    }

    fn on_ring(&self) -> quoit_ring::Node {
        let (datacenter, rack) = (self.datacenter.as_str().into(), self.rack.as_str().into());
        quoit_ring::Node { datacenter, rack, weight: self.weight }
    }
}

/// How one table's data is replicated.
#[derive(Clone, Debug)]
pub struct Policy {
    pub table: Arc<Table>,
    pub placement: Arc<Placement>,
    pub sloppy_quorum: bool,
    pub sync: SyncMode,
    pub gc_grace_seconds: u32,
}

/// Every node that has an epoch has the same state for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ClusterState {
    pub cluster_id: ClusterId,
    pub epoch: Epoch,
    /// The epoch of the last change to the schema.
    pub schema_epoch: Epoch,
    pub schema: Schema,
    pub members: BTreeMap<NodeId, Member>,
    pub ring: Ring,
    /// A lower generation that no table has is dead for ever.
    pub next_generation: Generation,
    /// Sorted. It follows from the rest, and is filled by `indexed`.
    #[serde(skip)]
    policies: Vec<(Generation, Policy)>,
}

impl ClusterState {
    /// The first state of a cluster. The founders are numbered in the order given.
    pub fn founded(cluster_id: ClusterId, founders: &[(NodeId, NodeConfig)]) -> Self {
        let members: BTreeMap<_, _> = (founders.iter().zip(1..))
            .map(|((id, config), number)| (*id, Member::new(Origin(number), config)))
            .collect();
        Self {
            cluster_id,
            epoch: Epoch(1),
            schema_epoch: Epoch(1),
            schema: Schema::default(),
            ring: Ring::found(members.iter().map(|(id, member)| (*id, member.on_ring())).collect()),
            members,
            next_generation: Generation(1),
            policies: Vec::new(),
        }
    }

    /// `None` unless this is the generation of a live table.
    pub fn policy(&self, generation: Generation) -> Option<&Policy> {
        let index = self.policies.binary_search_by_key(&generation, |entry| entry.0).ok()?;
        Some(&self.policies[index].1)
    }

    /// Of every live table, ascending by generation.
    pub fn policies(&self) -> &[(Generation, Policy)] {
        &self.policies
    }

    /// Where a live table's data is.
    pub fn placement(&self, generation: Generation) -> Option<&Arc<Placement>> {
        self.policy(generation).map(|policy| &policy.placement)
    }

    /// What drivers compare to see whether nodes agree on the schema.
    pub fn schema_version(&self) -> Uuid {
        self.schema_version_at(self.schema_epoch)
    }

    pub fn schema_version_at(&self, schema_epoch: Epoch) -> Uuid {
        let hash = xxh3_128_with_seed(self.cluster_id.0.as_bytes(), schema_epoch.0);
        uuid::Builder::from_custom_bytes(hash.to_le_bytes()).into_uuid()
    }

    /// The state of the next epoch, if it makes this change.
    pub fn with_schema_change(&self, change: SchemaChange) -> Result<Self, SchemaError> {
        let mut next = self.successor();
        let keyspace = change.keyspace().to_owned();
        next.schema.apply(change, &mut next.next_generation)?;
        if let [Some(old), Some(new)] = [self, &next].map(|it| it.schema.keyspaces.get(&keyspace))
            && !old.tables.is_empty()
            && !self.places_alike(&old.replication, &new.replication)
        {
            return Err(SchemaError::WouldMoveData(keyspace));
        }
        next.schema_epoch = next.epoch;
        Ok(next.indexed(Some(self)))
    }

    /// Whether both give every token the same replicas.
    fn places_alike(&self, old: &Replication, new: &Replication) -> bool {
        old == new || {
            let placements = [old, new].map(|replication| self.ring.placement(replication));
            self.members.keys().flat_map(|id| self.ring.tokens_of(*id)).all(|token| {
                let [old, new] = placements.each_ref().map(|it| it.replicas(token));
                old.len() == new.len() && old.iter().all(|replica| new.contains(replica))
            })
        }
    }

    pub(crate) fn check_newcomer(&self, config: &NodeConfig) -> Result<(), JoinRefusal> {
        let members = || self.members.values();
        if members().any(|member| member.name == config.name) {
            return Err(JoinRefusal::NameTaken(config.name.clone()));
        }
        let address = config.cluster_address;
        if let Some(member) = members().find(|member| member.cluster_address == address) {
            return Err(JoinRefusal::AddressTaken { address, member: member.name.clone() });
        }
        match self.schema.tables().next() {
            Some(_) => Err(JoinRefusal::HasTables),
            None => Ok(()),
        }
    }

    pub(crate) fn with_member(&self, id: NodeId, config: &NodeConfig) -> Result<Self, JoinRefusal> {
        self.check_newcomer(config)?;
        let last = self.members.values().map(|member| member.origin).max().unwrap_or_default();
        let member = Member::new(Origin(last.0 + 1), config);
        let mut next = self.successor();
        next.ring = self.ring.with_node(id, member.on_ring());
        next.members.insert(id, member);
        Ok(next.indexed(None))
    }

    pub(crate) fn with_addresses(&self, id: NodeId, cluster: SocketAddr, cql: SocketAddr) -> Self {
        let mut next = self.successor();
        if let Some(member) = next.members.get_mut(&id) {
            (member.cluster_address, member.cql_address) = (cluster, cql);
        }
        next
    }

    fn successor(&self) -> Self {
        Self { epoch: Epoch(self.epoch.0 + 1), ..self.clone() }
    }

    /// Works out the tables' placements, but for those that a state with the same ring has already.
    fn indexed(mut self, same_ring: Option<&Self>) -> Self {
        let mut known: BTreeMap<&Replication, Arc<Placement>> = BTreeMap::new();
        for (_, Policy { placement, .. }) in same_ring.iter().flat_map(|state| &state.policies) {
            known.entry(placement.replication()).or_insert_with(|| placement.clone());
        }
        self.policies.clear();
        for keyspace in self.schema.keyspaces.values() {
            for table in keyspace.tables.values() {
                let placement = (known.entry(&keyspace.replication))
                    .or_insert_with(|| Arc::new(self.ring.placement(&keyspace.replication)));
                let policy = Policy {
                    table: table.clone(),
                    placement: placement.clone(),
                    sloppy_quorum: keyspace.sloppy_quorum,
                    sync: table.options.sync,
                    gc_grace_seconds: table.options.gc_grace_seconds,
                };
                self.policies.push((table.generation, policy));
            }
        }
        self.policies.sort_unstable_by_key(|entry| entry.0);
        self
    }
}

impl Serialize for ClusterState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for ClusterState {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::deserialize(deserializer)?.indexed(None))
    }
}
