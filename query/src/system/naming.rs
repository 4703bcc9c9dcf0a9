//! Finds the node that an operator means.

use quoit_model::NodeId;

use super::{Node, Topology};
use crate::Error;

/// As many digits of an id as status shows.
const SHORT_ID: usize = 8;

impl Node<'_> {
    fn short_id(&self) -> String {
        self.id.0.to_string()[..SHORT_ID].into()
    }

    fn is_called(&self, text: &str) -> bool {
        let is_at = |address: std::net::SocketAddr| {
            text.parse() == Ok(address) || text.parse() == Ok(address.ip())
        };
        self.member.name == text
            || is_at(self.cql_address)
            || is_at(self.cluster_address)
            || text.len() >= SHORT_ID && self.id.0.to_string().starts_with(&text.to_lowercase())
    }
}

impl Topology<'_> {
    /// By its name, its address with or without a port, or its id or the start of that.
    pub(crate) fn find(&self, text: &str) -> Result<NodeId, Error> {
        only(text, &self.called(text))
    }

    /// As [`Self::find`], where a running node would be refused. So a name that a dead node shares
    /// with its replacement means the dead one.
    pub(crate) fn find_silent(&self, text: &str) -> Result<NodeId, Error> {
        let called = self.called(text);
        match Vec::from_iter(called.iter().filter(|node| !node.up))[..] {
            [node] if node.member.is_dead() => Ok(node.id),
            _ => only(text, &called),
        }
    }

    /// What to call a node in a command: its name, if that is plain and means no other.
    pub(super) fn handle(&self, node: &Node) -> String {
        let name = &node.member.name;
        let is_plain = !name.starts_with('-')
            && name.chars().all(|it| it.is_ascii_alphanumeric() || ".:_-".contains(it));
        if is_plain && self.called(name).len() == 1 { name.clone() } else { node.short_id() }
    }

    fn called(&self, text: &str) -> Vec<&Node<'_>> {
        self.nodes.iter().filter(|node| node.is_called(text)).collect()
    }
}

fn only(text: &str, candidates: &[&Node]) -> Result<NodeId, Error> {
    let text: String = text.chars().take(255).collect();
    let describe = |node: &&Node| {
        let health = if node.up { "up" } else { "down" };
        format!("{} ({} at {}, {health})", node.id.0, node.member.name, node.cql_address)
    };
    match candidates {
        [node] => Ok(node.id),
        [] => Err(Error::invalid(format!(
            "no node has the name, id or address {text:?}: `quoit admin status` lists them"
        ))),
        _ => Err(Error::invalid(format!(
            "{text:?} fits more than one node, so give an id: {}",
            Vec::from_iter(candidates.iter().map(describe)).join(", or ")
        ))),
    }
}
