//! The ports for clients, which serve data only while the node is on the ring.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use quoit_metadata::Metadata;
use quoit_monitor::{DoorFigures, Monitor};
use quoit_query::Engine;
use tokio::net::TcpSocket;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::login::{Keys, Logins};
use crate::security::Credentials;
use crate::tls::Acceptor;
use crate::{Core, HttpConfig, StartError, http, native};

const CONNECTION_BACKLOG: u32 = 4096;

/// Drivers gather events for a second or two before they act on them.
const NOTICE: Duration = Duration::from_millis(2500);

/// What a client meets at either door.
pub(crate) struct Porch {
    pub tls: Option<Arc<Acceptor>>,
    pub has_accounts: bool,
    pub figures: Arc<DoorFigures>,
    /// Set once the node knows its roles. It is `None` without accounts.
    pub logins: OnceLock<Option<Arc<Logins>>>,
}

pub struct Doors {
    http: Option<http::Door>,
    porch: Arc<Porch>,
    keys: Option<Keys>,
    address: SocketAddr,
    /// Bound, but refusing clients, until the door is opened.
    socket: Mutex<Option<TcpSocket>>,
    /// Of the whole node.
    memory_bytes: usize,
    stop: watch::Sender<bool>,
    task: Mutex<Option<JoinHandle<()>>>,
}

impl Doors {
    /// `address` is that of the CQL port.
    pub fn bind(
        address: SocketAddr,
        http: Option<HttpConfig>,
        credentials: &Credentials,
        memory_bytes: usize,
    ) -> Result<Self, StartError> {
        let socket = Some(bind(address).map_err(|error| port_error(address, error))?).into();
        let (stop, task) = Default::default();
        let (tls, keys) = (credentials.tls.clone(), credentials.keys.clone());
        let expiry = tls.clone().map(|tls| Box::new(move || tls.expiry()) as _);
        let figures = Arc::new(DoorFigures { certificate_expiry: expiry, ..Default::default() });
        let porch = Porch { tls, has_accounts: keys.is_some(), figures, logins: OnceLock::new() };
        let porch = Arc::new(porch);
        let open = |http| open_http(address.ip(), http, memory_bytes / 16, porch.clone());
        let http = http.map(open).transpose()?;
        Ok(Self { http, porch, keys, address, socket, memory_bytes, stop, task })
    }

    pub fn figures(&self) -> Arc<DoorFigures> {
        self.porch.figures.clone()
    }

    /// Takes logins and serves metrics, which a node can before it is on the ring.
    pub fn show(&self, core: &Core, monitor: &Arc<Monitor>) -> Result<(), StartError> {
        self.http.iter().for_each(|http| http.show(monitor.clone()));
        let (metadata, platform) = (core.metadata.clone(), core.coordinator.platform());
        let logins =
            self.keys.clone().map(|it| Logins::new(it, metadata, monitor.clone(), platform));
        _ = self.porch.logins.set(logins.transpose().map_err(StartError::Thread)?.map(Arc::new));
        Ok(())
    }

    /// Until then it serves those who come, but does not tell a balancer to send them.
    pub fn declare_ready(&self) {
        self.http.iter().for_each(http::Door::declare_ready);
    }

    /// For the engine, and again for the native door. Storage leaves a quarter of the memory.
    fn share_of_memory(&self) -> usize {
        self.memory_bytes / 8
    }

    pub fn engine(&self, core: &Core, monitor: &Arc<Monitor>) -> Engine {
        let engine = Engine::new(core.coordinator.clone(), self.share_of_memory());
        engine.with_monitor(monitor.clone()).with_backups(core.backups.clone())
    }

    /// Serves clients, if it does not already, until it is closed or the node has left the ring.
    pub fn open(&self, core: &Core, monitor: &Arc<Monitor>) -> Result<(), StartError> {
        let Some(socket) = self.socket.lock().take() else { return Ok(()) };
        let listener =
            socket.listen(CONNECTION_BACKLOG).map_err(|error| port_error(self.address, error))?;
        let engine = Arc::new(self.engine(core, monitor));
        if let Some(http) = &self.http {
            http.start_serving(engine.clone());
        }
        let (porch, stop) = (self.porch.clone(), self.stop.subscribe());
        let serving = native::serve(listener, engine, self.share_of_memory(), porch, stop);
        let (metadata, stop) = (core.metadata.clone(), self.stop.clone());
        *self.task.lock() = Some(tokio::spawn(async move {
            tokio::select! {
                () = serving => {}
                () = stop_once_off_the_ring(&metadata, &stop) => {}
            }
        }));
        Ok(())
    }

    /// Answers the requests that it has taken.
    pub async fn close(&self) {
        self.stop.send_replace(true);
        if let Some(http) = &self.http {
            http.close().await;
        }
        let task = self.task.lock().take();
        if let Some(task) = task {
            _ = task.await;
        }
    }
}

/// Never returns.
async fn stop_once_off_the_ring(metadata: &Metadata, stop: &watch::Sender<bool>) {
    _ = metadata.subscribe().wait_for(|state| !state.is_on_ring(metadata.local_id())).await;
    tokio::time::sleep(NOTICE).await;
    tracing::info!("this node has left the ring, and takes no more clients");
    stop.send_replace(true);
    std::future::pending().await
}

fn open_http(
    ip: IpAddr,
    config: HttpConfig,
    memory: usize,
    porch: Arc<Porch>,
) -> Result<http::Door, StartError> {
    let address = SocketAddr::new(ip, config.port);
    let listener = bind(address).and_then(|socket| socket.listen(CONNECTION_BACKLOG));
    let listener = listener.map_err(|error| StartError::Http(address, error))?;
    Ok(http::Door::open(listener, config.hosts, memory, porch))
}

fn bind(address: SocketAddr) -> io::Result<TcpSocket> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Otherwise connections that a killed node left behind would hold the port for a minute.
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket)
}

fn port_error(address: SocketAddr, error: io::Error) -> StartError {
    match error.kind() {
        io::ErrorKind::AddrInUse => StartError::PortInUse(address),
        _ => StartError::Listen(address, error),
    }
}
