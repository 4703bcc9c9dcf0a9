//! Carries chitchat's messages over the node's network.
//!
//! An exchange is a Syn, a SynAck and an Ack. The SynAck travels as the reply to the Syn, and an Ack
//! with no news is left out, so an idle exchange is a single call.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use chitchat::transport::{Socket, Transport};
use chitchat::{ChitchatMessage, Serializable};
use parking_lot::Mutex;
use quoit_model::NodeId;
use quoit_transport::{Destination, Handler, Network, Responder, Service};
use tokio::sync::{Notify, mpsc};
use tokio::time::Instant;

use crate::Peers;
use crate::digest::{MAX_MESSAGE_BYTES, decode, lives_in};
use crate::room::Room;

/// A request begins with one of these.
const CHITCHAT: u8 = 0;
const GOODBYE: u8 = 1;
/// The reply is one byte: 1 if the caller counts as up.
pub(crate) const AM_I_UP: u8 = 2;

/// Messages past this many are dropped. Gossip repeats itself.
const QUEUE: usize = 256;
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(5);
const GOODBYE_TIMEOUT: Duration = Duration::from_millis(250);
/// A delta with nothing in it is just its end mark.
const EMPTY_DELTA_BYTES: usize = 1;

/// A node's word that this life of it is over.
pub(crate) struct Goodbye {
    pub node: NodeId,
    pub incarnation: u64,
}

pub(crate) struct Carrier {
    pub network: Arc<dyn Network>,
    /// Notified when chitchat has dealt with a message or begun a round.
    pub stepped: Arc<Notify>,
    goodbyes: mpsc::Sender<Goodbye>,
    peers: Peers,
}

impl Carrier {
    pub fn new(network: Arc<dyn Network>, peers: Peers) -> (Self, mpsc::Receiver<Goodbye>) {
        let (goodbyes, receiver) = mpsc::channel(QUEUE);
        (Self { network, stepped: Arc::default(), goodbyes, peers }, receiver)
    }

    /// A peer that misses it notices the silence instead.
    pub async fn say_goodbye(&self, to: NodeId, incarnation: u64) {
        let request = [&[GOODBYE][..], &incarnation.to_be_bytes()];
        let to = Destination::Node(to);
        let _ = self.network.call(to, Service::Gossip, &request, GOODBYE_TIMEOUT).await;
    }
}

#[async_trait]
impl Transport for Carrier {
    async fn open(&self, _: SocketAddr) -> anyhow::Result<Box<dyn Socket>> {
        let (arrivals, inbox) = mpsc::channel(QUEUE);
        let (goodbyes, peers) = (self.goodbyes.clone(), self.peers.clone());
        let door = Door { arrivals: arrivals.clone(), goodbyes, peers };
        self.network.serve(Service::Gossip, Arc::new(door));
        let (network, stepped) = (self.network.clone(), self.stepped.clone());
        let room = Room::default();
        Ok(Box::new(Exchanges { network, stepped, arrivals, inbox, room, respond: None }))
    }
}

enum Arrival {
    Request(Bytes, Responder),
    Reply(Bytes, SocketAddr),
}

struct Door {
    arrivals: mpsc::Sender<Arrival>,
    goodbyes: mpsc::Sender<Goodbye>,
    peers: Peers,
}

impl Handler for Door {
    fn handle(&self, from: NodeId, request: Bytes, respond: Responder) {
        match request.split_first() {
            Some((&CHITCHAT, message)) if message.len() <= MAX_MESSAGE_BYTES => {
                let _ = self.arrivals.try_send(Arrival::Request(request.slice(1..), respond));
            }
            Some((&GOODBYE, incarnation)) if let Ok(incarnation) = incarnation.try_into() => {
                let incarnation = u64::from_be_bytes(incarnation);
                let _ = self.goodbyes.try_send(Goodbye { node: from, incarnation });
                respond(&[]);
            }
            Some((&AM_I_UP, [])) => respond(&[self.peers.is_up(from).into()]),
            _ => tracing::debug!("node {from} sent gossip that cannot be read"),
        }
    }
}

struct Exchanges {
    network: Arc<dyn Network>,
    stepped: Arc<Notify>,
    arrivals: mpsc::Sender<Arrival>,
    inbox: mpsc::Receiver<Arrival>,
    room: Room,
    /// For the request that chitchat is dealing with. It answers one before it takes the next.
    /// The mutex only makes this `Sync`, as chitchat demands.
    respond: Option<Mutex<Responder>>,
}

impl Exchanges {
    fn reply(&mut self, reply: &[u8]) {
        if let Some(respond) = self.respond.take() {
            respond.into_inner()(reply);
        }
    }

    fn call(&self, to: SocketAddr, message: &[u8]) {
        let arrivals = self.arrivals.clone();
        let on_reply = Box::new(move |reply: Result<Bytes, _>| {
            if let Some(message) = reply.ok().filter(|it| it.len() <= MAX_MESSAGE_BYTES) {
                let _ = arrivals.try_send(Arrival::Reply(message, to));
            }
        });
        let request = [&[CHITCHAT][..], message];
        let to = Destination::Address(to);
        self.network.send(to, Service::Gossip, &request, EXCHANGE_TIMEOUT, on_reply);
    }
}

#[async_trait]
impl Socket for Exchanges {
    async fn send(&mut self, to: SocketAddr, message: ChitchatMessage) -> anyhow::Result<()> {
        match &message {
            ChitchatMessage::Ack { delta } if delta.serialized_len() <= EMPTY_DELTA_BYTES => {}
            ChitchatMessage::Ack { .. } => self.call(to, &message.serialize_to_vec()),
            ChitchatMessage::Syn { .. } => {
                let syn = message.serialize_to_vec();
                if let Some(listed) = lives_in(&syn) {
                    self.room.keep_only(&listed, Instant::now());
                }
                self.call(to, &syn);
            }
            _ => self.reply(&message.serialize_to_vec()),
        }
        Ok(())
    }

    async fn recv(&mut self) -> anyhow::Result<(SocketAddr, ChitchatMessage)> {
        // chitchat's one loop comes back here after each thing that it does.
        self.reply(&[]);
        self.stepped.notify_one();
        while let Some(arrival) = self.inbox.recv().await {
            let (Arrival::Request(bytes, _) | Arrival::Reply(bytes, _)) = &arrival;
            let now = Instant::now();
            let Some(message) = decode(bytes, |life| self.room.admit(life, now)) else { continue };
            let from = match arrival {
                Arrival::Reply(_, from) => from,
                Arrival::Request(_, respond) => {
                    self.respond = Some(Mutex::new(respond));
                    // The answer goes to the responder, so the address is never used.
                    ([0; 4], 0).into()
                }
            };
            return Ok((from, message));
        }
        anyhow::bail!("the inbox has closed")
    }
}
