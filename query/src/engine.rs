//! From a statement to its outcome.

use std::sync::Arc;

use quoit_coordinator::{Coordinator, RequestError};
use quoit_cql_lite::plan::Action;
use quoit_cql_lite::{Statement, parse};

use crate::binding::Bindings;
use crate::prepared::{Planned, PreparedCache};
use crate::{
    Client, Error, Outcome, Parameters, Prepared, describe, schema_change, select, system, write,
};

/// How many times a statement is planned while its table keeps being replaced under it.
const MAX_ATTEMPTS: usize = 4;

pub struct Engine {
    coordinator: Arc<Coordinator>,
    cache: PreparedCache,
    read_budget: select::Budget,
}

impl Engine {
    /// Prepared statements and the rows being read take about `memory_bytes` at most.
    pub fn new(coordinator: Arc<Coordinator>, memory_bytes: usize) -> Self {
        let (cache, read_budget) =
            (PreparedCache::new(memory_bytes / 4), select::Budget::new(memory_bytes / 4 * 3));
        Self { coordinator, cache, read_budget }
    }

    pub fn coordinator(&self) -> &Arc<Coordinator> {
        &self.coordinator
    }

    pub fn prepare(&self, text: &str, client: Client<'_>) -> Result<Arc<Prepared>, Error> {
        let planned = self.plan(&parse(text)?, client.keyspace)?;
        self.cache.insert(Prepared::new(text, client.keyspace, planned))
    }

    /// `None` tells the client to prepare the statement again.
    #[inline]
    pub fn prepared(&self, id: &[u8]) -> Option<Arc<Prepared>> {
        self.cache.get(id.try_into().ok()?)
    }

    pub async fn execute(
        &self,
        prepared: &Prepared,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        if prepared.planned.epoch == self.coordinator.metadata().state().schema_epoch {
            let outcome = self.run(&prepared.planned, parameters, client).await;
            if !is_outdated(&outcome) {
                return outcome;
            }
        }
        Box::pin(async {
            let plan = || self.refresh(prepared).map(|fresh| Arc::clone(&fresh.planned));
            self.plan_and_run(plan, parameters, client).await
        })
        .await
    }

    /// Runs a statement that was not prepared.
    pub async fn query(
        &self,
        text: &str,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        let statement = parse(text)?;
        Box::pin(self.plan_and_run(|| self.plan(&statement, client.keyspace), parameters, client))
            .await
    }

    fn plan(&self, statement: &Statement, keyspace: Option<&str>) -> Result<Arc<Planned>, Error> {
        Planned::new(statement, keyspace, &self.coordinator.metadata().state()).map(Arc::new)
    }

    /// Plans a prepared statement for the present schema, if it still looks the same to its client.
    fn refresh(&self, stale: &Prepared) -> Result<Arc<Prepared>, Error> {
        let keyspace = stale.keyspace.as_deref();
        let planned = self.plan(&parse(&stale.text)?, keyspace);
        match planned.map(|planned| Prepared::new(&stale.text, keyspace, planned)) {
            Ok(fresh) if fresh.looks_like(stale) => self.cache.insert(fresh),
            _ => {
                self.cache.remove(&stale.id);
                Err(Error::Unprepared(stale.id))
            }
        }
    }

    async fn plan_and_run(
        &self,
        plan: impl Fn() -> Result<Arc<Planned>, Error>,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        for _ in 0..MAX_ATTEMPTS {
            let outcome = self.run(&*plan()?, parameters, client).await;
            if !is_outdated(&outcome) {
                return outcome;
            }
        }
        Err(RequestError::Overloaded(
            "the table keeps being truncated or replaced: try again".into(),
        )
        .into())
    }

    async fn run(
        &self,
        planned: &Planned,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        let coordinator = &*self.coordinator;
        let bindings = Bindings::new(&planned.plan.markers, parameters, coordinator)?;
        match &planned.plan.action {
            Action::Select(plan) => {
                let columns = planned.results.as_ref().expect("a SELECT has columns");
                let source = match plan.is_system {
                    true if system::is_catalog(&plan.table) => {
                        let schema = &coordinator.metadata().state().schema;
                        select::Source::Memory(system::catalog_rows(plan, &bindings, schema)?)
                    }
                    true => {
                        Box::pin(select::Source::system(&plan.table, coordinator, client)).await
                    }
                    false => select::Source::Cluster(coordinator, parameters.consistency),
                };
                let room = select::Room::new(&self.read_budget, &planned.appetite);
                select::run(plan, columns, &bindings, parameters, &source, room)
                    .await
                    .map(Outcome::Rows)
            }
            Action::Write(plan) => {
                write::run(plan, &bindings, parameters, coordinator).await.map(|()| Outcome::Void)
            }
            Action::Use(keyspace) => Ok(Outcome::SetKeyspace(keyspace.clone())),
            Action::Define(definition) => {
                Box::pin(schema_change::run(definition, coordinator)).await
            }
            Action::Describe(request) => {
                describe::describe(request, client.keyspace, &coordinator.metadata().state())
                    .map(Outcome::Rows)
            }
            Action::Maintain(chore, tables) => {
                Box::pin(coordinator.maintain(*chore, tables.clone())).await?;
                Ok(Outcome::Void)
            }
        }
    }
}

fn is_outdated(outcome: &Result<Outcome, Error>) -> bool {
    matches!(outcome, Err(Error::Request(RequestError::TableChanged)))
}
