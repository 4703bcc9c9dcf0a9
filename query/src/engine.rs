//! From a statement to its outcome.

use std::sync::Arc;

use quoit_coordinator::{Coordinator, RequestError};
use quoit_cql_lite::plan::Action;
use quoit_cql_lite::{Statement, parse};

use crate::binding::Bindings;
use crate::functions::Reserve;
use crate::prepared::{Planned, PreparedCache};
use crate::{
    Batched, Client, Error, Outcome, Parameters, Prepared, PreparedId, Reference, describe,
    schema_change, select, system, write,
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
        self.cache.insert(self.prepare_anew(text, client.keyspace)?)
    }

    fn prepare_anew(&self, text: &str, keyspace: Option<&str>) -> Result<Prepared, Error> {
        let (statement, state) = (parse(text)?, self.coordinator.metadata().state());
        let planned = Planned::new(&statement, keyspace, &state)?;
        Ok(Prepared::new(text, keyspace, planned.into(), &state.schema))
    }

    #[inline]
    pub fn prepared(&self, id: &PreparedId) -> Result<Arc<Prepared>, Error> {
        self.cache.get(id).ok_or(Error::Unprepared(*id))
    }

    pub async fn execute(
        &self,
        prepared: &Prepared,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        if self.is_current(prepared) {
            let outcome = self.run(&prepared.planned, parameters, client).await;
            if !is_outdated(&outcome) {
                return outcome;
            }
        }
        let attempt =
            || async { self.run(&self.refresh(prepared)?.planned, parameters, client).await };
        Box::pin(until_current(attempt)).await
    }

    /// Runs a statement that was not prepared.
    pub async fn query(
        &self,
        text: &str,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        let statement = parse(text)?;
        let attempt = || async {
            self.run(&*self.plan(&statement, client.keyspace)?, parameters, client).await
        };
        Box::pin(until_current(attempt)).await
    }

    /// Runs writes as one batch. Of the parameters, only the level and the timestamp matter.
    pub async fn batch(
        &self,
        statements: &[Batched<'_>],
        is_logged: bool,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        let coordinator = &*self.coordinator;
        until_current(|| async {
            let mut reserve = Reserve::default();
            let mut batch = write::Batch::new(is_logged, parameters, coordinator);
            let plans = statements.iter().map(|it| self.current_plan(it.statement, client));
            let plans: Vec<_> = plans.collect::<Result<_, _>>()?;
            for (planned, Batched { values, .. }) in plans.iter().zip(statements) {
                let Action::Write(plan) = &planned.plan.action else {
                    return Err(Error::invalid("a batch may hold only INSERT, UPDATE and DELETE"));
                };
                batch.count_text(planned.length, planned.plan.markers.len())?;
                let parameters = Parameters { values, ..*parameters };
                let mut bindings = Bindings::new(&planned.plan.markers, &parameters, coordinator)?;
                bindings.reserve = reserve;
                batch.add(plan, &bindings).await?;
                reserve = bindings.reserve;
            }
            batch.apply().await.map(|()| Outcome::Void)
        })
        .await
    }

    fn current_plan(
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
    fn is_current(&self, prepared: &Prepared) -> bool {
        prepared.planned.epoch == self.coordinator.metadata().state().schema_epoch
    }

    fn plan(&self, statement: &Statement, keyspace: Option<&str>) -> Result<Arc<Planned>, Error> {
        Planned::new(statement, keyspace, &self.coordinator.metadata().state()).map(Arc::new)
    }

    /// Plans a prepared statement for the present schema, if it still looks the same to its client.
    fn refresh(&self, stale: &Prepared) -> Result<Arc<Prepared>, Error> {
        match self.prepare_anew(&stale.text, stale.keyspace.as_deref()) {
            Ok(fresh) if fresh.shape == stale.shape => self.cache.insert(fresh),
            _ => {
                self.cache.remove(&stale.id);
                Err(Error::Unprepared(stale.id))
            }
        }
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
                    true => select::Source::Memory(
                        Box::pin(system::rows(plan, &bindings, coordinator, client)).await?,
                    ),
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
            Action::Batch(plan) => {
                Box::pin(write::run_text(plan, &bindings, parameters, coordinator)).await?;
                Ok(Outcome::Void)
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

/// Repeats an attempt, which plans anew, for as long as a table is replaced under it.
async fn until_current<F: Future<Output = Result<Outcome, Error>>>(
    attempt: impl Fn() -> F,
) -> Result<Outcome, Error> {
    for _ in 0..MAX_ATTEMPTS {
        let outcome = attempt().await;
        if !is_outdated(&outcome) {
            return outcome;
        }
    }
    let cause = "the table keeps being truncated or replaced: try again";
    Err(RequestError::Overloaded(cause.into()).into())
}

fn is_outdated(outcome: &Result<Outcome, Error>) -> bool {
    matches!(outcome, Err(Error::Request(RequestError::TableChanged)))
}
