//! Bringing dropped tables back, and giving them up.

use std::sync::Arc;

use quoit_metadata::{AsideChange, Dropped};
use quoit_model::{Chore, Generation};

use crate::error::{Error, Result, invalid};
use crate::jobs::Job;
use crate::part::Step;
use crate::restore::alone;
use crate::{Backups, Restored, TableName};

pub const KEPT_FOR_SECONDS: u32 = 24 * 3600;

impl Backups {
    /// Without a `number`, it is the last of that name to have gone.
    pub async fn undrop(
        &self,
        table: &TableName,
        number: Option<u64>,
        new_name: Option<TableName>,
        overwrite: bool,
    ) -> Result<Restored> {
        let dropped = self.find_dropped(table, number)?.pop().expect("there is one at least");
        let mut job = Job::start(self, "undrop", format!("{}.{}", table.keyspace, table.name))?;
        let keyspaces = vec![alone(&dropped.keyspace, &dropped.table, new_name)];
        self.bring_back(&mut job, keyspaces, overwrite, Step::CopyDropped).await
    }

    /// Without a `number`, it is all of that name.
    pub async fn purge(&self, table: &TableName, number: Option<u64>) -> Result<Vec<Arc<Dropped>>> {
        let dropped = self.find_dropped(table, number)?;
        let tables = dropped.iter().map(|it| it.table.generation).collect();
        self.metadata().change_aside(AsideChange::Release(tables)).await?;
        Ok(dropped)
    }

    fn find_dropped(&self, wanted: &TableName, number: Option<u64>) -> Result<Vec<Arc<Dropped>>> {
        let (TableName { keyspace, name }, mut found) =
            (wanted, self.metadata().state().aside.dropped.clone());
        found.retain(|it| (&it.table.keyspace, &it.table.name) == (keyspace, name));
        found.retain(|it| number.is_none_or(|number| it.table.generation == Generation(number)));
        if found.is_empty() {
            let numbered = number.map(|it| format!(" with the number {it}")).unwrap_or_default();
            invalid!("no dropped or truncated table {keyspace}.{name}{numbered} is kept");
        }
        Ok(found)
    }

    /// The replicas of a dropped table stopped fetching from each other. Until they have compared
    /// their copies, purging a tombstone that one of them lacks would undo a delete.
    pub(crate) async fn repair_undropped(&self, tables: Vec<Generation>) -> Result {
        // A node that did not know of a table would pass it over.
        let nodes = Vec::from_iter(self.metadata().state().members.keys().copied());
        Job::start(self, "undrop", String::new())?.run(&nodes, Step::CatchUp).await?;
        self.coordinator.maintain(Chore::Repair, tables.clone()).await.map_err(Error::failed)?;
        Ok(self.metadata().change_aside(AsideChange::Repaired(tables)).await.map(drop)?)
    }
}
