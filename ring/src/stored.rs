//! A ring as it is saved and sent: each node once, with its tokens.

use std::collections::BTreeMap;

use quoit_model::{NodeId, Token};
use serde::{Deserialize, Serialize};

use crate::{Node, Ring};

#[derive(Serialize, Deserialize)]
pub(crate) struct Stored(BTreeMap<NodeId, (Node, Vec<Token>)>);

impl From<Ring> for Stored {
    fn from(ring: Ring) -> Self {
        let mut nodes =
            BTreeMap::from_iter(ring.nodes.iter().map(|(id, it)| (*id, (it.clone(), vec![]))));
        for (token, id) in ring.tokens() {
            nodes.entry(id).and_modify(|(_, tokens)| tokens.push(token));
        }
        Self(nodes)
    }
}

impl From<Stored> for Ring {
    fn from(Stored(nodes): Stored) -> Self {
        let owners = nodes.iter().flat_map(|(id, (_, tokens))| tokens.iter().map(|it| (*it, *id)));
        let owners = owners.collect();
        Self::new(nodes.into_iter().map(|(id, (node, _))| (id, node)).collect(), owners)
    }
}
