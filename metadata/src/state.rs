//! What the cluster has agreed, as of one epoch.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use quoit_model::access::Roles;
use quoit_model::schema::{Keyspace, Replication, Schema, SchemaChange, SchemaError, Table};
use quoit_model::{ClusterId, Epoch, Generation, NodeId, Origin};
use quoit_ring::{Placement, Ring};
use quoit_transport::Versions;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;
use xxhash_rust::xxh3::xxh3_128_with_seed;

use crate::council::Council;
use crate::version::first_version;
use crate::{Aside, DropCause, Init, Layout, Member, Move, NodeConfig, Policy};

/// Every node that has an epoch has the same state for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct ClusterState {
    pub cluster_id: ClusterId,
    pub epoch: Epoch,
    /// No node says or stores anything that is newer.
    pub version: u16,
    /// The epoch of the last change to the schema.
    pub schema_epoch: Epoch,
    pub schema: Schema,
    pub roles: Arc<Roles>,
    /// A node that has left is no longer here, even in its own copy.
    pub members: BTreeMap<NodeId, Member>,
    /// The one in force. `schema` and `members` say what is wanted.
    pub layout: Layout,
    pub moving: Option<Move>,
    /// The epoch of the last change to where requests go.
    pub placed_at: Epoch,
    /// In seconds.
    pub remove_dead_after: Option<u32>,
    /// A lower generation that no table has is dead for ever.
    pub next_generation: Generation,
    pub aside: Aside,
    pub(crate) next_origin: Origin,
    pub(crate) council: Council,
    pub(crate) init: Init,
    /// Sorted. It follows from the rest, and is filled by `indexed`.
    #[serde(skip)]
    policies: Vec<(Generation, Policy)>,
    /// The same, of the tables that are aside.
    #[serde(skip)]
    aside_policies: Vec<(Generation, Policy)>,
}

impl ClusterState {
    /// The first state of a cluster. The founders are numbered in the order given.
    pub fn founded(cluster_id: ClusterId, founders: &[(NodeId, NodeConfig)]) -> Self {
        let members: BTreeMap<_, _> = (founders.iter().zip(1..))
            .map(|((id, config), number)| (*id, Member::new(Origin(number), config)))
            .collect();
        let ring = Ring::found(members.iter().map(|(id, it)| (*id, it.on_ring())).collect());
        Self {
            cluster_id,
            epoch: Epoch(1),
            version: first_version(founders),
            schema_epoch: Epoch(1),
            schema: Schema::default(),
            roles: Arc::default(),
            layout: Layout { ring, replications: BTreeMap::new() },
            moving: None,
            placed_at: Epoch(1),
            remove_dead_after: None,
            next_generation: Generation(1),
            next_origin: Origin(members.len() as u32 + 1),
            council: Council::default(),
            init: Init::Unclaimed,
            members,
            aside: Aside::default(),
            policies: Vec::new(),
            aside_policies: Vec::new(),
        }
    }

    /// The one in force.
    pub fn ring(&self) -> &Ring {
        &self.layout.ring
    }

    /// Whether it is a member that has not been given up for dead.
    pub fn is_living(&self, node: NodeId) -> bool {
        self.members.get(&node).is_some_and(|member| !member.is_dead())
    }

    /// Whether it is off the ring for good, though it may still have hints to hand over.
    pub fn is_departing(&self, node: NodeId) -> bool {
        !self.is_on_ring(node) && !self.members.get(&node).is_some_and(Member::is_staying)
    }

    pub fn is_on_ring(&self, node: NodeId) -> bool {
        self.layout.ring.has(node)
    }

    /// `None` unless this is the generation of a live table.
    pub fn policy(&self, generation: Generation) -> Option<&Policy> {
        find(&self.policies, generation)
    }

    /// Of every live table, ascending by generation.
    pub fn policies(&self) -> &[(Generation, Policy)] {
        &self.policies
    }

    /// Of every table whose data nodes keep, and which moves therefore carry.
    pub fn stored(&self) -> impl Iterator<Item = &(Generation, Policy)> {
        self.policies.iter().chain(&self.aside_policies)
    }

    pub fn stored_policy(&self, generation: Generation) -> Option<&Policy> {
        self.policy(generation).or_else(|| find(&self.aside_policies, generation))
    }

    /// The tables of [`Self::stored`], each with the keyspace that says how it should be replicated.
    pub(crate) fn stored_tables(&self) -> impl Iterator<Item = (&Keyspace, &Arc<Table>)> {
        self.live_tables().chain(self.aside.tables())
    }

    fn live_tables(&self) -> impl Iterator<Item = (&Keyspace, &Arc<Table>)> {
        let keyspaces = self.schema.keyspaces.values();
        keyspaces.flat_map(|keyspace| keyspace.tables.values().map(move |it| (keyspace, it)))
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
        self.with_schema_change_at(change, 0)
    }

