//! Authenticated messages between nodes.
//!
//! The rest of a node sees only a [`Network`]. [`QuicNetwork`] is the real one, and
//! `docs/node-protocol.md` says what it puts on the wire.

mod admission;
mod network;
mod quic;
pub mod simulated;
mod typed;
mod versions;

pub use network::{CallError, Destination, Handler, Network, OnReply, Responder, Service};
pub use quic::{BindError, ClusterSecret, QuicConfig, QuicNetwork, SecretError};
pub use typed::{decode_reply, encode};
pub use versions::Versions;
