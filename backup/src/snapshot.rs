//! Leads a snapshot. It holds every write that was acknowledged before it began, because:
//!
//! 1. Such a write is on a replica or in a hint, and goes only from a hint to a replica. So every
//!    node saves its hints before any flushes and pins its tables.
//! 2. Between replicas, data is let go of only after [`ClusterState::placed_at`] has changed. If
//!    any node has seen that happen, it all starts again.

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_metadata::{ClusterState, Policy};
use quoit_model::schema::{Keyspace, Replication};
use quoit_model::{Generation, NodeId, Token};

use crate::error::{Result, fail, invalid};
use crate::jobs::Job;
use crate::lock::Lock;
use crate::manifest::{Holds, Manifest, Summary};
use crate::part::{Done, Step};
use crate::repository::{Kind, Repository, check_name};
use crate::{Backups, Location};

const ATTEMPTS: usize = 10;

pub struct SnapshotOrder {
    pub location: Location,
    /// By default, it is the time.
    pub name: Option<String>,
    /// With none, it is all of them.
    pub keyspaces: Vec<String>,
    /// Whether to do without nodes that are down.
    pub allow_missing: bool,
}

impl Backups {
    pub async fn snapshot(&self, order: SnapshotOrder) -> Result<Summary> {
        let began_at = self.platform().clock.unix_micros();
        let name = order.name.clone().unwrap_or_else(|| name_for(began_at));
        check_name(&name)?;
        let mut job = Job::start(self, "snapshot", order.location.to_string())?;
        let repository = Repository::create(self.platform(), &order.location).await?;
        let lock = Lock::new(&repository, Kind::SAVING, job.id);
        let work = async {
            if repository.find(&Kind::SNAPSHOT.path(&name)).await?.is_some() {
                return Err(repository.name_taken(&name));
            }
            let (mut manifest, nodes) = self.freeze(&mut job, &order).await?;
            for done in job.run(&nodes, Step::SavePinned(order.location.clone())).await? {
                manifest.bytes_sent += done.bytes_sent;
                manifest.shares.extend(done.shares);
            }
            manifest.began_at = began_at;
            repository.check_presence(manifest.objects().copied().collect()).await?;
            lock.check()?;
            repository.save(&name, &manifest).await?;
            tracing::info!("snapshot {name} is saved in {}", order.location);
            Ok(manifest.summary(name.clone()))
        };
        lock.hold(Kind::PRUNING, work).await
    }

    /// Returns a manifest that lacks only the pinned files, and the nodes that have pinned them.
    async fn freeze(
        &self,
        job: &mut Job<'_>,
        order: &SnapshotOrder,
    ) -> Result<(Manifest, Vec<NodeId>)> {
        let (location, mut bytes_sent) = (&order.location, 0);
        for _ in 0..ATTEMPTS {
            let known = self.metadata().state().clone();
            let nodes = self.living_nodes(&known, order.allow_missing)?;
            let before =
                self.latest(&job.run(&nodes, Step::FindLock(location.clone())).await?).await?;
            if !before.members.keys().eq(known.members.keys()) {
                continue;
            }
            let tables = chosen(&before, &order.keyspaces)?;
            let tables = tables.iter().flat_map(|it| it.tables.values().map(|it| it.generation));
            let mut tables = Vec::from_iter(tables);
            tables.sort_unstable();
            let (holds, missing_nodes) = coverage(&before, &tables, &nodes)?;

            let mut shares = Vec::new();
            for done in job.run(&nodes, Step::SaveHints(location.clone(), tables.clone())).await? {
                bytes_sent += done.bytes_sent;
                shares.extend(done.shares);
            }
            // The schema is taken last, so that it knows every column that a file may have.
            let after = self.latest(&job.run(&nodes, Step::Pin(tables.clone())).await?).await?;
            let is_live = |table: &Generation| after.policy(*table).is_some();
            if after.placed_at == before.placed_at && tables.iter().all(is_live) {
                let mut keyspaces = chosen(&after, &order.keyspaces)?;
                for keyspace in &mut keyspaces {
                    keyspace
                        .tables
                        .retain(|_, table| tables.binary_search(&table.generation).is_ok());
                }
                let (id, began_at) = (job.id, 0);
                let roles = order.keyspaces.is_empty().then(|| after.roles.clone());
                let manifest = Manifest {
                    id,
                    began_at,
                    bytes_sent,
                    holds,
                    missing_nodes,
                    keyspaces,
                    roles,
                    shares,
                };
                return Ok((manifest, nodes));
            }
        }
        fail!("tables keep being dropped, truncated or moved: try again")
    }

