//! Requests and replies that are values, in postcard.
//!
//! No reply encodes as nothing. So an empty one says that there is no answer, and spares the caller
//! its timeout.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use quoit_model::NodeId;
use quoit_platform::Platform;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{CallError, Destination, Handler, Network, Responder, Service};

pub fn encode(message: impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&message).expect("every message has an encoding")
}

pub fn decode_reply<R: DeserializeOwned>(reply: &[u8]) -> Result<R, CallError> {
    postcard::from_bytes(reply).map_err(|cause| match reply {
        [] => CallError::unreachable("it is not ready, or cannot read the request"),
        _ => CallError::unreachable(&format!("its reply cannot be read: {cause}")),
    })
}

impl dyn Network {
    /// Sends a value, and waits for the one that answers it.
    pub async fn ask<Q: Serialize, R: DeserializeOwned>(
        &self,
        to: Destination,
        service: Service,
        request: &Q,
        timeout: Duration,
    ) -> Result<R, CallError> {
        decode_reply(&self.call(to, service, &[&encode(request)], timeout).await?)
    }

    /// Answers each of a service's requests in a task of its own, with an [encoded](encode) reply.
    /// `answer` itself is called as a [`Handler`] is, so it can see the request's trace.
    pub fn serve_in_tasks<S, Q, F>(
        &self,
        service: Service,
        platform: &Platform,
        server: &Arc<S>,
        answer: impl Fn(Arc<S>, NodeId, Q) -> F + Send + Sync + 'static,
    ) where
        S: Send + Sync + 'static,
        Q: DeserializeOwned + 'static,
        F: Future<Output = Vec<u8>> + Send + 'static,
    {
        let (platform, server) = (platform.clone(), server.clone());
        let handle = move |from: NodeId, request: Bytes, respond: Responder| {
            let Ok(request) = postcard::from_bytes::<Q>(&request) else { return respond(&[]) };
            let reply = answer(server.clone(), from, request);
            platform.spawn(async move {
                let reply = reply.await;
                respond(&reply);
            });
        };
        self.serve(service, Arc::new(HandleWith(handle)));
    }
}

struct HandleWith<F>(F);

impl<F: Fn(NodeId, Bytes, Responder) + Send + Sync> Handler for HandleWith<F> {
    fn handle(&self, from: NodeId, request: Bytes, respond: Responder) {
        (self.0)(from, request, respond);
    }
}

#[cfg(test)]
mod tests {
    use quoit_platform::simulated::Machine;
    use uuid::Uuid;

    use super::*;
    use crate::simulated::Hub;

    #[tokio::test(start_paused = true)]
    async fn a_request_is_answered_and_one_that_cannot_be_read_fails_without_a_timeout() {
        let (hub, machine) = (Hub::new(), Machine::new(0));
        let join = |n: u8| hub.join(NodeId(Uuid::from_u128(n.into())), ([127, 0, 0, n], 1).into());
        let (caller, callee) = (join(1), join(2));
        let add = |base: Arc<u32>, _: NodeId, amount: u32| async move { encode(*base + amount) };
        callee.serve_in_tasks(Service::Discovery, &machine.platform(), &Arc::new(40), add);

        let (to, timeout) = (Destination::Node(callee.local_id()), Duration::from_secs(1));
        let sum = caller.ask::<u32, u32>(to, Service::Discovery, &2, timeout).await;
        assert_eq!(sum, Ok(42));
        let failure = caller.ask::<(), u32>(to, Service::Discovery, &(), timeout).await;
        assert!(matches!(failure, Err(CallError::Unreachable(_))), "{failure:?}");
    }
}
