//! Follows one request through the nodes that work on it.
//!
//! A [`Tracer`] opens a request's first [`Span`], if it is to be traced. While code runs within a
//! span, [`Span::child`] opens others, and [`TracedNetwork`] takes them to other nodes. Each node
//! keeps or exports its own. Outside a span, either costs one look at a thread-local.

mod network;
mod parent;
mod record;
mod sessions;
mod span;
mod tracer;

pub use network::TracedNetwork;
pub use parent::{Parent, Wish};
pub use record::{Context, Record, Role};
pub use span::Span;
pub use tracer::{Sampling, Tracer};
