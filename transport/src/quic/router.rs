//! Finds each call a link, and makes and retires links to that end.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use quinn::{Connection, ConnectionError, Endpoint};
use quoit_model::NodeId;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, timeout};

use super::calls::{Call, SWEEP_INTERVAL};
use super::dial::{Dial, Waiting, fail_all};
use super::handshake::{Goodbye, explain, greet};
use super::link::{Link, Signers};
use super::local::Local;
use super::settings::Settings;
use super::trust::{NODE_NAME, Trust};
use crate::{CallError, Destination, Service};

/// QUIC doubles its wait between tries. Starting afresh keeps that wait under half a second.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(1);
/// The least time from the start of one attempt to the next.
const ATTEMPT_INTERVAL: Duration = Duration::from_millis(250);
/// The least time between two lines in the log about callers with another secret.
const STRANGER_INTERVAL: Duration = Duration::from_secs(10);
const MAX_LINKS_TO_A_PEER: usize = 4;
const MAX_CONNECTIONS: usize = 2_048;
/// Past this many, a caller must prove its address before it costs any memory.
const UNPROVEN_CONNECTIONS: usize = 64;

pub(super) struct Router {
    pub local: Arc<Local>,
    pub endpoint: Endpoint,
    settings: ArcSwap<Settings>,
    /// All that a call needs while its peer is connected. It is rebuilt from `State::links`.
    routes: ArcSwap<BTreeMap<Destination, Arc<Link>>>,
    state: Mutex<State>,
    runtime: Handle,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    links: Vec<Arc<Link>>,
    addresses: BTreeMap<NodeId, SocketAddr>,
    dials: BTreeMap<SocketAddr, (Dial, AbortHandle)>,
    stopped: bool,
    stranger_noted: Option<Instant>,
}

impl Router {
    pub fn new(local: Arc<Local>, endpoint: Endpoint, settings: Settings) -> Arc<Self> {
        let (routes, state) = Default::default();
        let settings = ArcSwap::from_pointee(settings);
        Arc::new(Self { local, endpoint, settings, routes, state, runtime: Handle::current() })
    }

    pub fn send(
        self: &Arc<Self>,
        to: Destination,
        service: Service,
        request: &[&[u8]],
        call: Call,
    ) {
        if let Some(link) = self.routes.load().get(&to) {
            return link.send(service, request, call);
        }
        let mut state = self.state.lock();
        // Routes change only under this lock, so none can appear between here and the queue.
        if let Some(link) = self.routes.load().get(&to) {
            drop(state);
            return link.send(service, request, call);
        }
        match self.dial_for(&mut state, to) {
            Ok(dial) => dial.push(Waiting { to, service, request: request.concat(), call }),
            Err(error) => {
                drop(state);
                call.finish(Err(error));
            }
        }
    }

    pub fn set_address(self: &Arc<Self>, node: NodeId, address: SocketAddr) {
        let mut state = self.state.lock();
        let changed = state.addresses.insert(node, address) != Some(address);
        let routes = self.routes.load();
        // If it has restarted elsewhere, its hello there retires the link to where it was.
        if changed
            && routes.contains_key(&Destination::Node(node))
            && !routes.contains_key(&Destination::Address(address))
        {
            self.dial(&mut state, address, None);
        }
    }

    /// Links are made anew as soon as this node presents another secret, so that the old ones are
    /// idle by the time that their secret is withdrawn.
    pub fn replace_settings(self: &Arc<Self>, settings: Settings) {
        let mut state = self.state.lock();
        let settings = Arc::new(settings);
        let (old, trust) = (self.settings.swap(settings.clone()), &settings.trust);
        let distrusted = state.links.extract_if(.., |link| !trust.includes(link.signers.theirs));
        distrusted.for_each(|link| link.close(Goodbye::OtherSecret));
        self.rebuild_routes(&state);
        if old.trust.own() != trust.own() {
            for address in Vec::from_iter(state.links.iter().map(|link| link.address)) {
                self.dial(&mut state, address, None);
            }
        }
    }

    pub fn close_links(&self, goodbye: Goodbye) {
        self.state.lock().links.iter().for_each(|link| link.close(goodbye));
    }

    pub fn stop(&self) {
        let mut state = self.state.lock();
        let State { links, dials, .. } =
            std::mem::replace(&mut *state, State { stopped: true, ..State::default() });
        self.rebuild_routes(&state);
        drop(state);
        self.endpoint.close(Goodbye::Stopping.code(), &[]);
        for link in links {
            link.fail_calls(&ConnectionError::LocallyClosed);
        }
        for (mut dial, task) in dials.into_values() {
            task.abort();
            fail_all(dial.take(|_| true), &stopped());
        }
        self.local.drop_handlers();
    }

