//! The ports for clients, which serve data only while the node is on the ring.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use quoit_metadata::Metadata;
use quoit_monitor::{Connections, Monitor};
use quoit_query::Engine;
use tokio::net::TcpSocket;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::{Core, HttpConfig, StartError, http, native};

const CONNECTION_BACKLOG: u32 = 4096;

/// Drivers gather events for a second or two before they act on them.
const NOTICE: Duration = Duration::from_millis(2500);

pub struct Doors {
    http: Option<http::Door>,
    connections: Arc<Connections>,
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
        memory_bytes: usize,
    ) -> Result<Self, StartError> {
        let socket = Some(bind(address).map_err(|error| port_error(address, error))?).into();
        let (stop, task) = Default::default();
        let connections = Arc::<Connections>::default();
        let open = |http| open_http(address.ip(), http, memory_bytes / 16, connections.clone());
        let http = http.map(open).transpose()?;
        Ok(Self { http, connections, address, socket, memory_bytes, stop, task })
    }

    pub fn connections(&self) -> Arc<Connections> {
        self.connections.clone()
    }

    /// Serves metrics, which a node has before it is on the ring.
    pub fn show(&self, monitor: &Arc<Monitor>) {
        self.http.iter().for_each(|http| http.show(monitor.clone()));
    }

    /// Serves clients, if it does not already, until it is closed or the node has left the ring.
    pub fn open(&self, core: &Core, monitor: &Arc<Monitor>) -> Result<(), StartError> {
        let Some(socket) = self.socket.lock().take() else { return Ok(()) };
        let listener =
            socket.listen(CONNECTION_BACKLOG).map_err(|error| port_error(self.address, error))?;
        // Storage leaves a quarter of the memory.
        let (coordinator, memory_bytes) = (core.coordinator.clone(), self.memory_bytes / 8);
        let engine = Engine::new(coordinator.clone(), memory_bytes).with_monitor(monitor.clone());
        let engine = Arc::new(engine.with_backups(core.backups.clone()));
        if let Some(http) = &self.http {
            http.start_serving(http::Backend { engine: engine.clone() });
        }
        let (connections, stop) = (self.connections(), self.stop.subscribe());
        let serving = native::serve(listener, engine, coordinator, memory_bytes, connections, stop);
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
    connections: Arc<Connections>,
) -> Result<http::Door, StartError> {
    let address = SocketAddr::new(ip, config.port);
    let listener = bind(address).and_then(|socket| socket.listen(CONNECTION_BACKLOG));
    let listener = listener.map_err(|error| StartError::Http(address, error))?;
    Ok(http::Door::open(listener, config.hosts, memory, connections))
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
