//! A connection to one node at a time, which moves to another contact point when it breaks.

use std::net::SocketAddr;
use std::ops::ControlFlow;
use std::sync::{Arc, OnceLock};

use scylla::client::execution_profile::ExecutionProfile;
use scylla::client::session::Session;
use scylla::client::session_builder::SessionBuilder;
use scylla::cluster::metadata::Peer;
use scylla::deserialize::row::DeserializeRow;
use scylla::errors::{NewSessionError, TranslationError};
use scylla::policies::address_translator::{AddressTranslator, UntranslatedPeer};
use scylla::policies::host_filter::HostFilter;
use scylla::policies::retry::FallthroughRetryPolicy;
use scylla::response::PagingState;
use scylla::response::query_result::QueryResult;
use scylla::statement::prepared::PreparedStatement;
use scylla::statement::{Consistency, SerialConsistency, Statement};
use uuid::Uuid;

use super::unreached::was_turned_away;
use super::{Access, Failure, Login, Pages};

pub struct Client {
    /// The one in use, or last used, comes first.
    contacts: Vec<SocketAddr>,
    access: Access,
    session: Option<Session>,
    keyspace: Option<Arc<String>>,
    pub consistency: Consistency,
    /// Among which replicas a conditional write is decided.
    pub serial_consistency: SerialConsistency,
}

impl Client {
    pub async fn connect(contacts: Vec<SocketAddr>) -> Result<Self, Failure> {
        Self::log_in(contacts, Access::default()).await
    }

    pub async fn log_in(contacts: Vec<SocketAddr>, access: Access) -> Result<Self, Failure> {
        let mut client = Self::new(contacts, access);
        client.session().await?;
        Ok(client)
    }

    fn new(contacts: Vec<SocketAddr>, access: Access) -> Self {
        Self {
            contacts,
            access,
            session: None,
            keyspace: None,
            consistency: Consistency::Quorum,
            serial_consistency: SerialConsistency::Serial,
        }
    }

    /// A second client of the same node, with the same login. It connects when it is first used.
    pub fn another(&self) -> Self {
        Self::new(vec![self.address()], self.access.clone())
    }

    /// If that fails, the present login stays.
    pub async fn change_login(&mut self, login: Login) -> anyhow::Result<()> {
        let mut next = Self::new(self.contacts.clone(), self.access.clone());
        next.access.check_privacy(&next.contacts)?;
        (next.access.login, next.keyspace) = (Some(login), self.keyspace.clone());
        next.session().await?;
        (self.contacts, self.access, self.session) = (next.contacts, next.access, next.session);
        Ok(())
    }

    pub fn user(&self) -> Option<&str> {
        self.access.login.as_ref().map(|login| login.user.as_str())
    }

    pub fn address(&self) -> SocketAddr {
        self.contacts[0]
    }

    pub fn keyspace(&self) -> Option<&str> {
        self.keyspace.as_deref().map(String::as_str)
    }

    /// The next statement connects again.
    pub fn disconnect(&mut self) {
        self.session = None;
    }

    /// They are tried after the others.
    pub fn add_contacts(&mut self, contacts: impl IntoIterator<Item = SocketAddr>) {
        for contact in contacts {
            if !self.contacts.contains(&contact) && self.access.may_reach(contact) {
                self.contacts.push(contact);
            }
        }
    }

    /// The next statement goes to the next contact point that answers.
    pub fn move_on(&mut self) {
        self.disconnect();
        self.contacts.rotate_left(1);
    }

    /// Runs a statement as its pages are asked for. With no size, there is one page.
    pub fn pages<'a>(&'a mut self, cql: &'a str, size: Option<i32>) -> Pages<'a> {
        Pages::new(self, cql, size)
    }

    pub async fn execute(&mut self, cql: &str) -> Result<QueryResult, Failure> {
        Ok(self.request(&self.statement(cql), None, &PagingState::start()).await?.0)
    }

    pub async fn rows<R>(&mut self, cql: &str) -> Result<Vec<R>, Failure>
    where
        R: for<'frame, 'metadata> DeserializeRow<'frame, 'metadata>,
    {
        let result = self.execute(cql).await?.into_rows_result().map_err(Failure::unreadable)?;
        let rows = result.rows().map_err(Failure::unreadable)?;
        rows.collect::<Result<_, _>>().map_err(Failure::unreadable)
    }

    /// The statement has this client's consistency level, and outlives its connections.
    pub async fn prepare(&mut self, cql: &str) -> Result<PreparedStatement, Failure> {
        let statement = self.statement(cql);
        let outcome = self.session().await?.prepare(statement.clone()).await;
        match outcome.map_err(Failure::from) {
            Err(Failure::NotSent(_) | Failure::Lost) => {
                self.disconnect();
                Ok(self.session().await?.prepare(statement).await?)
            }
            outcome => outcome,
        }
    }

