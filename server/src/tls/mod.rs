//! TLS on the ports for clients.

mod certificate;
mod read_ahead;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use quoit_platform::Platform;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use self::certificate::Certificate;
use self::read_ahead::ReadAhead;
use crate::reload::Files;
use crate::turnstile::Turnstile;
use crate::{StartError, connections};

/// From the connection to the end of its handshake.
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_HANDSHAKES: usize = 256;
const MAX_HANDSHAKES_OF_A_CLIENT: usize = 32;

/// The first byte that a TLS client sends. It is no version of CQL's, and starts no HTTP method.
const HANDSHAKE_RECORD: u8 = 22;

/// Files in PEM.
pub enum Tls {
    Given {
        certificate: PathBuf,
        key: PathBuf,
    },
    /// The node issues its own certificate, for these DNS names and addresses.
    Authority {
        certificate: PathBuf,
        key: PathBuf,
        names: Vec<String>,
    },
}

/// What is written to it may be held back until it is flushed.
pub(crate) type Stream = Box<dyn Duplex>;
pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(crate) enum Arrival {
    Welcome(Stream),
    /// It speaks in the clear where TLS is needed, and may only be told so.
    Unencrypted(Stream),
}

pub(crate) struct Acceptor {
    certificate: watch::Receiver<Certificate>,
    handshakes: Turnstile,
}

impl Acceptor {
    pub fn new(tls: Tls, platform: &Platform) -> Result<Arc<Self>, StartError> {
        let clock = platform.clock.clone();
        let certificate = match tls {
            Tls::Given { certificate, key } => {
                let paths = vec![certificate, key];
                Files { what: "the TLS certificate", paths, renewal: None }
                    .follow(platform, move |pem| Certificate::given(&pem[0], &pem[1], &*clock))
            }
            Tls::Authority { certificate, key, names } => {
                let (paths, renewal) = (vec![certificate, key], Some(certificate::RENEWAL));
                Files { what: "the TLS authority", paths, renewal }.follow(platform, move |pem| {
                    Certificate::issued(&pem[0], &pem[1], &names, &*clock)
                })
            }
        }?;
        let handshakes = Turnstile::new(MAX_HANDSHAKES, MAX_HANDSHAKES_OF_A_CLIENT);
        Ok(Arc::new(Self { certificate, handshakes }))
    }

    /// When clients will begin to refuse the present certificate, in Unix seconds.
    pub fn expiry(&self) -> i64 {
        self.certificate.borrow().expiry
    }

    async fn shake_hands(&self, socket: TcpStream) -> io::Result<Arrival> {
        // One that says nothing takes no place.
        let mut first = [0];
        socket.peek(&mut first).await?;
        if first != [HANDSHAKE_RECORD] {
            return Ok(Arrival::Unencrypted(Box::new(socket)));
        }
        let _place = self.handshakes.enter(socket.peer_addr()?.ip()).await;
        let acceptor = TlsAcceptor::from(self.certificate.borrow().config.clone());
        // Boxed, or every connection's task would have room for it.
        let stream = Box::pin(acceptor.accept(ReadAhead::new(socket))).await?;
        Ok(Arrival::Welcome(Box::new(stream)))
    }
}

/// Runs in the connection's own task.
pub(crate) async fn receive(
    socket: TcpStream,
    tls: Option<&Acceptor>,
    stop: &mut watch::Receiver<bool>,
) -> io::Result<Arrival> {
    let Some(tls) = tls else { return Ok(Arrival::Welcome(Box::new(socket))) };
    tokio::select! {
        arrival = timeout(PATIENCE, tls.shake_hands(socket)) => arrival?,
        () = connections::stopped(stop) => Err(io::ErrorKind::ConnectionAborted.into()),
    }
}
