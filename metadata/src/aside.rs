//! Tables whose data nodes keep, but which no request can reach.
//!
//! - One that was dropped, truncated or overwritten stays until it is released. Its generation is
//!   never live again: to bring it back is to restore a copy of it.
//! - A restore fills fresh generations, and one change then makes all of them live. No move runs
//!   meanwhile, so each node's ranges are at the end what they were at the start.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quoit_model::schema::{Keyspace, Replication, SchemaError, Table};
use quoit_model::{Generation, NodeId, Token};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::ClusterState;

/// Beyond either, the oldest are released.
const MAX_DROPPED_TABLES: usize = 1000;
const MAX_DROPPED_DEFINITION_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Aside {
    /// Oldest first.
    pub dropped: Vec<Arc<Dropped>>,
    pub restore: Option<Arc<Restore>>,
    /// Live tables that were copied from dropped ones, and whose replicas have yet to compare.
    pub unrepaired: BTreeSet<Generation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dropped {
    pub table: Arc<Table>,
    /// Its name and options, as they were.
    pub keyspace: Keyspace,
    /// In Unix seconds.
    pub at: u32,
    pub cause: DropCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DropCause {
    Dropped,
    Truncated,
    Overwritten,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Restore {
    pub id: Uuid,
    /// The node that sees it through.
    pub driver: NodeId,
    /// What is to be added. Until the restore has begun, tables have their sources' generations.
    pub keyspaces: Vec<Keyspace>,
    /// The generation that each table is filled from. It is empty until the restore has begun.
    pub sources: BTreeMap<Generation, Generation>,
    /// Whether the sources are dropped tables, rather than a snapshot's.
    pub is_undrop: bool,
    pub overwrite: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AsideChange {
    BeginRestore(Restore),
    FinishRestore(Uuid),
    AbandonRestore(Uuid),
    /// Lets go of dropped tables for good.
    Release(Vec<Generation>),
    Repaired(Vec<Generation>),
}

type Result<T = ()> = std::result::Result<T, SchemaError>;

fn refuse<T>(cause: impl Into<String>) -> Result<T> {
    Err(SchemaError::Invalid(cause.into()))
}

impl Aside {
    pub fn find_dropped(&self, generation: Generation) -> Option<&Arc<Dropped>> {
        self.dropped.iter().find(|it| it.table.generation == generation)
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = (&Keyspace, &Arc<Table>)> {
        let filling = self.restore.iter().flat_map(|restore| &restore.keyspaces);
        let filling = filling.flat_map(|it| it.tables.values().map(move |table| (it, table)));
        self.dropped.iter().map(|it| (&it.keyspace, &it.table)).chain(filling)
    }
}

impl ClusterState {
    /// Whether the purge horizon holds for a table: only then do its replicas keep in step.
    pub fn may_purge(&self, table: Generation) -> bool {
        self.policy(table).is_some() && !self.aside.unrepaired.contains(&table)
    }

    pub(crate) fn with_aside_change(&self, change: AsideChange, now: u32) -> Result<Self> {
        let mut next = self.successor();
        match change {
            AsideChange::BeginRestore(restore) => next.begin_restore(restore)?,
            AsideChange::FinishRestore(id) => {
                let Some(restore) = next.aside.restore.take_if(|it| it.id == id) else {
                    return refuse("the restore was given up, as its node seemed to be down");
                };
                next.adopt(&restore)?;
                if restore.is_undrop {
                    next.aside.unrepaired.extend(restore.sources.keys());
                    next.release(&Vec::from_iter(restore.sources.values().copied()));
                }
                next.set_aside(self, DropCause::Overwritten, now);
                next.end_orphaned_grants();
                next.schema_epoch = next.epoch;
            }
            AsideChange::AbandonRestore(id) => drop(next.aside.restore.take_if(|it| it.id == id)),
            AsideChange::Release(tables) => next.release(&tables),
            AsideChange::Repaired(tables) => {
                next.aside.unrepaired.retain(|it| !tables.contains(it))
            }
        }
        Ok(next.indexed(Some(self)))
    }

    fn begin_restore(&mut self, mut restore: Restore) -> Result {
        if self.aside.restore.is_some() {
            return refuse("another restore is running: wait until it has ended");
        }
        if self.moving.is_some() {
            return refuse("data is moving between nodes: wait until that has ended, or cancel it");
        }
        for keyspace in &mut restore.keyspaces {
            match self.schema.keyspaces.get(&keyspace.name) {
                Some(present) => keyspace.replication = present.replication.clone(),
                None => self.check_datacenters(keyspace)?,
            }
            if !keyspace.tables.is_empty() && !self.has_home(&keyspace.replication) {
                return refuse(format!("keyspace {} has no replica on any node", keyspace.name));
            }
            for table in keyspace.tables.values_mut().map(Arc::make_mut) {
                let source = std::mem::replace(&mut table.generation, self.next_generation.take());
                restore.sources.insert(table.generation, source);
                if restore.is_undrop {
                    if self.aside.find_dropped(source).is_none() {
                        return refuse("the dropped table has just been released");
                    }
                    // Each node copies what it has. A move then brings that to where it is wanted.
                    let replication = self.layout.replications[&source].clone();
                    self.layout.replications.insert(table.generation, replication);
                }
            }
        }
        // What would be refused at the end is refused now.
        self.clone().adopt(&restore)?;
        self.aside.restore = Some(restore.into());
        Ok(())
    }

    fn adopt(&mut self, restore: &Restore) -> Result {
        let fresh = &mut self.next_generation;
        restore.keyspaces.iter().try_for_each(|it| self.schema.adopt(it, restore.overwrite, fresh))
    }

    fn check_datacenters(&self, Keyspace { name, replication, .. }: &Keyspace) -> Result {
        let Replication::ByDatacenter(counts) = replication else { return Ok(()) };
        let is_here = |name: &String| self.members.values().any(|it| it.datacenter == *name);
        match counts.iter().find(|(datacenter, count)| **count > 0 && !is_here(datacenter)) {
            Some((datacenter, _)) => refuse(format!(
                "keyspace {name} had replicas in the datacentre {datacenter}, which this cluster \
                 does not have: first create the keyspace, with the replication that you want"
            )),
            None => Ok(()),
        }
    }

    pub(crate) fn has_home(&self, replication: &Replication) -> bool {
        self.members.values().filter(|it| it.is_staying()).any(|member| match replication {
            Replication::Simple(count) => *count > 0,
            Replication::ByDatacenter(counts) => counts.get(&member.datacenter) > Some(&0),
        })
    }

    fn release(&mut self, tables: &[Generation]) {
        self.aside.dropped.retain(|it| !tables.contains(&it.table.generation));
    }

    /// Keeps the tables that were live in `before`, and are no longer.
    pub(crate) fn set_aside(&mut self, before: &Self, cause: DropCause, now: u32) {
        let live = BTreeSet::from_iter(self.schema.tables().map(|it| it.generation));
        let Aside { dropped, unrepaired, .. } = &mut self.aside;
        unrepaired.retain(|table| live.contains(table));
        for table in before.schema.tables().filter(|it| !live.contains(&it.generation)) {
            let mut keyspace = before.schema.keyspaces[&table.keyspace].without_contents();
            // Not one that was only wished for, since that wish could never be cancelled.
            keyspace.replication = before.layout.replications[&table.generation].clone();
            dropped.push(Dropped { table: table.clone(), keyspace, at: now, cause }.into());
        }
        let mut bytes = 0;
        let fitting = dropped.iter().rev().take(MAX_DROPPED_TABLES).take_while(|it| {
            bytes += it.table.definition_bytes();
            bytes <= MAX_DROPPED_DEFINITION_BYTES
        });
        let excess = dropped.len() - fitting.count();
        dropped.drain(..excess);
    }

    /// A dropped table never holds up a change of the ring: one that would lose data goes.
    pub(crate) fn release_homeless(&mut self, before: &Self) {
        let has_dead = self.members.values().any(|it| it.is_dead());
        let is_alive = |id| self.members.get(&id).is_some_and(|it| !it.is_dead());
        let has_lost_data = |table| {
            before.stored_policy(table).is_some_and(|policy| {
                let mut stretches = policy.placement.stretches_from(Token::MIN);
                stretches.any(|(_, replicas)| !replicas.iter().any(|it| is_alive(it.id)))
            })
        };
        let homeless = self.aside.dropped.iter().filter(|it| {
            !self.has_home(&it.keyspace.replication)
                || (has_dead && has_lost_data(it.table.generation))
        });
        let homeless = Vec::from_iter(homeless.map(|it| it.table.generation));
        self.release(&homeless);
    }
}
