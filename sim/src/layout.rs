//! A cluster's nodes, tables and sizes.

use std::sync::Arc;

use quoit_metadata::ClusterState;
use quoit_model::schema::{
    MIN_GRACE_SECONDS, Replication, SchemaChange, SyncMode, Table, TableOptions,
};
use quoit_model::{Consistency, Generation};
use quoit_ring::Placement;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

pub const DATACENTERS: [&str; 2] = ["east", "west"];
pub const CQL_KEYSPACE: &str = "work";
const TABLE_NAME: &str = "rows";

#[derive(Clone, Debug)]
pub struct Layout {
    /// Of the founders.
    pub sites: Vec<Site>,
    /// Of machines that may join later. They are numbered after the founders.
    pub spares: Vec<Site>,
    /// Each is alone in its keyspace.
    pub tables: Vec<TableSpec>,
    /// The replication of the keyspace that CQL statements use.
    pub cql: TableSpec,
    pub storage: quoit_storage::Config,
    pub hint_bytes: u64,
}

/// Where a node stands.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub datacenter: usize,
    pub rack: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct TableSpec {
    /// How many in each datacentre, at first.
    pub replicas: [usize; 2],
    pub is_sloppy: bool,
    pub sync: SyncMode,
    pub gc_grace_seconds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Keyspace {
    /// That of one of a layout's tables.
    Of(usize),
    Cql,
}

impl Keyspace {
    pub fn name(self) -> String {
        match self {
            Self::Of(table) => format!("space{table}"),
            Self::Cql => CQL_KEYSPACE.into(),
        }
    }

    /// Where its tables are, and the other side of a move.
    pub(crate) fn placements(self, state: &ClusterState) -> impl Iterator<Item = &Arc<Placement>> {
        let tables = state.schema.keyspaces.get(&self.name()).map(|it| &it.tables);
        let first = tables.and_then(|it| state.policy(it.values().next()?.generation));
        first.into_iter().flat_map(|policy| {
            [&policy.placement].into_iter().chain(policy.moving.as_ref().map(|it| &it.1))
        })
    }
}

impl Layout {
    /// One rack, with one strict table of three replicas.
    pub fn plain(nodes: usize) -> Self {
        Self {
            sites: vec![Site { datacenter: 0, rack: 0 }; nodes],
            spares: Vec::new(),
            tables: vec![TableSpec::strict([3, 0])],
            cql: TableSpec::strict([3, 0]),
            storage: quoit_storage::Config {
                memtable_bytes: 16 << 10,
                cache_bytes: 2 << 10,
                block_bytes: 256,
                file_bytes: 2 << 10,
                ..quoit_storage::Config::for_node(16 << 20, 1 << 30)
            },
            hint_bytes: 1 << 20,
        }
    }

    /// Adds machines, in the first rack, that may join.
    pub fn with_spares(self, count: usize) -> Self {
        Self { spares: vec![Site { datacenter: 0, rack: 0 }; count], ..self }
    }

    /// Of the founders, and then of the spares.
    pub fn machines(&self) -> impl Iterator<Item = Site> {
        self.sites.iter().chain(&self.spares).copied()
    }

    pub(crate) fn keyspaces(&self) -> impl Iterator<Item = (Keyspace, &TableSpec)> {
        let own = self.tables.iter().enumerate().map(|(table, spec)| (Keyspace::Of(table), spec));
        own.chain([(Keyspace::Cql, &self.cql)])
    }

    pub(crate) fn random(random: &mut SmallRng, may_be_sloppy: bool) -> Self {
        let nodes = random.random_range(3..=7);
        let west = if random.random_ratio(1, 3) { random.random_range(1..=nodes / 2) } else { 0 };
        let racks = random.random_range(1..=3);
        let site = |node| Site { datacenter: usize::from(node < west), rack: node % racks };

        let mut layout = Self { sites: (0..nodes).map(site).collect(), ..Self::plain(nodes) };
        let has_west = west > 0 || random.random_ratio(1, 4);
        layout.spares = (nodes..(nodes + 3).min(8))
            .map(|node| Site { datacenter: usize::from(has_west && random.random()), ..site(node) })
            .collect();
        layout.tables = (0..random.random_range(2..=3))
            .map(|_| TableSpec::random(random, [nodes - west, west], may_be_sloppy))
            .collect();
        layout.cql = TableSpec::random(random, [nodes - west, west], may_be_sloppy);
        layout.storage.memtable_bytes = 1 << random.random_range(12..16);
        layout.storage.cache_bytes = 1 << random.random_range(8..16);
        layout.storage.block_bytes = 1 << random.random_range(6..11);
        layout.storage.file_bytes = 1 << random.random_range(9..13);
        if random.random_ratio(1, 4) {
            layout.storage.arrival_bytes = 1 << random.random_range(8..12);
        }
        if random.random_ratio(1, 3) {
            layout.hint_bytes = 1 << random.random_range(8..13);
        }
        layout
    }

    /// The changes that create its keyspaces and tables.
    pub fn schema(&self) -> impl Iterator<Item = SchemaChange> {
        self.tables.iter().enumerate().flat_map(|(index, spec)| {
            let (keyspace, name) = names_of(index);
            let TableSpec { sync, gc_grace_seconds, .. } = *spec;
            let table = Table {
                families: Default::default(),
                indexes: Vec::new(),
                dropped: Default::default(),
                keyspace: keyspace.clone(),
                name,
                id: uuid::Uuid::from_u128(index as u128),
                generation: Generation(0),
                columns: Vec::new(),
                options: TableOptions { sync, gc_grace_seconds, ..TableOptions::default() },
            };
            [self.keyspace(keyspace, spec), SchemaChange::CreateTable(table)]
        })
    }

    pub(crate) fn keyspace(&self, name: String, spec: &TableSpec) -> SchemaChange {
        let (replication, sloppy_quorum) = (self.replication(spec), spec.is_sloppy);
        SchemaChange::CreateKeyspace { name, replication, sloppy_quorum, durable_writes: true }
    }

    pub(crate) fn replication(&self, spec: &TableSpec) -> Replication {
        match self.machines().all(|site| (site.datacenter, site.rack) == (0, 0)) {
            true => Replication::Simple(spec.replicas[0] as u16),
            false => by_datacenter(spec.replicas),
        }
    }
}

pub fn by_datacenter(replicas: [usize; 2]) -> Replication {
    let counts = DATACENTERS.into_iter().zip(replicas).filter(|(_, count)| *count > 0);
    Replication::ByDatacenter(counts.map(|(name, count)| (name.into(), count as u16)).collect())
}

/// How many in each datacentre. Only a cluster that has just the first uses the simple strategy.
pub fn counts_of(replication: &Replication) -> [usize; 2] {
    match replication {
        Replication::Simple(count) => [usize::from(*count), 0],
        Replication::ByDatacenter(counts) => {
            DATACENTERS.map(|name| counts.get(name).copied().unwrap_or(0).into())
        }
    }
}

/// The keyspace and the name of one of a layout's tables.
pub fn names_of(table: usize) -> (String, String) {
    (Keyspace::Of(table).name(), TABLE_NAME.into())
}

impl TableSpec {
    pub fn strict(replicas: [usize; 2]) -> Self {
        Self { replicas, is_sloppy: false, sync: SyncMode::Always, gc_grace_seconds: 3600 }
    }

    fn random(random: &mut SmallRng, nodes: [usize; 2], may_be_sloppy: bool) -> Self {
        Self {
            replicas: nodes.map(|nodes| random_count(random, nodes)),
            is_sloppy: may_be_sloppy && random.random_ratio(1, 3),
            sync: if random.random_ratio(1, 6) { SyncMode::Periodic } else { SyncMode::Always },
            gc_grace_seconds: pick(random, &[0, 3600, 7200, 86_400, 864_000]),
        }
    }

    pub(crate) fn random_level(&self, random: &mut SmallRng) -> Consistency {
        use Consistency::*;
        let count = [One, Two, Three][random.random_range(0..self.replica_count().min(3))];
        let other = pick(random, &[One, count, count, All, LocalOne, LocalQuorum, EachQuorum]);
        pick(random, &[Quorum, other])
    }

    pub(crate) fn replica_count(&self) -> usize {
        self.replicas.iter().sum()
    }

    pub(crate) fn grace(&self) -> u32 {
        self.gc_grace_seconds.max(MIN_GRACE_SECONDS)
    }
}

/// How many replicas to keep on so many nodes.
pub fn random_count(random: &mut SmallRng, nodes: usize) -> usize {
    nodes.min(pick(random, &[1, 2, 3, 3, 3, 3, 4, 5]))
}

pub fn pick<T: Copy>(random: &mut SmallRng, choices: &[T]) -> T {
    *choices.choose(random).expect("some choices")
}
