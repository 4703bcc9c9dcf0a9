//! Leads a restore, from a snapshot or from a dropped table. Nothing that a client can see changes
//! until every node has checked and stored all of its share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quoit_metadata::{AsideChange, Restore};
use quoit_model::NodeId;
use quoit_model::schema::{Keyspace, Replication, Table};

use crate::error::{Result, fail, invalid};
use crate::jobs::Job;
use crate::manifest::{Holds, Manifest};
use crate::part::Step;
use crate::repository::Repository;
use crate::{Backups, Location};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableName {
    pub keyspace: String,
    pub name: String,
}

pub enum Selection {
    /// With none, it is all of them.
    Keyspaces(Vec<String>),
    Table {
        table: TableName,
        new_name: Option<TableName>,
    },
}

pub struct RestoreOrder {
    pub location: Location,
    /// By default, it is the newest.
    pub name: Option<String>,
    pub selection: Selection,
    pub overwrite: bool,
}

pub struct Restored {
    pub tables: Vec<Arc<Table>>,
    pub warnings: Vec<String>,
}

impl Backups {
    /// Returns the snapshot's name too.
    pub async fn restore(&self, order: RestoreOrder) -> Result<(String, Restored)> {
        let RestoreOrder { location, name, selection, overwrite } = order;
        let mut job = Job::start(self, "restore", location.to_string())?;
        let repository = Repository::open(self.platform(), &location).await?;
        let name = or_newest(name, &repository, &location).await?;
        let manifest = repository.load(&name).await?;
        let is_whole = matches!(&selection, Selection::Keyspaces(names) if names.is_empty());
        let keyspaces = select(&manifest, &name, selection)?;
        let tables = keyspaces.iter().flat_map(|it| it.tables.values().map(|it| it.generation));
        let tables = BTreeSet::from_iter(tables);
        let shares =
            manifest.shares.iter().filter(|it| it.bears_on(|table| tables.contains(&table)));
        repository.check_presence(shares.flat_map(|it| it.objects()).copied().collect()).await?;

        let fill = Step::Fill { location, name: name.clone(), snapshot: manifest.id };
        let mut restored = self.bring_back(&mut job, keyspaces, overwrite, fill).await?;
        if manifest.holds != Holds::AllWrites {
            let (missing, holds) = (manifest.missing_nodes.join(", "), manifest.holds);
            restored
                .warnings
                .push(format!("{name} was taken without {missing}, and holds {holds}"));
        }
        if let Some(roles) = manifest.roles.filter(|_| is_whole) {
            restored.warnings.extend(self.offer_roles(roles).await);
        }
        Ok((name, restored))
    }

    /// The tables of `keyspaces` have their new names, and the generations of their sources.
    pub(crate) async fn bring_back(
        &self,
        job: &mut Job<'_>,
        mut keyspaces: Vec<Keyspace>,
        overwrite: bool,
        fill: Step,
    ) -> Result<Restored> {
        for table in keyspaces.iter_mut().flat_map(|it| it.tables.values_mut()) {
            Arc::make_mut(table).id = self.new_id();
        }
        let (id, driver, sources) = (job.id, self.network.local_id(), BTreeMap::new());
        let is_undrop = matches!(fill, Step::CopyDropped);
        let restore = Restore { id, driver, keyspaces, sources, is_undrop, overwrite };
        self.ring_nodes()?;
        self.metadata().change_aside(AsideChange::BeginRestore(restore)).await?;
        let (restore, nodes) = match self.fill_and_finish(job, fill).await {
            Ok(finished) => finished,
            Err(error) => {
                // If this fails too, it is done later: see `tend`.
                _ = self.metadata().change_aside(AsideChange::AbandonRestore(id)).await;
                return Err(error);
            }
        };

        let tables = restore.keyspaces.iter().flat_map(|it| it.tables.values().cloned()).collect();
        let mut warnings =
            Vec::from_iter(restore.keyspaces.iter().filter_map(|it| self.shortage(it)));
        let live = Step::AwaitIndexes(restore.sources.keys().copied().collect());
        if let Err(error) = job.run(&nodes, live).await {
            warnings
                .push(format!("the tables are back, but indexes may still be building {error}"));
        }
        Ok(Restored { tables, warnings })
    }

