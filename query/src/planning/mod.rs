//! Finds a statement's plan for the present schema: in this thread's `copies`, in the node's
//! `cache`, or by planning it anew.

mod cache;
mod copies;

use std::sync::Arc;

use quoit_cql_lite::{Statement, parse};

use crate::prepared::Planned;
use crate::{Client, Engine, Error, Prepared, PreparedId, Reference};
pub(crate) use cache::PreparedCache;
use cache::Wanted;
pub(crate) use copies::Copies;

impl Engine {
    pub fn prepare(&self, text: &str, client: Client<'_>) -> Result<Arc<Prepared>, Error> {
        self.admit_to_prepare(&client)?;
        self.cache.insert(self.prepare_anew(text, client.keyspace)?)
    }

    /// Prepares a statement, unless it has a current plan already. For a door with no PREPARE.
    pub fn recall(&self, text: &str, client: Client<'_>) -> Result<Arc<Prepared>, Error> {
        self.admit_to_prepare(&client)?;
        let wanted = Wanted::Text(text, client.keyspace);
        match self.find(wanted) {
            Some(known) if self.is_current(&known) => Ok(known),
            _ => self.cache.insert_as(wanted.key(), self.prepare_anew(text, client.keyspace)?),
        }
    }

    fn prepare_anew(&self, text: &str, keyspace: Option<&str>) -> Result<Prepared, Error> {
        let (statement, state) = (parse(text)?, self.coordinator().metadata().state());
        let planned = Planned::new(&statement, keyspace, &state)?;
        Ok(Prepared::new(text, keyspace, planned.into(), &state.schema))
    }

    #[inline]
    pub fn prepared(&self, id: &PreparedId) -> Result<Arc<Prepared>, Error> {
        self.find(Wanted::Id(id)).ok_or(Error::Unprepared(*id))
    }

    #[inline]
    fn find(&self, wanted: Wanted) -> Option<Arc<Prepared>> {
        let key = wanted.key();
        let own = self.copies.get(&key).filter(|own| wanted.is(own) && self.is_current(own));
        own.or_else(|| {
            let shared = self.cache.get(wanted)?;
            let plan = || self.prepare_anew(&shared.text, shared.keyspace.as_deref()).ok();
            self.copies.miss(&key, &shared, plan);
            Some(shared)
        })
    }

    pub(crate) fn current_plan(
        &self,
        statement: Reference,
        client: Client<'_>,
    ) -> Result<Arc<Planned>, Error> {
        let mut prepared = match statement {
            Reference::Text(text) => return self.plan(&parse(text)?, client.keyspace),
            Reference::Prepared(id) => self.prepared(&id)?,
        };
        if !self.is_current(&prepared) {
            prepared = self.refresh(&prepared)?;
        }
        Ok(Arc::clone(&prepared.planned))
    }

    #[inline]
    pub(crate) fn is_current(&self, prepared: &Prepared) -> bool {
        prepared.planned.epoch == self.coordinator().metadata().state().schema_epoch
    }

    pub(crate) fn plan(
        &self,
        statement: &Statement,
        keyspace: Option<&str>,
    ) -> Result<Arc<Planned>, Error> {
        Planned::new(statement, keyspace, &self.coordinator().metadata().state()).map(Arc::new)
    }

    /// Plans a prepared statement for the present schema, if it still looks the same to its client.
    pub(crate) fn refresh(&self, stale: &Prepared) -> Result<Arc<Prepared>, Error> {
        match self.prepare_anew(&stale.text, stale.keyspace.as_deref()) {
            Ok(fresh) if fresh.shape == stale.shape => self.cache.insert(fresh),
            _ => {
                self.cache.remove(&stale.id);
                Err(Error::Unprepared(stale.id))
            }
        }
    }
}
