//! Authenticated messages between nodes.

mod admission;
mod network;
pub mod simulated;

pub use network::{CallError, Destination, Handler, Network, OnReply, Responder, Service};
