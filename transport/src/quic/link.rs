//! One established connection, which either end may use to call the other.
//!
//! A caller opens one stream for each service that it uses: requests go out on it and replies come
//! back. Every stream is read by a task of its own. One task writes them all, so that requests and
//! replies that are ready together leave in the same packets.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use quinn::{Connection, ConnectionError, RecvStream};

use super::calls::{Call, Calls};
use super::desk::{BURST, Desk};
use super::frame::{Frame, FrameReader};
use super::handshake::{Goodbye, Hello, StreamHeader, explain};
use super::local::Local;
use super::outbox::Outbox;
use super::trust::Authority;
use crate::{CallError, Service};

/// A call is refused while this much waits to be sent to its peer's service.
pub(super) const MAX_QUEUED_REQUEST_BYTES: usize = 32 << 20;
/// Requests that were handled before a desk paused may still be answered. Past this, replies are
/// dropped.
const MAX_QUEUED_REPLY_BYTES: usize = 128 << 20;

pub(super) struct Link {
    pub peer: Hello,
    /// The highest that both ends speak. It decides the form of stream headers and frames.
    pub version: u16,
    pub address: SocketAddr,
    pub connection: Connection,
    pub signers: Signers,
    local: Arc<Local>,
    lanes: [Lane; Service::ALL.len()],
}

/// Who signed the certificate of each end.
pub(super) struct Signers {
    pub ours: Authority,
    pub theirs: Authority,
}

/// This node's calls to one service.
struct Lane {
    calls: Calls,
    requests: Outbox,
}

/// The replies to one stream's requests. They are dropped when its writer goes.
struct Replies(Arc<Outbox>);

impl Drop for Replies {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl Link {
    pub fn new(
        connection: Connection,
        address: SocketAddr,
        peer: Hello,
        version: u16,
        signers: Signers,
        local: Arc<Local>,
    ) -> Arc<Self> {
        let lane =
            |_| Lane { calls: Calls::default(), requests: Outbox::new(MAX_QUEUED_REQUEST_BYTES) };
        Arc::new(Self {
            peer,
            version,
            address,
            connection,
            signers,
            local,
            lanes: Service::ALL.map(lane),
        })
    }

    /// When two nodes dial each other at once, both ends agree on which connection to use.
    pub fn is_preferred(&self) -> bool {
        self.connection.side().is_client() == (self.local.id < self.peer.id)
    }

    pub fn send(&self, service: Service, request: &[&[u8]], call: Call) {
        let lane = self.lane(service);
        if let Some(number) = lane.calls.begin(call)
            && !lane.requests.push(number, Ok(()), request)
        {
            lane.calls.finish(number, Err(CallError::Overloaded));
        }
    }

    pub fn close(&self, goodbye: Goodbye) {
        goodbye.say(&self.connection);
    }

    /// Carries calls both ways until the connection ends, and says why it did.
    pub async fn run(self: &Arc<Self>) -> ConnectionError {
        let mut work = FuturesUnordered::new();
        work.push(self.connection.closed().map(drop).boxed());
        for service in Service::ALL {
            work.push(self.write_requests(service).map(drop).boxed());
            work.push(self.write_replies().map(drop).boxed());
            work.push(self.lane(service).calls.sweep().boxed());
        }
        work.next().await;
        self.close_if_open();
        self.connection.closed().await
    }

    /// Fails every call that is pending, and any that still arrives.
    pub fn fail_calls(&self, error: &ConnectionError) {
        let error = explain(error);
        for lane in &self.lanes {
            lane.calls.end(&error);
            lane.requests.close();
        }
    }

    /// Streams last as long as their connection, so one that ends sooner was misused.
    fn close_if_open(&self) {
        if self.connection.close_reason().is_none() {
            tracing::warn!("node {} at {} broke the node protocol", self.peer.id, self.address);
            self.close(Goodbye::Malformed);
        }
    }

    fn lane(&self, service: Service) -> &Lane {
        &self.lanes[service as usize]
    }

    async fn write_requests(self: &Arc<Self>, service: Service) -> io::Result<()> {
        let requests = &self.lane(service).requests;
        requests.filled().await;
        let (mut stream, replies) = self.connection.open_bi().await?;
        stream.set_priority(priority(service))?;
        let link = self.clone();
        tokio::spawn(async move {
            let _ = link.read_replies(service, replies).await;
            link.close_if_open();
        });
        stream.write_all(&StreamHeader { service, cluster: self.local.cluster() }.encode()).await?;
        requests.drain_into(stream).await
    }

    async fn read_replies(&self, service: Service, stream: RecvStream) -> io::Result<()> {
        let calls = &self.lane(service).calls;
        let mut frames = FrameReader::new(stream);
        loop {
            frames.fill().await?;
            while let Some(Frame { call, message }) = frames.next()? {
                calls.finish(call, message.map_err(CallError::from));
            }
        }
    }

    /// Serves the next stream that the peer opens.
    async fn write_replies(self: &Arc<Self>) -> io::Result<()> {
        let (stream, mut requests) = self.connection.accept_bi().await?;
        let header = StreamHeader::read(&mut requests).await?;
        stream.set_priority(priority(header.service))?;
        let replies = Replies(Arc::new(Outbox::new(MAX_QUEUED_REPLY_BYTES)));
        let (link, outbox) = (self.clone(), replies.0.clone());
        tokio::spawn(async move {
            let _ = link.read_requests(header, requests, outbox).await;
            link.close_if_open();
        });
        replies.0.drain_into(stream).await
    }

    async fn read_requests(
        &self,
        header: StreamHeader,
        stream: RecvStream,
        replies: Arc<Outbox>,
    ) -> io::Result<()> {
        let (desk, mut burst) = (Desk::new(self.peer.id, replies), Vec::new());
        let mut frames = FrameReader::new(stream);
        loop {
            frames.fill().await?;
            let handler = self.local.handler(header.service, header.cluster);
            while let Some(Frame { call, message }) = frames.next()? {
                burst.push((call, message.map_err(|_| io::ErrorKind::InvalidData)?));
                if burst.len() == BURST {
                    desk.take(&handler, &mut burst).await;
                }
            }
            desk.take(&handler, &mut burst).await;
        }
    }
}

/// Higher goes first, so that no amount of data makes a living node look dead.
fn priority(service: Service) -> i32 {
    match service {
        Service::Gossip => 2,
        Service::Discovery | Service::Metadata => 1,
        Service::Healing => -1,
        _ => 0,
    }
}
