//! The engine's entrances. Every door's statements pass through here, and are noted for the monitor
//! and the audit log.

use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};

use quoit_coordinator::RequestError;
use quoit_cql_lite::plan::{Action, BatchKind, Choice, Slices, Write};
use quoit_cql_lite::redact;
use quoit_model::key::Key;
use quoit_model::schema::Table;
use quoit_monitor::{Ending, Event, Fault, Operation, Subject};

use crate::binding::Bindings;
use crate::functions::Reserve;
use crate::guard::audit;
use crate::keys::Keys;
use crate::prepared::Planned;
use crate::{Asker, Batched, Client, Engine, Error, Outcome, Parameters, Prepared, Reference};

/// Of a statement's text, in a log or a span.
const MAX_TEXT_BYTES: usize = 1000;

/// Where a request leaves the first plans that it makes, one for each of its statements.
pub(crate) type Plans = OnceLock<Vec<Arc<Planned>>>;

impl Engine {
    pub async fn execute(
        &self,
        prepared: &Prepared,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        let work = pin!(self.run_prepared(prepared, parameters, &client));
        let plans = || std::slice::from_ref(&prepared.planned);
        self.watch(work, plans, Source::One(&prepared.text), parameters, &client).await
    }

    /// Runs a statement that was not prepared.
    pub async fn query(
        &self,
        text: &str,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        let plans = &Plans::new();
        let work = pin!(self.run_text(text, parameters, &client, plans));
        self.watch(work, || made(plans), Source::One(text), parameters, &client).await
    }

    /// Runs writes as one batch. Of the parameters, only the levels and the timestamp matter.
    pub async fn batch(
        &self,
        statements: &[Batched<'_>],
        kind: BatchKind,
        parameters: &Parameters<'_>,
        client: Client<'_>,
    ) -> Result<Outcome, Error> {
        let plans = &Plans::new();
        let work = pin!(self.run_batch(statements, kind, parameters, &client, plans));
        self.watch(work, || made(plans), Source::Batch(statements), parameters, &client).await
    }

    #[inline]
    async fn watch<'a>(
        &'a self,
        work: Pin<&mut impl Future<Output = Result<Outcome, Error>>>,
        plans: impl Fn() -> &'a [Arc<Planned>],
        source: Source<'a>,
        parameters: &'a Parameters<'a>,
        client: &Client<'_>,
    ) -> Result<Outcome, Error> {
        let Some(monitor) = self.monitor() else { return work.await };
        let watch = monitor.begin(&client.trace);
        let request = || Request { engine: self, plans: plans(), source, parameters };
        let abandoned = Abandoned(|| request().audit_if_change(client));
        let outcome = watch.span.around(work).await;
        std::mem::forget(abandoned);
        let request = request();
        if let Some((event, ending)) = audit::verdict(request.action(), outcome.as_ref().err()) {
            request.audit(event, client, &ending);
        }
        let ending = Ending {
            operation: request.operation(),
            consistency: parameters.consistency,
            client: client.address,
            role: if let Asker::Role(id) = client.asker { Some(id) } else { None },
            fault: outcome.as_ref().err().map(fault),
        };
        monitor.end(watch, &ending, &request);
        outcome
    }
}

/// Runs when it is dropped. A client must not escape the audit log by hanging up.
struct Abandoned<F: Fn()>(F);

impl<F: Fn()> Drop for Abandoned<F> {
    fn drop(&mut self) {
        self.0()
    }
}

fn made(plans: &Plans) -> &[Arc<Planned>] {
    plans.get().map_or(&[], |plans| plans)
}

#[derive(Clone, Copy)]
enum Source<'a> {
    One(&'a str),
    Batch(&'a [Batched<'a>]),
}

struct Request<'a> {
    engine: &'a Engine,
    /// None, if it could not be planned.
    plans: &'a [Arc<Planned>],
    source: Source<'a>,
    parameters: &'a Parameters<'a>,
}

