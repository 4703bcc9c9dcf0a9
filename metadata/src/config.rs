use std::collections::BTreeSet;
use std::net::SocketAddr;

use quoit_ring::WEIGHTS;
use quoit_transport::Versions;
use serde::{Deserialize, Serialize};

use crate::{Member, Seeds, StartError};

/// What the operator says of a node, and what its build speaks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeConfig {
    /// A member keeps the one that it joined with. A fresh node with a dead member's replaces it.
    pub name: String,
    pub datacenter: String,
    pub rack: String,
    pub weight: f64,
    /// Where other nodes reach this one. It is a founder if this is among its seeds.
    pub cluster_address: SocketAddr,
    pub cql_address: SocketAddr,
    /// [`Versions::THIS_BUILD`], unless a test plays another release.
    pub versions: Versions,
    /// With none, a fresh node is a cluster of one.
    #[serde(skip)]
    pub seeds: Seeds,
}

impl NodeConfig {
    pub(crate) fn check(&self) -> Result<(), StartError> {
        let labels = [("name", &self.name), ("datacenter", &self.datacenter), ("rack", &self.rack)];
        if let Some((setting, _)) = labels.iter().find(|(_, text)| !(1..=255).contains(&text.len()))
        {
            return Err(StartError::Label(setting));
        }
        if !WEIGHTS.contains(&self.weight) {
            return Err(StartError::Weight(self.weight));
        }
        Ok(())
    }

    /// Refuses a change to what decided the node's place on the ring.
    pub(crate) fn check_against(&self, member: &Member) -> Result<(), StartError> {
        let settings = [
            ("datacenter", member.datacenter.clone(), self.datacenter.clone()),
            ("rack", member.rack.clone(), self.rack.clone()),
        ];
        match settings.into_iter().find(|(_, agreed, given)| agreed != given) {
            Some((setting, agreed, given)) => Err(StartError::Changed { setting, agreed, given }),
            None if [member.weight, member.first_weight].contains(&self.weight) => Ok(()),
            None => Err(StartError::WeightChanged { agreed: member.weight, given: self.weight }),
        }
    }

    pub(crate) fn other_seeds(&self) -> BTreeSet<SocketAddr> {
        self.seeds.now().other_than(self.cluster_address)
    }
}
