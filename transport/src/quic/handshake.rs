//! How a connection begins and ends, and how each of its streams begins.

use std::io;
use std::time::Duration;

use bytes::Buf;
use quinn::{Connection, ConnectionError, VarInt};
use quoit_model::{ClusterId, NodeId};
use tokio::io::{AsyncRead, AsyncReadExt};
use uuid::Uuid;

use super::local::Local;
use crate::{CallError, Service};

pub(super) const VERSION: u16 = 1;

const HELLO_TIMEOUT: Duration = Duration::from_secs(5);
/// Leaves room for a later version's hello, so that its number can still be read.
const MAX_HELLO_BYTES: usize = 1024;

/// Who is at the other end of a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hello {
    pub id: NodeId,
    pub life: u64,
}

impl Hello {
    pub fn encode(self, version: u16) -> Vec<u8> {
        [&version.to_be_bytes()[..], self.id.0.as_bytes(), &self.life.to_be_bytes()].concat()
    }

    fn decode(mut bytes: &[u8]) -> Option<Self> {
        if bytes.try_get_u16().ok()? != VERSION {
            return None;
        }
        let id = NodeId(Uuid::from_u128(bytes.try_get_u128().ok()?));
        Some(Self { id, life: bytes.try_get_u64().ok()? })
    }
}

/// Both ends say hello at once, each on a stream of its own.
pub(super) async fn greet(connection: &Connection, local: &Local) -> Result<Hello, CallError> {
    let exchange = async {
        let ours = Hello { id: local.id, life: local.life }.encode(VERSION);
        connection.open_uni().await.ok()?.write_all(&ours).await.ok()?;
        connection.accept_uni().await.ok()?.read_to_end(MAX_HELLO_BYTES).await.ok()
    };
    let goodbye = match tokio::time::timeout(HELLO_TIMEOUT, exchange).await {
        Ok(Some(theirs)) => match Hello::decode(&theirs) {
            Some(hello) => return Ok(hello),
            None => Goodbye::OtherVersion,
        },
        _ => match connection.close_reason() {
            Some(error) => return Err(explain(&error)),
            None => Goodbye::Malformed,
        },
    };
    goodbye.say(connection);
    Err(goodbye.into())
}

/// What a caller first writes on a stream.
///
/// The cluster's id travels here and not in the hello, because a node that is joining learns it
/// over a connection that it then goes on using.
pub(super) struct StreamHeader {
    pub service: Service,
    pub cluster: Option<ClusterId>,
}

impl StreamHeader {
    pub fn encode(&self) -> Vec<u8> {
        let cluster = self.cluster.unwrap_or_default();
        [&[self.service as u8, self.cluster.is_some().into()], &cluster.0.as_bytes()[..]].concat()
    }

    pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Self> {
        let service = Service::ALL.get(usize::from(stream.read_u8().await?));
        let service = *service.ok_or(io::ErrorKind::InvalidData)?;
        let in_cluster = stream.read_u8().await? != 0;
        let cluster = ClusterId(Uuid::from_u128(stream.read_u128().await?));
        Ok(Self { service, cluster: in_cluster.then_some(cluster) })
    }
}

/// Why a node closes a connection: QUIC's application error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Goodbye {
    Stopping = 1,
    Replaced = 2,
    Malformed = 3,
    OtherVersion = 4,
    OtherSecret = 5,
}

impl Goodbye {
    pub fn code(self) -> VarInt {
        VarInt::from_u32(self as u32)
    }

    pub fn say(self, connection: &Connection) {
        connection.close(self.code(), &[]);
    }

    pub fn heard_in(error: &ConnectionError) -> Option<Self> {
        let ConnectionError::ApplicationClosed(close) = error else { return None };
        [Self::Stopping, Self::Replaced, Self::Malformed, Self::OtherVersion, Self::OtherSecret]
            .into_iter()
            .find(|goodbye| goodbye.code() == close.error_code)
    }
}

impl From<Goodbye> for CallError {
    fn from(goodbye: Goodbye) -> Self {
        match goodbye {
            Goodbye::Stopping => Self::unreachable("it has stopped"),
            Goodbye::Replaced => Self::unreachable("the connection was replaced"),
            Goodbye::Malformed => Self::unreachable("the connection broke the node protocol"),
            Goodbye::OtherVersion => Self::Refused(
                format!("it does not speak version {VERSION} of the node protocol").into(),
            ),
            Goodbye::OtherSecret => Self::Refused(
                "it has another cluster secret: give every node the same --cluster-secret-file"
                    .into(),
            ),
        }
    }
}

/// What the end of a connection means to those who wanted to use it.
pub(super) fn explain(error: &ConnectionError) -> CallError {
    // QUIC reports TLS alerts in this range of error codes.
    let is_tls_alert = |code: u64| (0x100..0x200).contains(&code);
    let other_secret = || Goodbye::OtherSecret.into();
    if let Some(goodbye) = Goodbye::heard_in(error) {
        return goodbye.into();
    }
    match error {
        ConnectionError::TransportError(error) if is_tls_alert(error.code.into()) => other_secret(),
        ConnectionError::ConnectionClosed(close) if is_tls_alert(close.error_code.into()) => {
            other_secret()
        }
        ConnectionError::TimedOut => CallError::unreachable("it has gone silent"),
        ConnectionError::Reset => CallError::unreachable("it has restarted"),
        ConnectionError::LocallyClosed => CallError::unreachable("the connection was closed"),
        other => CallError::unreachable(&other.to_string()),
    }
}
