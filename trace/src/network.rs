//! Takes a trace from node to node.
//!
//! A message that is sent within a span goes to [`Service::Traced`], behind a head that names its
//! own service and the span. So no other message has a byte to spare for tracing.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Weak};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::RwLock;
use quoit_model::{ClusterId, NodeId};
use quoit_transport::{Destination, Handler, Network, OnReply, Responder, Service};

use crate::{Context, Role, Span, Tracer};

/// Those that work for clients' requests, and their spans' names.
const SERVICES: [(Service, &str); 7] = [
    (Service::Data, "data request"),
    (Service::Errand, "errand"),
    (Service::Paxos, "Paxos request"),
    (Service::Update, "update request"),
    (Service::BatchLog, "batch log request"),
    (Service::Index, "index request"),
    (Service::Admin, "admin request"),
];

/// A service's number, as in a stream's header, and the caller's span.
type Head = (u8, Context);

pub struct TracedNetwork {
    inner: Arc<dyn Network>,
    receiver: Arc<Receiver>,
}

struct Receiver {
    tracer: Arc<Tracer>,
    /// The inner network owns them, and lets them go when it stops.
    handlers: RwLock<BTreeMap<Service, Weak<dyn Handler>>>,
}

impl TracedNetwork {
    pub fn new(inner: Arc<dyn Network>, tracer: Arc<Tracer>) -> Arc<Self> {
        let receiver = Arc::new(Receiver { tracer, handlers: RwLock::default() });
        inner.serve(Service::Traced, receiver.clone());
        Arc::new(Self { inner, receiver })
    }
}

impl Network for TracedNetwork {
    fn send(
        &self,
        to: Destination,
        service: Service,
        request: &[&[u8]],
        timeout: Duration,
        on_reply: OnReply,
    ) {
        if let Destination::Node(node) = to
            && let Some((_, name)) = SERVICES.iter().find(|it| it.0 == service)
            && let mut span = Span::child_as(Role::Call(node), name)
            && let Some(record) = span.record()
        {
            let head = postcard::to_stdvec::<Head>(&(service as u8, record.context));
            let head = head.expect("a plain value");
            let on_reply: OnReply = Box::new(move |reply| {
                span.end(reply.as_ref().err());
                on_reply(reply);
            });
            let request = [&[&head[..]], request].concat();
            return self.inner.send(to, Service::Traced, &request, timeout, on_reply);
        }
        self.inner.send(to, service, request, timeout, on_reply);
    }

    fn serve(&self, service: Service, handler: Arc<dyn Handler>) {
        self.receiver.handlers.write().insert(service, Arc::downgrade(&handler));
        self.inner.serve(service, handler);
    }

    fn local_id(&self) -> NodeId {
        self.inner.local_id()
    }

    fn set_address(&self, node: NodeId, address: SocketAddr) {
        self.inner.set_address(node, address);
    }

    fn set_cluster(&self, cluster: ClusterId) {
        self.inner.set_cluster(cluster);
    }
}

impl Handler for Receiver {
    /// A request for a service that has not started goes unanswered.
    fn handle(&self, from: NodeId, request: Bytes, respond: Responder) {
        let Ok(((number, caller), rest)) = postcard::take_from_bytes::<Head>(&request) else {
            return;
        };
        let Some((service, name)) = SERVICES.iter().find(|it| it.0 as u8 == number) else { return };
        let Some(handler) = self.handlers.read().get(service).and_then(Weak::upgrade) else {
            return;
        };
        let span = Span::open(&self.tracer, caller, Role::Answer(from), name);
        span.lend(|span| {
            let respond = move |reply: &[u8]| {
                drop(span);
                respond(reply);
            };
            handler.handle(from, request.slice_ref(rest), Box::new(respond));
        });
    }
}