    /// Takes connections until the endpoint is closed.
    pub async fn accept(self: Arc<Self>) {
        while let Some(incoming) = self.endpoint.accept().await {
            let (open, settings) = (self.endpoint.open_connections(), self.settings.load_full());
            if open >= MAX_CONNECTIONS {
                incoming.refuse();
            } else if open >= UNPROVEN_CONNECTIONS && !incoming.remote_address_validated() {
                let _ = incoming.retry();
            } else if let Ok(connecting) = incoming.accept_with(settings.server.clone()) {
                let router = self.clone();
                let mut address = connecting.remote_address();
                address.set_ip(address.ip().to_canonical());
                tokio::spawn(async move {
                    let linked = async {
                        let connection = connecting.await.map_err(|error| explain(&error))?;
                        router.link(connection, address, &settings.trust).await
                    };
                    if let Err(error) = linked.await {
                        router.note_failure(address, &error);
                    }
                });
            }
        }
    }

    fn note_failure(&self, caller: SocketAddr, error: &CallError) {
        tracing::debug!("a connection from {caller} failed: {error}");
        let mut state = self.state.lock();
        if *error == Goodbye::OtherSecret.into()
            && state.stranger_noted.is_none_or(|then| then.elapsed() >= STRANGER_INTERVAL)
        {
            state.stranger_noted = Some(Instant::now());
            drop(state);
            tracing::warn!(target: "quoit::audit", event = "stranger", from = %caller.ip(), "audit");
        }
    }