    /// `now`, in Unix seconds, dates the tables that it drops.
    pub(crate) fn with_schema_change_at(
        &self,
        change: SchemaChange,
        now: u32,
    ) -> Result<Self, SchemaError> {
        let mut next = self.successor();
        let cause = match change {
            SchemaChange::Truncate { .. } => DropCause::Truncated,
            _ => DropCause::Dropped,
        };
        let is_rereplication =
            matches!(change, SchemaChange::AlterKeyspace { replication: Some(_), .. });
        next.schema.apply(change, &mut next.next_generation)?;
        if is_rereplication && self.check_homes().is_ok() {
            next.check_homes().map_err(|refusal| SchemaError::Invalid(refusal.to_string()))?;
        }
        next.set_aside(self, cause, now);
        next.end_orphaned_grants();
        next.schema_epoch = next.epoch;
        Ok(next.indexed(Some(self)))
    }

    pub(crate) fn with_announcement(
        &self,
        id: NodeId,
        cluster: SocketAddr,
        cql: SocketAddr,
        versions: Versions,
    ) -> Self {
        let mut next = self.successor();
        if let Some(member) = next.members.get_mut(&id) {
            (member.cluster_address, member.cql_address) = (cluster, cql);
            member.versions = versions;
        }
        next
    }

    pub(crate) fn successor(&self) -> Self {
        Self { epoch: Epoch(self.epoch.0 + 1), ..self.clone() }
    }

    /// Brings the layouts and the policies in step with the schema. Placements that `earlier` has
    /// are not worked out again.
    pub(crate) fn indexed(mut self, earlier: Option<&Self>) -> Self {
        earlier.inspect(|earlier| self.release_homeless(earlier));
        // A new table is empty, so it can begin with the replication that is wanted.
        let wanted = self.wanted_replications();
        let other = self.moving.as_mut().map(|moving| &mut moving.other);
        for Layout { replications, .. } in [&mut self.layout].into_iter().chain(other) {
            let kept = |(table, wanted): (&Generation, &Replication)| {
                (*table, replications.get(table).unwrap_or(wanted).clone())
            };
            *replications = wanted.iter().map(kept).collect();
        }

        let mut placements = Placements::known_to(earlier);
        let mut policy = |(keyspace, table): (&Keyspace, &Arc<Table>)| {
            let placement = placements.of(&self.layout, table.generation);
            let moving = self.moving.as_ref();
            let moving = moving.map(|it| (it.step, placements.of(&it.other, table.generation)));
            let policy = Policy {
                table: table.clone(),
                moving: moving.filter(|(_, other)| !Arc::ptr_eq(other, &placement)),
                placement,
                placed_at: self.placed_at,
                sloppy_quorum: keyspace.sloppy_quorum,
                sync: table.options.sync,
                gc_grace_seconds: table.options.gc_grace_seconds,
            };
            (table.generation, policy)
        };
        let mut policies: Vec<_> = self.live_tables().map(&mut policy).collect();
        let mut aside_policies: Vec<_> = self.aside.tables().map(policy).collect();
        policies.sort_unstable_by_key(|entry| entry.0);
        aside_policies.sort_unstable_by_key(|entry| entry.0);
        Self { policies, aside_policies, ..self }
    }
}

#[inline]
fn find(policies: &[(Generation, Policy)], generation: Generation) -> Option<&Policy> {
    let index = policies.binary_search_by_key(&generation, |entry| entry.0).ok()?;
    Some(&policies[index].1)
}

/// One for each ring and replication, however many tables share them.
struct Placements(Vec<(Ring, Arc<Placement>)>);

impl Placements {
    fn known_to(state: Option<&ClusterState>) -> Self {
        let mut known = Self(Vec::new());
        let Some(state) = state else { return known };
        for (_, policy) in state.stored() {
            let other = state.moving.as_ref().zip(policy.moving.as_ref());
            let other = other.map(|(moving, (_, placement))| (&moving.other.ring, placement));
            for (ring, placement) in [(state.ring(), &policy.placement)].into_iter().chain(other) {
                if !known.0.iter().any(|(_, it)| Arc::ptr_eq(it, placement)) {
                    known.0.push((ring.clone(), placement.clone()));
                }
            }
        }
        known
    }

    fn of(&mut self, layout: &Layout, table: Generation) -> Arc<Placement> {
        let (ring, replication) = (&layout.ring, &layout.replications[&table]);
        let fits =
            |it: &&(Ring, Arc<Placement>)| it.1.replication() == replication && it.0 == *ring;
        self.0.iter().find(fits).map(|it| it.1.clone()).unwrap_or_else(|| {
            let placement = Arc::new(ring.placement(replication));
            self.0.push((ring.clone(), placement.clone()));
            placement
        })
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