    /// A state that is as late as any of these nodes'.
    async fn latest(&self, reports: &[Done]) -> Result<Arc<ClusterState>> {
        self.metadata()
            .catch_up(reports.iter().map(|it| it.epoch).max().unwrap_or_default())
            .await?;
        Ok(self.metadata().state().clone())
    }

    fn living_nodes(&self, state: &ClusterState, allow_missing: bool) -> Result<Vec<NodeId>> {
        let living = state.members.iter().filter(|(_, member)| !member.is_dead());
        let (up, down): (Vec<_>, Vec<_>) = living.partition(|(id, _)| self.coordinator.is_up(**id));
        if !down.is_empty() && !allow_missing {
            invalid!(
                "these nodes are down, and may have the only copy of a write: {}. Start them, or \
                 accept a snapshot without them (--allow-missing, or ALLOW MISSING NODES)",
                Vec::from_iter(down.iter().map(|(_, it)| it.name.as_str())).join(", ")
            );
        }
        Ok(up.into_iter().map(|(id, _)| *id).collect())
    }
}

fn name_for(unix_micros: i64) -> String {
    let time = jiff::Timestamp::from_microsecond(unix_micros).unwrap_or_default();
    time.strftime("%Y%m%dT%H%M%S%.3fZ").to_string()
}

fn chosen(state: &ClusterState, names: &[String]) -> Result<Vec<Keyspace>> {
    let keyspaces = &state.schema.keyspaces;
    if let Some(missing) = names.iter().find(|name| !keyspaces.contains_key(*name)) {
        invalid!("keyspace {missing} does not exist");
    }
    Ok(keyspaces
        .values()
        .filter(|it| names.is_empty() || names.contains(&it.name))
        .cloned()
        .collect())
}

/// What a snapshot from these nodes is sure to hold, and the names of the other members.
fn coverage(
    state: &ClusterState,
    tables: &[Generation],
    nodes: &[NodeId],
) -> Result<(Holds, Vec<String>)> {
    let missing = state.members.iter().filter(|(id, _)| nodes.binary_search(id).is_err());
    let missing = Vec::from_iter(missing.map(|(_, member)| member.name.clone()));
    if missing.is_empty() {
        return Ok((Holds::AllWrites, missing));
    }
    let mut holds = Holds::QuorumWrites;
    for Policy { placement, table, sloppy_quorum, .. } in
        tables.iter().filter_map(|it| state.policy(*it))
    {
        let is_by_datacenter = matches!(placement.replication(), Replication::ByDatacenter(_));
        for (_, replicas) in placement.stretches_from(Token::MIN) {
            // How many there are, and how many are absent, in each set that makes a quorum.
            let mut sets = BTreeMap::<_, (usize, usize)>::new();
            for replica in replicas {
                let set = sets.entry(is_by_datacenter.then_some(&replica.datacenter)).or_default();
                *set = (set.0 + 1, set.1 + usize::from(nodes.binary_search(&replica.id).is_err()));
            }
            if !replicas.is_empty() && sets.values().all(|(all, absent)| all == absent) {
                let (keyspace, name, missing) = (&table.keyspace, &table.name, missing.join(", "));
                invalid!(
                    "without {missing}, some rows of {keyspace}.{name} have no replica at all"
                );
            }
            if *sloppy_quorum || sets.values().any(|(all, absent)| *absent > all / 2) {
                holds = Holds::SomeWrites;
            }
        }
    }
    Ok((holds, missing))
}
