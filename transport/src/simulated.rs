//! A network in memory, for tests. It follows tokio's clock, so it works while that is paused.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use quoit_model::{ClusterId, NodeId};
use quoit_platform::Platform;
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout_at};

use crate::admission::{MAX_MESSAGE_BYTES, Rejection, admit};
use crate::{CallError, Destination, Handler, Network, OnReply, Service};

/// How long a message takes, each way, unless a [`Courier`] says otherwise.
const DELAY: Duration = Duration::from_millis(1);

/// A request or a reply.
#[derive(Clone)]
pub struct Message {
    pub from: NodeId,
    pub to: NodeId,
    pub service: Service,
    pub bytes: Bytes,
}

/// Decides what becomes of each message.
pub trait Courier: Send + Sync {
    /// How long each copy of it takes to arrive. With none, it is lost.
    fn delays(&self, message: &Message) -> Vec<Duration>;
}

/// Starts a task on a node.
type Runner = Arc<dyn Fn(BoxFuture<'static, ()>) + Send + Sync>;

/// Joins nodes to one another.
///
/// A call to a node that is off the network fails at once as unreachable. A message on a link that
/// is cut is lost, so its call times out. Nodes are found by id without [`Network::set_address`].
#[derive(Clone, Default)]
pub struct Hub(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    nodes: BTreeMap<NodeId, Node>,
    cuts: BTreeSet<(NodeId, NodeId, Service)>,
    joins: u64,
    courier: Option<Arc<dyn Courier>>,
    /// Runs the messages that are on their way, which outlast their senders.
    wire: Option<Runner>,
}

struct Node {
    life: u64,
    run: Runner,
    address: SocketAddr,
    cluster: Option<ClusterId>,
    handlers: BTreeMap<Service, Arc<dyn Handler>>,
}

impl Hub {
    pub fn new() -> Self {
        Self::default()
    }

    /// Messages that are on their way are tasks of `wire`, which must be no node's platform.
    pub fn with_courier(courier: Arc<dyn Courier>, wire: &Platform) -> Self {
        let state = State { courier: Some(courier), wire: Some(runner(wire)), ..State::default() };
        Self(Arc::new(Mutex::new(state)))
    }

    /// Puts a node on the network, in place of any that had this id or this address.
    /// It must be called within a tokio runtime, which then delivers what the node sends.
    pub fn join(&self, id: NodeId, address: SocketAddr) -> Arc<dyn Network> {
        self.attach(id, address, ambient_runner())
    }

    /// As [`Hub::join`], but the node's handlers and callbacks freeze and end with its machine.
    pub fn join_on(
        &self,
        platform: &Platform,
        id: NodeId,
        address: SocketAddr,
    ) -> Arc<dyn Network> {
        self.attach(id, address, runner(platform))
    }

    fn attach(&self, id: NodeId, address: SocketAddr, run: Runner) -> Arc<dyn Network> {
        let mut state = self.0.lock();
        state.wire.get_or_insert_with(ambient_runner);
        state.joins += 1;
        let life = state.joins;
        let replaced: Vec<_> =
            state.nodes.extract_if(.., |&old, node| old == id || node.address == address).collect();
        let (cluster, handlers) = (None, BTreeMap::new());
        state.nodes.insert(id, Node { life, run: run.clone(), address, cluster, handlers });
        // Dropping a handler may send a message.
        drop(state);
        drop(replaced);
        Arc::new(Adapter { port: Port { hub: self.clone(), id, life }, run })
    }

    /// Takes a node off the network, as if it was killed, and drops its handlers.
    pub fn leave(&self, id: NodeId) {
        let node = self.0.lock().nodes.remove(&id);
        drop(node);
    }

    /// Loses every message between two nodes.
    pub fn cut(&self, a: NodeId, b: NodeId) {
        self.cut_one_way(a, b);
        self.cut_one_way(b, a);
    }

    /// Loses the requests and replies that `from` sends to `to`.
    pub fn cut_one_way(&self, from: NodeId, to: NodeId) {
        for service in Service::ALL {
            self.cut_service_one_way(from, to, service);
        }
    }

    pub fn cut_service(&self, a: NodeId, b: NodeId, service: Service) {
        self.cut_service_one_way(a, b, service);
        self.cut_service_one_way(b, a, service);
    }

    pub fn cut_service_one_way(&self, from: NodeId, to: NodeId, service: Service) {
        self.0.lock().cuts.insert((from, to, service));
    }

    /// Undoes every cut between two nodes.
    pub fn heal(&self, a: NodeId, b: NodeId) {
        self.0.lock().cuts.retain(|&(from, to, _)| (from, to) != (a, b) && (from, to) != (b, a));
    }

    pub fn heal_all(&self) {
        self.0.lock().cuts.clear();
    }

    /// Calls `deliver` as each copy of a message arrives, unless its link is then cut.
    fn carry(&self, message: Message, deliver: impl Fn(Bytes) + Clone + Send + 'static) {
        let state = self.0.lock();
        let (courier, wire) = (state.courier.clone(), state.wire.clone().expect("set at a join"));
        drop(state);
        for delay in courier.map_or_else(|| vec![DELAY], |courier| courier.delays(&message)) {
            let (hub, deliver) = (self.clone(), deliver.clone());
            let Message { from, to, service, bytes } = message.clone();
            wire(Box::pin(async move {
                sleep(delay).await;
                if !hub.0.lock().cuts.contains(&(from, to, service)) {
                    deliver(bytes);
                }
            }));
        }
    }
}

fn runner(platform: &Platform) -> Runner {
    let background = platform.background.clone();
    Arc::new(move |task| background.run_task(task))
}

fn ambient_runner() -> Runner {
    let runtime = Handle::current();
    Arc::new(move |task| drop(runtime.spawn(task)))
}

/// One life of one node.
#[derive(Clone)]
struct Port {
    hub: Hub,
    id: NodeId,
    life: u64,
}

/// A request, on its way or being answered.
#[derive(Clone)]
struct Call {
    caller: Port,
    cluster: Option<ClusterId>,
    callee: NodeId,
    service: Service,
    /// The first to arrive is the one that counts.
    outcomes: mpsc::UnboundedSender<Result<Bytes, CallError>>,
}

impl Port {
    fn node<'a>(&self, state: &'a mut State) -> Option<&'a mut Node> {
        state.nodes.get_mut(&self.id).filter(|node| node.life == self.life)
    }

    fn dial(
        &self,
        to: Destination,
        service: Service,
        request: Bytes,
        outcomes: mpsc::UnboundedSender<Result<Bytes, CallError>>,
    ) -> Result<(), CallError> {
        if request.len() > MAX_MESSAGE_BYTES {
            return Err(Rejection::TooLarge.into());
        }
        let mut state = self.hub.0.lock();
        let caller = self.node(&mut state);
        let cluster =
            caller.ok_or_else(|| CallError::unreachable("this node has stopped"))?.cluster;
        let found = state.nodes.iter().find(|&(&id, node)| {
            to == Destination::Node(id) || to == Destination::Address(node.address)
        });
        let callee = *found.ok_or_else(not_running)?.0;
        drop(state);

        let call = Call { caller: self.clone(), cluster, callee, service, outcomes };
        let message = Message { from: self.id, to: callee, service, bytes: request };
        self.hub.carry(message, move |request| {
            if let Err(error) = call.arrive(request) {
                _ = call.outcomes.send(Err(error));
            }
        });
        Ok(())
    }
}

