//! Authenticated messages between nodes.

mod network;

pub use network::{CallError, Destination, Handler, Network, OnReply, Responder, Service};
