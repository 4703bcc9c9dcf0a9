//! The metadata's requests, and the tasks that answer them until the node stops.

use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use quoit_model::NodeId;
use quoit_transport::{CallError, Destination, Handler, Network, Responder, Service};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::tasks::Tasks;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) trait Request: Serialize + DeserializeOwned + Send + Sync + 'static {
    const SERVICE: Service;
}

pub(crate) trait Server: Send + Sync + 'static {
    type Request: Request;

    /// The encoded reply, or `None` if this node cannot answer now.
    fn answer(
        &self,
        from: NodeId,
        request: Self::Request,
    ) -> impl Future<Output = Option<Vec<u8>>> + Send;
}

pub(crate) async fn call<Q: Request, R: DeserializeOwned>(
    network: &Arc<dyn Network>,
    to: Destination,
    request: &Q,
    timeout: Duration,
) -> Result<R, CallError> {
    network.ask(to, Q::SERVICE, request, timeout).await
}

/// Answers each request in a task. The network is left holding nothing that keeps a node alive.
pub(crate) fn serve<S: Server>(network: &dyn Network, tasks: &Arc<Tasks>, server: &Arc<S>) {
    let door = Door { tasks: Arc::downgrade(tasks), server: Arc::downgrade(server) };
    network.serve(S::Request::SERVICE, Arc::new(door));
}

struct Door<S> {
    tasks: Weak<Tasks>,
    server: Weak<S>,
}

impl<S: Server> Handler for Door<S> {
    fn handle(&self, from: NodeId, request: Bytes, respond: Responder) {
        let (Some(tasks), Some(server)) = (self.tasks.upgrade(), self.server.upgrade()) else {
            return respond(&[]);
        };
        tasks.spawn(async move {
            let Ok(request) = postcard::from_bytes(&request) else { return respond(&[]) };
            respond(&server.answer(from, request).await.unwrap_or_default());
        });
    }
}