impl Request<'_> {
    /// Of its first statement.
    #[inline]
    fn action(&self) -> Option<&Action> {
        self.plans.first().map(|planned| &planned.plan.action)
    }

    #[cold]
    fn audit(&self, event: Event, client: &Client, ending: &str) {
        self.engine.audit(event, client, || {
            let particulars = self.action().and_then(audit::particulars);
            let particulars = particulars.map(|it| format!(" [{it}]")).unwrap_or_default();
            format!("{}{particulars}: {ending}", self.text())
        });
    }

    fn audit_if_change(&self, client: &Client) {
        if self.action().is_some_and(audit::is_change) {
            self.audit(Event::Change, client, "cut off, and may yet take effect");
        }
    }

    #[inline]
    fn operation(&self) -> Operation {
        let mut writes = self.plans.iter().flat_map(|planned| writes_of(&planned.plan.action));
        match (self.source, self.action()) {
            _ if writes.any(|write| write.condition.is_some()) => Operation::Conditional,
            (Source::Batch(_), _) | (_, Some(Action::Batch(_))) => Operation::Batch,
            (_, Some(Action::Write(_))) => Operation::Write,
            (_, Some(Action::Select(select))) if select.is_system => Operation::System,
            (_, Some(Action::Select(select))) if select.partitions.is_empty() => Operation::Scan,
            (_, Some(Action::Select(_))) => Operation::Read,
            (_, None | Some(Action::Use(_) | Action::Describe(_))) => Operation::System,
            (_, Some(_)) => Operation::Admin,
        }
    }

    /// Binds a statement anew, which only a sampled request pays for.
    fn partitions_of<'p>(&self, number: usize, planned: &'p Planned) -> Vec<(&'p Table, Key)> {
        let parameters = match self.source {
            Source::One(_) => *self.parameters,
            Source::Batch(all) => Parameters { values: &all[number].values, ..*self.parameters },
        };
        let (reserve, coordinator) = (Reserve::default(), &**self.engine.coordinator());
        let Ok(bindings) = Bindings::new(&planned.plan.markers, &parameters, coordinator, &reserve)
        else {
            return Vec::new();
        };
        let keys = targets(&planned.plan.action).filter_map(|(table, partitions)| {
            let keys = Keys::new(table, partitions, &Slices::default(), &bindings).ok()?;
            Some(keys.partitions.into_iter().map(move |key| (table, key)))
        });
        keys.flatten().take(quoit_monitor::MAX_PARTITIONS).collect()
    }
}

impl Subject for Request<'_> {
    #[inline]
    fn tables(&self) -> impl Iterator<Item = &Table> {
        self.plans.iter().flat_map(|planned| targets(&planned.plan.action)).map(|it| it.0)
    }

    fn partitions(&self) -> impl Iterator<Item = (&Table, Key)> {
        self.plans.iter().enumerate().flat_map(|(number, it)| self.partitions_of(number, it))
    }

    fn text(&self) -> String {
        match self.source {
            Source::One(text) if !self.plans.is_empty() => redact(text, MAX_TEXT_BYTES),
            Source::Batch(all @ [first, ..]) if !self.plans.is_empty() => {
                let first = match first.statement {
                    Reference::Text(text) => Ok(redact(text, MAX_TEXT_BYTES)),
                    Reference::Prepared(id) => {
                        self.engine.prepared(&id).map(|it| redact(&it.text, MAX_TEXT_BYTES))
                    }
                };
                format!("BATCH of {}, starting with {}", all.len(), first.unwrap_or_default())
            }
            _ => "(not planned)".into(),
        }
    }
}

#[inline]
fn writes_of(action: &Action) -> &[Write] {
    match action {
        Action::Write(write) => std::slice::from_ref(write),
        Action::Batch(batch) => &batch.writes,
        _ => &[],
    }
}

/// The tables that a statement reads or writes, and its choices of partition in each.
#[inline]
fn targets(action: &Action) -> impl Iterator<Item = (&Table, &[Choice])> {
    let select = if let Action::Select(select) = action { Some(select) } else { None };
    let writes = writes_of(action).iter().map(|it| (&*it.table, &it.partitions[..]));
    select.map(|it| (&*it.table, &it.partitions[..])).into_iter().chain(writes)
}

#[cold]
fn fault(error: &Error) -> Fault {
    use RequestError::*;
    match error {
        Error::Syntax(_) => Fault::Syntax,
        Error::Invalid(_)
        | Error::Config(_)
        | Error::Function { .. }
        | Error::AlreadyExists { .. }
        | Error::Protocol(_) => Fault::Invalid,
        Error::Unauthorized(_) | Error::LoggedOut => Fault::Unauthorized,
        Error::Unprepared(_) => Fault::Unprepared,
        Error::Server(_) => Fault::Server,
        Error::Request(cause) | Error::Write { cause, .. } => match cause {
            Unavailable { .. } => Fault::Unavailable,
            ReadTimeout(_) | WriteTimeout(_) => Fault::Timeout,
            ReadFailure { .. } | WriteFailure { .. } => Fault::Failure,
            Overloaded(_) | TableChanged => Fault::Overloaded,
            Invalid(_) | Schema(_) => Fault::Invalid,
            Cluster(_) => Fault::Server,
        },
    }
}