    pub(super) fn statement(&self, cql: &str) -> Statement {
        let mut statement = Statement::new(cql);
        statement.set_consistency(self.consistency);
        statement.set_serial_consistency(Some(self.serial_consistency));
        statement
    }

    /// Takes note of how a request on [`session`](Self::session) failed.
    pub fn note(&mut self, failure: &Failure) {
        // The driver would reconnect too, but only after a back-off of up to ten seconds.
        if let Failure::NotSent(_) | Failure::Lost = failure {
            self.disconnect();
        }
    }

    pub(super) async fn request(
        &mut self,
        statement: &Statement,
        page_size: Option<i32>,
        state: &PagingState,
    ) -> Result<(QueryResult, Option<PagingState>), Failure> {
        let was_connected = self.session.is_some();
        match self.attempt(statement, page_size, state).await {
            Err(Failure::NotSent(_)) if was_connected => {
                self.attempt(statement, page_size, state).await
            }
            Err(Failure::Lost) if is_select(&statement.contents) => {
                self.attempt(statement, page_size, state).await
            }
            outcome => outcome,
        }
    }

    async fn attempt(
        &mut self,
        statement: &Statement,
        page_size: Option<i32>,
        state: &PagingState,
    ) -> Result<(QueryResult, Option<PagingState>), Failure> {
        let (statement, session) = (statement.clone(), self.session().await?);
        let outcome = match page_size {
            None => session.query_unpaged(statement, ()).await.map(|result| (result, None)),
            Some(size) => session
                .query_single_page(statement.with_page_size(size), (), state.clone())
                .await
                .map(|(result, next)| match next.into_paging_control_flow() {
                    ControlFlow::Continue(state) => (result, Some(state)),
                    ControlFlow::Break(()) => (result, None),
                }),
        };
        self.keyspace = session.get_keyspace();
        outcome.map_err(Failure::from).inspect_err(|failure| self.note(failure))
    }

    /// Connects, if need be.
    pub async fn session(&mut self) -> Result<&Session, Failure> {
        let session = match self.session.take() {
            Some(session) => session,
            None => self.open_any().await?,
        };
        Ok(self.session.insert(session))
    }

    /// For many requests at once. The driver then reconnects by itself, to the same node.
    pub async fn into_session(mut self) -> Result<Session, Failure> {
        match self.session.take() {
            Some(session) => Ok(session),
            None => self.open_any().await,
        }
    }

    async fn open_any(&mut self) -> Result<Session, Failure> {
        let mut last_error = NewSessionError::EmptyKnownNodesList;
        for index in 0..self.contacts.len() {
            match open(self.contacts[index], &self.access).await {
                Ok(session) => {
                    self.contacts.rotate_left(index);
                    if let Some(keyspace) = self.keyspace() {
                        // It may have been dropped since; the next statement will say so.
                        let _ = session.use_keyspace(keyspace, true).await;
                    }
                    return Ok(session);
                }
                Err(_) if was_turned_away(&last_error) => {}
                Err(error) => last_error = error,
            }
        }
        Err(self.access.cannot_connect(&self.contacts, &last_error))
    }
}

pub fn is_select(cql: &str) -> bool {
    cql.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("select"))
}

async fn open(address: SocketAddr, access: &Access) -> Result<Session, NewSessionError> {
    // The server times requests out itself, and a compaction rightly takes as long as it takes.
    let profile = ExecutionProfile::builder()
        .request_timeout(None)
        .retry_policy(Arc::new(FallthroughRetryPolicy::new()));
    let only_node = Arc::new(OnlyNode { address, stand_in: OnceLock::new() });
    access
        .apply(SessionBuilder::new())
        .known_node_addr(address)
        .host_filter(only_node.clone())
        .address_translator(only_node)
        .default_execution_profile_handle(profile.build().into_handle())
        .fetch_schema_metadata(false)
        // Every statement goes through one node, which has its own changes.
        .auto_await_schema_agreement(false)
        .build()
        .await
}

/// Keeps the driver to the address that was asked for, so that it waits on no dead peer and works
/// through a forwarded port. The driver does not say which member has that address, so it is
/// allowed one, whichever it offers first, and that one's address is replaced.
struct OnlyNode {
    address: SocketAddr,
    stand_in: OnceLock<Uuid>,
}

impl HostFilter for OnlyNode {
    fn accept(&self, peer: &Peer) -> bool {
        *self.stand_in.get_or_init(|| peer.host_id) == peer.host_id
    }
}

#[async_trait::async_trait]
impl AddressTranslator for OnlyNode {
    async fn translate_address(
        &self,
        _: &UntranslatedPeer,
    ) -> Result<SocketAddr, TranslationError> {
        Ok(self.address)
    }
}
