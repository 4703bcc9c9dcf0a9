//! From a statement to its outcome. Doors enter through `watched`, and `planning` finds the plans.

use std::sync::Arc;

use quoit_backup::Backups;
use quoit_coordinator::{Coordinator, RequestError};
use quoit_cql_lite::parse;
use quoit_cql_lite::plan::{Action, BatchKind, Plan};
use quoit_model::schema::{Schema, Table};
use quoit_monitor::Monitor;

use crate::binding::Bindings;
use crate::functions::Reserve;
use crate::planning::{Copies, PreparedCache};
use crate::prepared::Planned;
use crate::watched::Plans;
use crate::{
    Batched, Client, Error, Outcome, Parameters, Prepared, describe, schema_change, select, system,
    write,
};

/// How many times a statement is planned while its table keeps being replaced under it.
const MAX_ATTEMPTS: usize = 4;

pub struct Engine {
    coordinator: Arc<Coordinator>,
    backups: Option<Arc<Backups>>,
    monitor: Option<Arc<Monitor>>,
    pub(crate) cache: PreparedCache,
    pub(crate) copies: Copies,
    read_budget: select::Budget,
    hasher: crate::roles::Hasher,
}

impl Engine {
    /// Prepared statements and the rows being read take about `memory_bytes` at most.
    pub fn new(coordinator: Arc<Coordinator>, memory_bytes: usize) -> Self {
        let (cache, read_budget) =
            (PreparedCache::new(memory_bytes / 4), select::Budget::new(memory_bytes / 4 * 3));
        Self {
            coordinator,
            backups: None,
            monitor: None,
            cache,
            copies: Copies::default(),
            read_budget,
            hasher: Default::default(),
        }
    }

    /// Without this, it refuses statements about snapshots and dropped tables.
    pub fn with_backups(self, backups: Arc<Backups>) -> Self {
        Self { backups: Some(backups), ..self }
    }

    /// Without this, nothing is counted or traced.
    pub fn with_monitor(self, monitor: Arc<Monitor>) -> Self {
        Self { monitor: Some(monitor), ..self }
    }

    #[inline]
    pub fn monitor(&self) -> Option<&Monitor> {
        self.monitor.as_deref()
    }

    #[inline]
    pub fn coordinator(&self) -> &Arc<Coordinator> {
        &self.coordinator
    }

    /// The keyspaces that can be read but not changed.
    pub fn system_schema() -> &'static Schema {
        system::schema()
    }

    pub(crate) async fn run_prepared(
        &self,
        prepared: &Prepared,
        parameters: &Parameters<'_>,
        client: &Client<'_>,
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

    pub(crate) async fn run_text(
        &self,
        text: &str,
        parameters: &Parameters<'_>,
        client: &Client<'_>,
        made: &Plans,
    ) -> Result<Outcome, Error> {
        self.check_login(client.asker)?;
        let statement = parse(text)?;
        let attempt = || async {
            let planned = self.plan(&statement, client.keyspace)?;
            made.get_or_init(|| vec![planned.clone()]);
            self.run(&planned, parameters, client).await
        };
        Box::pin(until_current(attempt)).await
    }

    pub(crate) async fn run_batch(
        &self,
        statements: &[Batched<'_>],
        kind: BatchKind,
        parameters: &Parameters<'_>,
        client: &Client<'_>,
        made: &Plans,
    ) -> Result<Outcome, Error> {
        self.check_login(client.asker)?;
        let coordinator = &*self.coordinator;
        until_current(|| async {
            let plans = statements.iter().map(|it| self.current_plan(it.statement, *client));
            let plans: Vec<_> = plans.collect::<Result<_, _>>()?;
            made.get_or_init(|| plans.clone());
            let (reserve, mut text) = (Reserve::default(), write::LongText::default());
            let mut bound = Vec::with_capacity(plans.len());
            for (planned, Batched { values, .. }) in plans.iter().zip(statements) {
                let Plan { action: Action::Write(write), markers } = &planned.plan else {
                    return Err(Error::invalid("a batch may hold only INSERT, UPDATE and DELETE"));
                };
                self.authorize(planned, client.asker)?;
                text.count(planned.length, markers.len())?;
                let parameters = Parameters { values, ..*parameters };
                bound.push((write, Bindings::new(markers, &parameters, coordinator, &reserve)?));
            }
            let writes = Vec::from_iter(bound.iter().map(|(write, bindings)| (*write, bindings)));
            // A table that was truncated between two statements looks like two.
            if writes.iter().any(|(write, _)| self.is_gone(&write.table)) {
                return Err(RequestError::TableChanged.into());
            }
            kind.check(writes.iter().map(|(write, _)| *write))?;
            write::Batch::new(kind, parameters, coordinator).run(&writes).await
        })
        .await
    }

    fn is_gone(&self, table: &Table) -> bool {
        self.coordinator.metadata().state().policy(table.generation).is_none()
    }

    async fn run(
        &self,
        planned: &Planned,
        parameters: &Parameters<'_>,
        client: &Client<'_>,
    ) -> Result<Outcome, Error> {
        let coordinator = &*self.coordinator;
        let sight = self.authorize(planned, client.asker)?;
        let reserve = Reserve::default();
        let bindings = Bindings::new(&planned.plan.markers, parameters, coordinator, &reserve)?;
        match &planned.plan.action {
            Action::Select(plan) => {
                let columns = planned.results.as_ref().expect("a SELECT has columns");
                let source = match plan.is_system {
                    true => select::Source::Memory(
                        Box::pin(system::rows(plan, &bindings, self, client)).await?,
                    ),
                    false => select::Source::Cluster(coordinator, parameters.consistency),
                };
                let room = select::Room::new(&self.read_budget, &planned.appetite);
                select::run(plan, columns, &bindings, parameters, &source, room, sight).await
            }
            Action::Inspect(plan) => {
                let memory = (&self.read_budget, &planned.appetite);
                Box::pin(crate::inspect::run(
                    plan,
                    &bindings,
                    parameters,
                    coordinator,
                    memory,
                    sight,
                ))
                .await
            }
            Action::Write(plan) => write::run(plan, &bindings, parameters, coordinator).await,
            Action::Batch(plan) => {
                let batch = write::Batch::new(plan.kind, parameters, coordinator);
                let writes = Vec::from_iter(plan.writes.iter().map(|write| (write, &bindings)));
                Box::pin(batch.using(&plan.timestamp, &bindings)?.run(&writes)).await
            }
            Action::Use(keyspace) => Ok(Outcome::SetKeyspace(keyspace.clone())),
            Action::Define(definition) => {
                let by = client.asker.role().ok_or(Error::LoggedOut)?;
                Box::pin(schema_change::run(definition, by, coordinator)).await
            }
            Action::Access(statement) => {
                let by = client.asker.role().ok_or(Error::LoggedOut)?;
                Box::pin(crate::roles::run(statement, by, &self.hasher, coordinator)).await
            }
            Action::Backup(statement) => match &self.backups {
                Some(backups) => {
                    Box::pin(crate::backup::run(statement, backups, &self.coordinator)).await
                }
                None => Err(Error::invalid("this node makes no backups")),
            },
            Action::Describe(request) => {
                describe::describe(request, client.keyspace, &coordinator.metadata().state())
                    .map(Outcome::Rows)
            }
            Action::Ring(order) => Box::pin(crate::ring_order::run(order, coordinator)).await,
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