    /// Where a call that has no route may wait.
    fn dial_for<'a>(
        self: &Arc<Self>,
        state: &'a mut State,
        to: Destination,
    ) -> Result<&'a mut Dial, CallError> {
        let address = match to {
            _ if state.stopped => return Err(stopped()),
            Destination::Address(address) => address,
            Destination::Node(node) => *(state.addresses.get(&node))
                .ok_or_else(|| CallError::unreachable("its address is not known"))?,
        };
        if self.routes.load().contains_key(&Destination::Address(address)) {
            return Err(CallError::unreachable("another node is at its address"));
        }
        let dial = self.dial(state, address, None);
        dial.admit()?;
        Ok(dial)
    }

    /// Starts dialling, unless that is under way.
    fn dial<'a>(
        self: &Arc<Self>,
        state: &'a mut State,
        address: SocketAddr,
        failure: Option<CallError>,
    ) -> &'a mut Dial {
        let start = || {
            let task = self.runtime.spawn(self.clone().keep_dialling(address));
            (Dial::new(failure), task.abort_handle())
        };
        &mut state.dials.entry(address).or_insert_with(start).0
    }

    /// Runs until the address has a link, whichever end made it, or nobody wants it any more.
    async fn keep_dialling(self: Arc<Self>, address: SocketAddr) {
        loop {
            let pace = sleep(ATTEMPT_INTERVAL);
            // An attempt is a task of its own, so that it is not abandoned once the peer uses it.
            let mut attempt = tokio::spawn(self.clone().attempt(address));
            let outcome = loop {
                match timeout(SWEEP_INTERVAL, &mut attempt).await {
                    Ok(outcome) => break outcome,
                    Err(_) => self.time_out_waiting(address),
                }
            };
            let Ok(Err(error)) = outcome else { return };
            let failed = self.with_dial(address, |dial| dial.fail(error.clone()));
            fail_all(failed, &error);
            pace.await;
            let mut state = self.state.lock();
            if !state.dials.get(&address).is_some_and(|(dial, _)| dial.is_wanted()) {
                state.dials.remove(&address);
                return;
            }
        }
    }

    async fn attempt(self: Arc<Self>, address: SocketAddr) -> Result<(), CallError> {
        let settings = self.settings.load_full();
        let connecting = (self.endpoint.connect_with(settings.client.clone(), address, NODE_NAME))
            .map_err(|error| CallError::unreachable(&error.to_string()))?;
        let connection = (timeout(ATTEMPT_TIMEOUT, connecting).await)
            .map_err(|_| CallError::unreachable(&format!("nothing answers at {address}")))?
            .map_err(|error| explain(&error))?;
        self.link(connection, address, &settings.trust).await
    }

    fn time_out_waiting(&self, address: SocketAddr) {
        let now = Instant::now();
        let overdue = self.with_dial(address, |dial| dial.take(|one| one.call.is_overdue(now)));
        fail_all(overdue, &CallError::TimedOut);
    }

    fn with_dial(
        &self,
        address: SocketAddr,
        take: impl FnOnce(&mut Dial) -> Vec<Waiting>,
    ) -> Vec<Waiting> {
        self.state.lock().dials.get_mut(&address).map(|(dial, _)| take(dial)).unwrap_or_default()
    }

    /// Makes a link of a new connection, and sends the calls that waited for it.
    async fn link(
        self: &Arc<Self>,
        connection: Connection,
        address: SocketAddr,
        trust: &Trust,
    ) -> Result<(), CallError> {
        let (peer, version) = greet(&connection, &self.local).await?;
        let theirs = trust.signer_of(&connection).ok_or(Goodbye::OtherSecret)?;
        let signers = Signers { ours: trust.own(), theirs };
        let link = Link::new(connection, address, peer, version, signers, self.local.clone());
        tracing::debug!("node {} at {address} agrees on version {}", peer.id, link.version);
        for Waiting { to, service, request, call } in self.install(&link)? {
            self.send(to, service, &[&request], call);
        }
        let router = self.clone();
        tokio::spawn(async move {
            let error = link.run().await;
            router.retire(&link, &error);
            link.fail_calls(&error);
        });
        Ok(())
    }

    /// Returns the calls that need wait no longer.
    fn install(&self, link: &Arc<Link>) -> Result<Vec<Waiting>, CallError> {
        let mut state = self.state.lock();
        if state.stopped {
            return Err(stopped());
        }
        // The secret may have been withdrawn during the handshake.
        if !self.settings.load().trust.includes(link.signers.theirs) {
            link.close(Goodbye::OtherSecret);
            return Err(Goodbye::OtherSecret.into());
        }
        // Links to the peer's earlier lives are dead, and so are those to whoever had its address.
        let mut same_peer = state.links.iter().filter(|old| old.peer == link.peer).count();
        let dead = state.links.extract_if(.., |old| {
            if old.peer == link.peer {
                same_peer -= 1;
                return same_peer + 1 >= MAX_LINKS_TO_A_PEER;
            }
            old.peer.id == link.peer.id || old.address == link.address
        });
        dead.for_each(|old| old.close(Goodbye::Replaced));
        state.links.push(link.clone());
        self.rebuild_routes(&state);

        let mut ready = Vec::new();
        if let Some((mut dial, task)) = state.dials.remove(&link.address) {
            task.abort();
            ready = dial.take(|_| true);
        }
        for (dial, _) in state.dials.values_mut() {
            ready.extend(dial.take(|waiting| waiting.to == Destination::Node(link.peer.id)));
        }
        Ok(ready)
    }

    fn retire(self: &Arc<Self>, link: &Arc<Link>, error: &ConnectionError) {
        let mut state = self.state.lock();
        state.links.retain(|other| !Arc::ptr_eq(other, link));
        self.rebuild_routes(&state);
        let gone = *error == ConnectionError::TimedOut
            || Goodbye::heard_in(error) == Some(Goodbye::Stopping);
        if gone && !state.stopped && state.links.iter().all(|other| other.address != link.address) {
            self.dial(&mut state, link.address, Some(explain(error)));
        }
    }

    fn rebuild_routes(&self, state: &State) {
        // A later entry replaces an earlier one, so the newest of the preferred links wins.
        let mut links: Vec<_> = state.links.iter().collect();
        let current = self.settings.load().trust.own();
        let is_current = |it: &Signers| it.ours == current && it.theirs == current;
        links.sort_by_key(|link| (is_current(&link.signers), link.is_preferred()));
        let mut routes = BTreeMap::new();
        for link in links {
            routes.insert(Destination::Node(link.peer.id), link.clone());
            routes.insert(Destination::Address(link.address), link.clone());
        }
        self.routes.store(Arc::new(routes));
    }
}

#[cfg(test)]
impl Router {
    pub fn signers_toward(&self, node: NodeId) -> Option<[super::trust::Authority; 2]> {
        let routes = self.routes.load();
        routes.get(&Destination::Node(node)).map(|link| [link.signers.ours, link.signers.theirs])
    }

    pub fn version_toward(&self, node: NodeId) -> Option<u16> {
        self.routes.load().get(&Destination::Node(node)).map(|link| link.version)
    }

    pub fn packets_sent(&self) -> u64 {
        self.state.lock().links.iter().map(|link| link.connection.stats().udp_tx.datagrams).sum()
    }
}

fn stopped() -> CallError {
    CallError::unreachable("this node is stopping")
}
