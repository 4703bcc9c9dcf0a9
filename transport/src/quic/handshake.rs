//! How a connection begins and ends, and how each of its streams begins.

use std::io;
use std::time::Duration;

use bytes::Buf;
use quinn::{Connection, ConnectionError, VarInt};
use quoit_model::{ClusterId, NodeId};
use tokio::io::{AsyncRead, AsyncReadExt};
use uuid::Uuid;

use super::local::Local;
use crate::{CallError, Service, Versions};

const HELLO_TIMEOUT: Duration = Duration::from_secs(5);
/// Leaves room for the fields that later releases add.
const MAX_HELLO_BYTES: usize = 1024;

/// Who is at the other end of a connection.
///
/// Every release begins its hello with these fields, and skips any that follow and it does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Hello {
    pub versions: Versions,
    pub id: NodeId,
    pub life: u64,
}

impl Hello {
    pub fn encode(self) -> Vec<u8> {
        let versions = encode_versions(self.versions);
        [&versions[..], self.id.0.as_bytes(), &self.life.to_be_bytes()].concat()
    }

    fn decode(mut bytes: &[u8]) -> Option<Self> {
        let versions = decode_versions(&mut bytes)?;
        let id = NodeId(Uuid::from_u128(bytes.try_get_u128().ok()?));
        Some(Self { versions, id, life: bytes.try_get_u64().ok()? })
    }
}

fn encode_versions(versions: Versions) -> Vec<u8> {
    [versions.lowest.to_be_bytes(), versions.highest.to_be_bytes()].concat()
}

fn decode_versions(bytes: &mut &[u8]) -> Option<Versions> {
    Some(Versions::new(bytes.try_get_u16().ok()?, bytes.try_get_u16().ok()?))
}

/// Both ends say hello at once, each on a stream of its own. Returns the other's hello, and the
/// highest version that both speak.
pub(super) async fn greet(
    connection: &Connection,
    local: &Local,
) -> Result<(Hello, u16), CallError> {
    let ours = Hello { versions: local.versions, id: local.id, life: local.life };
    let exchange = async {
        connection.open_uni().await.ok()?.write_all(&ours.encode()).await.ok()?;
        let bytes = connection.accept_uni().await.ok()?.read_to_end(MAX_HELLO_BYTES).await.ok()?;
        Hello::decode(&bytes)
    };
    let Ok(Some(theirs)) = tokio::time::timeout(HELLO_TIMEOUT, exchange).await else {
        if let Some(error) = connection.close_reason() {
            return Err(explain(&error));
        }
        Goodbye::Malformed.say(connection);
        return Err(Goodbye::Malformed.into());
    };
    let Some(version) = ours.versions.highest_shared_with(theirs.versions) else {
        // Closing may overtake this end's hello, so the goodbye carries both ranges.
        let ranges = [ours.versions, theirs.versions].map(encode_versions).concat();
        connection.close(Goodbye::OtherVersion.code(), &ranges);
        return Err(no_shared_version(ours.versions, theirs.versions));
    };
    Ok((theirs, version))
}

fn no_shared_version(ours: Versions, theirs: Versions) -> CallError {
    let why = format!(
        "it speaks {theirs} of the node protocol, and this node {ours}: run the release that the \
         rest of the cluster runs, and upgrade by one release at a time"
    );
    CallError::Refused(why.into())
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
            Goodbye::OtherVersion => {
                Self::Refused("it speaks no version that this node does".into())
            }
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
    if let ConnectionError::ApplicationClosed(close) = error
        && close.error_code == Goodbye::OtherVersion.code()
    {
        let ranges = &mut &close.reason[..];
        if let (Some(theirs), Some(ours)) = (decode_versions(ranges), decode_versions(ranges)) {
            return no_shared_version(ours, theirs);
        }
    }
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
