//! Answers one client's requests, and remembers what it has chosen.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use quoit_query::{Client, Engine, Outcome, Prepared};
use quoit_trace::Wish;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use uuid::Uuid;

use super::error::Error;
use super::frame::{Frame, flag};
use super::login::Identity;
use super::outbox::Reply;
use super::request::{Batch, Request, Values, remembers_columns, trace_parent};
use super::response::Response;
use super::terms::Terms;
use super::turns::in_turns;

const MAX_TOLD_SHAPES: usize = 4096;

/// The requests of a connection run at the same time, and all share this.
pub(super) struct Session {
    pub terms: Terms,
    engine: Arc<Engine>,
    client: Client<'static>,
    keyspace: Mutex<Option<Arc<str>>>,
    told: Told,
    /// One for each thread, for the requests that run apart.
    turns: Arc<Semaphore>,
}

impl Session {
    pub fn new(engine: Arc<Engine>, client: Client<'static>, identity: Identity) -> Self {
        Self {
            terms: Terms::new(identity),
            engine,
            client,
            keyspace: Mutex::default(),
            told: Told::default(),
            turns: Semaphore::new(Handle::current().metrics().num_workers()).into(),
        }
    }

    pub async fn answer(&self, frame: Frame) -> Reply {
        let mut trace = None;
        let response = self.respond(&frame, &mut trace).await;
        Reply { trace, ..Reply::to(frame.header, response) }
    }

    /// It sets `trace` if it runs a statement whose client asked for one.
    async fn respond(&self, frame: &Frame, trace: &mut Option<Uuid>) -> Result<Response, Error> {
        let mut values = Values::default();
        let outcome = match Request::decode(frame.header, &frame.body)? {
            Request::Options => return Ok(Response::Supported),
            Request::Startup(options) => return self.terms.start(&options),
            _ if !self.terms.has_started() => {
                return Err(Error::Protocol("STARTUP must come first".into()));
            }
            Request::AuthResponse(body) => {
                Box::pin(self.terms.identity.prove(body, self.client.address)).await?;
                return Ok(Response::AuthSuccess);
            }
            _ if self.terms.identity.is_stranger() => return Err(Error::NeedsLogin),
            Request::Register(topics) => return self.terms.register(&topics),
            Request::Prepare(text) => {
                let (keyspace, asker) = (self.keyspace(), self.terms.identity.asker());
                let client = Client { keyspace: keyspace.as_deref(), asker, ..self.client };
                let prepared = self.engine.prepare(text, client)?;
                self.told.note(&prepared);
                return Ok(Response::Prepared(prepared));
            }
            Request::Query(text, rest) => {
                let (parameters, keyspace) = (values.decode(rest)?, self.keyspace());
                self.engine.query(text, &parameters, self.client(&keyspace, frame, trace)).await?
            }
            Request::Execute(id, rest) => {
                let prepared = self.engine.prepared(&id)?;
                if remembers_columns(rest) {
                    self.told.check(&prepared)?;
                }
                if prepared.sifts_rows() {
                    let task = self.execute_apart(prepared, frame, rest, trace);
                    let ended = task.await.map_err(|it| quoit_query::Error::Server(it.to_string()));
                    return ended?.map(Response::Outcome);
                }
                let (parameters, keyspace) = (values.decode(rest)?, self.keyspace());
                let client = self.client(&keyspace, frame, trace);
                self.engine.execute(&prepared, &parameters, client).await?
            }
            Request::Batch(body) => Box::pin(self.batch(body, frame, trace)).await?,
        };
        if let Outcome::SetKeyspace(keyspace) = &outcome {
            *self.keyspace.lock() = Some(keyspace.as_str().into());
        }
        Ok(Response::Outcome(outcome))
    }

    /// Most drivers have one connection to a node, whose task can use only one core.
    #[inline(never)]
    fn execute_apart(
        &self,
        prepared: Arc<Prepared>,
        frame: &Frame,
        rest: &[u8],
        trace: &mut Option<Uuid>,
    ) -> JoinHandle<Result<Outcome, Error>> {
        let (engine, rest) = (self.engine.clone(), frame.body.slice_ref(rest));
        let (client, keyspace) = (self.client(&None, frame, trace), self.keyspace());
        tokio::spawn(in_turns(self.turns.clone(), async move {
            let mut values = Values::default();
            let parameters = values.decode(&rest)?;
            let client = Client { keyspace: keyspace.as_deref(), ..client };
            Ok(engine.execute(&prepared, &parameters, client).await?)
        }))
    }

    async fn batch(
        &self,
        body: &[u8],
        frame: &Frame,
        trace: &mut Option<Uuid>,
    ) -> Result<Outcome, Error> {
        let (Batch { kind, statements, parameters }, keyspace) =
            (Batch::decode(body)?, self.keyspace());
        let client = self.client(&keyspace, frame, trace);
        Ok(self.engine.batch(&statements, kind, &parameters, client).await?)
    }

    fn keyspace(&self) -> Option<Arc<str>> {
        self.keyspace.lock().clone()
    }

    #[inline]
    fn client<'a>(
        &self,
        keyspace: &'a Option<Arc<str>>,
        frame: &Frame,
        session: &mut Option<Uuid>,
    ) -> Client<'a> {
        if frame.header.flags & flag::TRACING != 0 {
            *session = self.engine.monitor().map(|monitor| monitor.tracer().new_session());
        }
        let trace = Wish { parent: trace_parent(frame.header, &frame.body), session: *session };
        let asker = self.terms.identity.asker();
        Client { keyspace: keyspace.as_deref(), trace, asker, ..self.client }
    }
}

/// The shapes of the results that were described on a connection.
///
/// Protocol v4 cannot say which columns a client remembers, and another client may have prepared
/// the statement since an ALTER or a restart. So one that remembers columns that may change must
/// have prepared it here.
#[derive(Default)]
struct Told(Mutex<BTreeSet<u64>>);

impl Told {
    fn note(&self, prepared: &Prepared) {
        if prepared.may_change_shape {
            let mut shapes = self.0.lock();
            if shapes.len() == MAX_TOLD_SHAPES {
                shapes.clear();
            }
            shapes.insert(prepared.shape);
        }
    }

    #[inline]
    fn check(&self, prepared: &Prepared) -> Result<(), quoit_query::Error> {
        match !prepared.may_change_shape || self.0.lock().contains(&prepared.shape) {
            true => Ok(()),
            false => Err(quoit_query::Error::Unprepared(prepared.id)),
        }
    }
}