    async fn fill_and_finish(
        &self,
        job: &mut Job<'_>,
        fill: Step,
    ) -> Result<(Arc<Restore>, Vec<NodeId>)> {
        let restore = self.metadata().state().aside.restore.clone().filter(|it| it.id == job.id);
        let Some(restore) = restore else { fail!("the restore was given up") };
        let nodes = self.ring_nodes()?;
        job.run(&nodes, fill).await?;
        self.metadata().change_aside(AsideChange::FinishRestore(job.id)).await?;
        Ok((restore, nodes))
    }

    /// One that missed its share would never learn of that.
    fn ring_nodes(&self) -> Result<Vec<NodeId>> {
        let nodes = Vec::from_iter(self.metadata().state().ring().nodes().keys().copied());
        match nodes.iter().find(|node| !self.coordinator.is_up(**node)) {
            Some(&node) => {
                let name = self.coordinator.name_of(node);
                invalid!("every node must take its share, and {name} is down: start or remove it")
            }
            None => Ok(nodes),
        }
    }

    /// Says so if a keyspace asks for more replicas than there are nodes.
    fn shortage(&self, Keyspace { name, replication, .. }: &Keyspace) -> Option<String> {
        let wanted: usize = match replication {
            Replication::Simple(count) => (*count).into(),
            Replication::ByDatacenter(counts) => counts.values().map(|it| usize::from(*it)).sum(),
        };
        let placement = self.metadata().state().ring().placement(replication);
        let found = placement.replicas(quoit_model::Token::MIN).len();
        (found < wanted).then(|| {
            format!(
                "keyspace {name} asks for {wanted} replicas, and has nodes for {found}, so QUORUM \
                 may fail: add nodes, or lower its replication with ALTER KEYSPACE"
            )
        })
    }
}

pub(crate) async fn or_newest(
    name: Option<String>,
    repository: &Repository,
    location: &Location,
) -> Result<String> {
    let name = match name {
        Some(name) => Some(name),
        None => repository.names_by_age().await?.pop(),
    };
    let Some(name) = name else { invalid!("{location} has no snapshot") };
    Ok(name)
}

fn select(manifest: &Manifest, snapshot: &str, selection: Selection) -> Result<Vec<Keyspace>> {
    let find = |name: &String| match manifest.keyspaces.iter().find(|it| it.name == *name) {
        Some(keyspace) => Ok(keyspace),
        None => invalid!("snapshot {snapshot} has no keyspace {name}"),
    };
    match selection {
        Selection::Keyspaces(names) => {
            names.iter().try_for_each(|name| find(name).map(drop))?;
            let is_wanted = |it: &&Keyspace| names.is_empty() || names.contains(&it.name);
            Ok(manifest.keyspaces.iter().filter(is_wanted).cloned().collect())
        }
        Selection::Table { table: TableName { keyspace, name }, new_name } => {
            let home = find(&keyspace)?;
            match home.tables.get(&name) {
                Some(table) => Ok(vec![alone(home, table, new_name)]),
                None => invalid!("snapshot {snapshot} has no table {keyspace}.{name}"),
            }
        }
    }
}

/// A keyspace with the options of `home`, and only this table in it.
pub(crate) fn alone(home: &Keyspace, table: &Table, new_name: Option<TableName>) -> Keyspace {
    let mut table = table.clone();
    if let Some(TableName { keyspace, name }) = new_name {
        (table.keyspace, table.name) = (keyspace, name);
    }
    let (name, tables) = (table.keyspace.clone(), [(table.name.clone(), table.into())].into());
    Keyspace { name, tables, ..home.without_contents() }
}
