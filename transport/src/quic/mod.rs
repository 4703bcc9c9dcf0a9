//! The real network: one QUIC connection for a pair of nodes, with long-lived streams on it.
//!
//! A request is found a [`link`] by the [`router`], where it waits if there is none yet.
//! The link records it in [`calls`] and appends it to an [`outbox`], as a [`frame`]. At the other end
//! a [`desk`] hands it to its service.

mod calls;
mod desk;
mod frame;
mod handshake;
mod link;
mod local;
mod outbox;
mod router;
mod secret;
mod settings;
mod socket;
#[cfg(test)]
mod tests;
mod trust;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use quoit_model::{ClusterId, NodeId};

use self::calls::Call;
use self::handshake::Goodbye;
use self::local::Local;
use self::router::Router;
pub use self::secret::{ClusterSecret, SecretError};
use self::settings::Settings;
use self::socket::Socket;
use self::trust::SetupError;
use crate::admission::{MAX_MESSAGE_BYTES, Rejection};
use crate::{Destination, Handler, Network, OnReply, Service, Versions};

/// How long a node that is stopping gives its last packets to leave.
const LINGER: Duration = Duration::from_millis(100);

#[derive(Clone, Debug)]
pub struct QuicConfig {
    pub id: NodeId,
    pub listen: SocketAddr,
    /// Without one, anyone who can reach `listen` can join the cluster.
    pub secret: Option<ClusterSecret>,
    pub versions: Versions,
}

#[derive(Debug, thiserror::Error)]
pub enum BindError {
    #[error("the cluster address {0} (UDP) is already in use")]
    AddressInUse(SocketAddr),
    #[error("cannot listen for other nodes at {0} (UDP): {1}")]
    Socket(SocketAddr, io::Error),
    #[error("cannot set up TLS between nodes: {0}")]
    Tls(String),
}

/// Dropping it without [`QuicNetwork::shutdown`] looks to its peers like a crash.
pub struct QuicNetwork {
    router: Arc<Router>,
    socket: Arc<Socket>,
}

impl QuicNetwork {
    /// Must be called within a tokio runtime, which then runs the network and its handlers.
    pub fn bind(config: QuicConfig) -> Result<Arc<Self>, BindError> {
        let QuicConfig { id, listen, secret, versions } = config;
        let socket = Socket::bind(listen).map_err(|error| match error.kind() {
            io::ErrorKind::AddrInUse => BindError::AddressInUse(listen),
            _ => BindError::Socket(listen, error),
        })?;
        let secret = secret.unwrap_or_else(ClusterSecret::public);
        let settings = Settings::new(&secret).map_err(tls)?;
        let endpoint = settings::endpoint(id, &secret, &settings, socket.clone()).map_err(tls)?;
        let router = Router::new(Local::new(id, versions).map_err(tls)?, endpoint, settings);
        router.set_address(id, socket.address());
        tokio::spawn(router.clone().accept());
        Ok(Arc::new(Self { router, socket }))
    }

    /// Ends the connections of peers whose secret is no longer trusted.
    pub fn set_secret(&self, secret: ClusterSecret) -> Result<(), BindError> {
        self.router.replace_settings(Settings::new(&secret).map_err(tls)?);
        Ok(())
    }

    pub fn local_address(&self) -> SocketAddr {
        self.socket.address()
    }

    /// While it is isolated, every packet to or from this node is silently lost.
    pub fn set_isolated(&self, isolated: bool) {
        self.socket.set_isolated(isolated);
    }

    /// Tells the peers, fails every call, drops the handlers and frees the port.
    pub async fn shutdown(&self) {
        self.router.stop();
        let _ = tokio::time::timeout(LINGER, self.router.endpoint.wait_idle()).await;
        self.socket.close();
    }
}

fn tls(error: SetupError) -> BindError {
    BindError::Tls(error.to_string())
}

impl Drop for QuicNetwork {
    fn drop(&mut self) {
        self.socket.close();
        self.router.stop();
    }
}

impl Network for QuicNetwork {
    fn local_id(&self) -> NodeId {
        self.router.local.id
    }

    fn send(
        &self,
        to: Destination,
        service: Service,
        request: &[&[u8]],
        timeout: Duration,
        on_reply: OnReply,
    ) {
        if frame::length(request) > MAX_MESSAGE_BYTES {
            return on_reply(Err(Rejection::TooLarge.into()));
        }
        if service != Service::Discovery && self.router.local.cluster().is_none() {
            return on_reply(Err(Rejection::NoCluster.into()));
        }
        self.router.send(to, service, request, Call::new(timeout, on_reply));
    }

    fn serve(&self, service: Service, handler: Arc<dyn Handler>) {
        self.router.local.serve(service, handler);
    }

    fn set_address(&self, node: NodeId, address: SocketAddr) {
        self.router.set_address(node, address);
    }

    fn set_cluster(&self, cluster: ClusterId) {
        // Streams that are already open bear the old cluster's id.
        if self.router.local.set_cluster(cluster).is_some_and(|old| old != cluster) {
            self.router.close_links(Goodbye::Replaced);
        }
    }
}
