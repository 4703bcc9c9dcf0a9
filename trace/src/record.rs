//! What is known of a span. None of it holds a client's values.

use quoit_model::NodeId;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// What a span hands down to its children, on any node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Context {
    pub trace: u128,
    pub span: u64,
    /// Under which the spans are kept. One trace may hold many requests, each with its own.
    pub session: Option<Uuid>,
    pub is_exported: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// A client's request, at its coordinator.
    Request,
    /// From sending a message to this node until its reply.
    Call(NodeId),
    /// From receiving a message from this node until replying.
    Answer(NodeId),
    Work,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub context: Context,
    pub parent: Option<u64>,
    pub role: Role,
    pub name: String,
    /// In Unix microseconds, by its own node's clock.
    pub start: i64,
    /// `None` until it has ended.
    pub micros: Option<i64>,
    pub attributes: Vec<(String, String)>,
    pub failure: Option<String>,
}

impl Record {
    pub fn end(&self) -> Option<i64> {
        Some(self.start + self.micros?)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|it| it.0 == name).map(|it| &it.1[..])
    }
}
