//! Keeps the links, and finds one for each call.

mod accepting;
mod dialling;
mod waiting;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use quinn::{Connection, ConnectionError, Endpoint};
use quoit_model::NodeId;
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::Instant;

use self::waiting::{Dial, Waiting, fail_all};
use super::calls::Call;
use super::handshake::{Goodbye, explain, greet};
use super::link::{Link, Signers};
use super::local::Local;
use super::settings::Settings;
use super::trust::Trust;
use crate::{CallError, Destination, Service};

const MAX_LINKS_TO_A_PEER: usize = 4;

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
