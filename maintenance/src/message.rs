//! What a node asks its peers. Each message and each reply starts with its sender's epoch.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use quoit_model::data::{Fingerprint, Run};
use quoit_model::key::{Key, KeyRange};
use quoit_model::{Epoch, Generation, NodeId};
use quoit_replica::Marks;
use quoit_storage::Sequence;
use quoit_transport::{Destination, Service, encode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Maintenance;
use crate::error::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered with [`Polled`]. The asker will never again want the arrivals before `saved`.
    Poll { from: Sequence, to: Sequence, saved: Sequence },
    /// Answered with the [`Stretch`] of each of these arrivals of the same page, unless it is lost.
    Locate { from: Sequence, to: Sequence, ids: Vec<Fingerprint> },
    /// Answered with a [`Verdict`] on each of the first copies, and on one at least.
    Compare { expired_by: u32, copies: Vec<(Stretch, Summary)> },
}

/// Part of one table.
pub type Stretch = (Generation, KeyRange);

#[derive(Serialize, Deserialize)]
pub struct Polled {
    pub standing: Standing,
    /// Where its list ended, once it stood so.
    pub end: Sequence,
    /// See [`Progress::breaks`](crate::progress::Progress::breaks).
    pub breaks: u64,
    /// The first of the arrivals asked for that the asker should hold too, and where the next
    /// begin. `None` if those are lost.
    pub page: Option<(Vec<Fingerprint>, Sequence)>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Standing {
    pub clock: u32,
    pub marks: Marks,
    pub has_hints: bool,
    pub behind_seconds: u32,
}

/// What the asker holds of a stretch.
#[derive(Clone, Serialize, Deserialize)]
pub enum Summary {
    /// Of all of it, but for tombstones behind the purge horizon.
    Whole { fingerprint: Fingerprint, horizon: u32 },
    /// Of each row and deletion.
    Parts(Vec<Fingerprint>),
}

#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Same,
    Differs,
    /// The parts that the asker did not name, as far as `cut`.
    Extra {
        run: Run,
        cut: Option<Key>,
        is_damaged: bool,
    },
}

impl Maintenance {
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        peer: NodeId,
        request: Request,
    ) -> Result<T> {
        self.call_on(Service::Healing, peer, request, TIMEOUT).await
    }

    /// Returns once this node has the peer's epoch too, and so knows every table that it named.
    pub(crate) async fn call_on<T: DeserializeOwned>(
        &self,
        service: Service,
        peer: NodeId,
        request: impl Serialize,
        timeout: Duration,
    ) -> Result<T> {
        let message = (self.state().epoch, request);
        let (epoch, reply): (Epoch, Result<T, String>) =
            self.network.ask(Destination::Node(peer), service, &message, timeout).await?;
        self.coordinator.metadata().catch_up(epoch).await.map_err(Error::other)?;
        reply.map_err(Error::Other)
    }

    /// Answers each request of a service in a task of its own, once this node has the asker's epoch.
    pub(crate) fn serve<R: DeserializeOwned + Send + 'static>(
        self: &Arc<Self>,
        service: Service,
        answer: Answer<R>,
    ) {
        let catch_up_and_answer =
            move |this: Arc<Self>, asker: NodeId, (epoch, request): (Epoch, R)| async move {
                if let Err(error) = this.coordinator.metadata().catch_up(epoch).await {
                    return this.encode(Err::<(), _>(Error::other(error)));
                }
                answer(this, asker, request).await
            };
        self.network.serve_in_tasks(service, &self.platform, self, catch_up_and_answer);
    }

    pub(crate) fn encode(&self, reply: Result<impl Serialize>) -> Vec<u8> {
        let reply = reply.map_err(|error| error.to_string());
        encode((self.state().epoch, reply))
    }
}

/// Gives the [encoded](Maintenance::encode) reply to a node's request.
type Answer<R> = fn(Arc<Maintenance>, NodeId, R) -> BoxFuture<'static, Vec<u8>>;
