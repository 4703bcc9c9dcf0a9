//! A cluster's nodes, tables and sizes.

use quoit_model::schema::{
    MIN_GRACE_SECONDS, Replication, SchemaChange, SyncMode, Table, TableOptions,
};
use quoit_model::{Consistency, Generation};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

pub const DATACENTERS: [&str; 2] = ["east", "west"];
pub const CQL_KEYSPACE: &str = "work";
const TABLE_NAME: &str = "rows";

#[derive(Clone, Debug)]
pub struct Layout {
    pub sites: Vec<Site>,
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
    /// How many in each datacentre.
    pub replicas: [usize; 2],
    pub is_sloppy: bool,
    pub sync: SyncMode,
    pub gc_grace_seconds: u32,
}

impl Layout {
    /// One rack, with one strict table of three replicas.
    pub fn plain(nodes: usize) -> Self {
        Self {
            sites: vec![Site { datacenter: 0, rack: 0 }; nodes],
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

    pub(crate) fn random(random: &mut SmallRng, may_be_sloppy: bool) -> Self {
        let nodes = random.random_range(3..=7);
        let west = if random.random_ratio(1, 3) { random.random_range(1..=nodes / 2) } else { 0 };
        let racks = random.random_range(1..=3);
        let site = |node| Site { datacenter: usize::from(node < west), rack: node % racks };

        let mut layout = Self { sites: (0..nodes).map(site).collect(), ..Self::plain(nodes) };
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

    fn replication(&self, spec: &TableSpec) -> Replication {
        if self.sites.iter().all(|site| (site.datacenter, site.rack) == (0, 0)) {
            return Replication::Simple(spec.replicas[0] as u16);
        }
        let counts = DATACENTERS.into_iter().zip(spec.replicas).filter(|(_, count)| *count > 0);
        Replication::ByDatacenter(counts.map(|(name, count)| (name.into(), count as u16)).collect())
    }
}

/// The keyspace and the name of one of a layout's tables.
pub fn names_of(table: usize) -> (String, String) {
    (format!("space{table}"), TABLE_NAME.into())
}

impl TableSpec {
    pub fn strict(replicas: [usize; 2]) -> Self {
        Self { replicas, is_sloppy: false, sync: SyncMode::Always, gc_grace_seconds: 3600 }
    }

    fn random(random: &mut SmallRng, nodes: [usize; 2], may_be_sloppy: bool) -> Self {
        let mut count = |nodes: usize| nodes.min(pick(random, &[1, 2, 3, 3, 3, 3, 4, 5]));
        Self {
            replicas: nodes.map(&mut count),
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

pub fn pick<T: Copy>(random: &mut SmallRng, choices: &[T]) -> T {
    *choices.choose(random).expect("some choices")
}