impl Call {
    fn arrive(&self, request: Bytes) -> Result<(), CallError> {
        let hub = &self.caller.hub;
        let state = hub.0.lock();
        let node = state.nodes.get(&self.callee).ok_or_else(not_running)?;
        admit(self.service, self.cluster, node.cluster)?;
        let handler = node.handlers.get(&self.service).ok_or(Rejection::NotServed)?.clone();
        let callee = Port { hub: hub.clone(), id: self.callee, life: node.life };
        let (call, run) = (self.clone(), node.run.clone());
        drop(state);
        run(Box::pin(async move {
            let from = call.caller.id;
            handler.handle(from, request, Box::new(move |reply| call.answer(&callee, reply)));
        }));
        Ok(())
    }

    fn answer(self, callee: &Port, reply: &[u8]) {
        let Self { caller, service, outcomes, .. } = self;
        if callee.node(&mut callee.hub.0.lock()).is_none() {
            return;
        }
        let bytes = Bytes::copy_from_slice(reply);
        callee.hub.carry(
            Message { from: callee.id, to: caller.id, service, bytes },
            move |reply| {
                if caller.node(&mut caller.hub.0.lock()).is_some() {
                    _ = outcomes.send(Ok(reply));
                }
            },
        );
    }
}

fn not_running() -> CallError {
    CallError::unreachable("it is not running")
}

/// A node's network: its port, and where its callbacks run.
struct Adapter {
    port: Port,
    run: Runner,
}

impl Network for Adapter {
    fn local_id(&self) -> NodeId {
        self.port.id
    }

    fn send(
        &self,
        to: Destination,
        service: Service,
        request: &[&[u8]],
        timeout: Duration,
        on_reply: OnReply,
    ) {
        let (sender, mut outcomes) = mpsc::unbounded_channel();
        let dialled = self.port.dial(to, service, request.concat().into(), sender.clone());
        let deadline = Instant::now() + timeout;
        (self.run)(Box::pin(async move {
            if let Err(error) = dialled {
                sleep(DELAY).await;
                return on_reply(Err(error));
            }
            let outcome = timeout_at(deadline, outcomes.recv()).await;
            // Until now it kept the channel open, so that a lost message is a timeout.
            drop(sender);
            on_reply(outcome.ok().flatten().unwrap_or(Err(CallError::TimedOut)));
        }));
    }

    fn serve(&self, service: Service, handler: Arc<dyn Handler>) {
        let mut state = self.port.hub.0.lock();
        let replaced =
            self.port.node(&mut state).map(|node| node.handlers.insert(service, handler));
        drop(state);
        drop(replaced);
    }

    fn set_address(&self, _: NodeId, _: SocketAddr) {}

    fn set_cluster(&self, cluster: ClusterId) {
        if let Some(node) = self.port.node(&mut self.port.hub.0.lock()) {
            node.cluster = Some(cluster);
        }
    }
}
