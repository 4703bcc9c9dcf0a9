//! The version that the cluster runs at. No node says or stores anything that is newer.
//!
//! - It rises only when an operator asks, and never falls. Until then any node may go back to a
//!   release that speaks it.
//! - Applying a rise reads only the agreed state, so every build comes to the same outcome.
//! - A node starts without a quorum, so it may go back just as the version rises. It stops when it
//!   hears of that: from the log, or from a greeting if it can no longer read the log.

use futures::future::join_all;
use quoit_model::NodeId;
use quoit_transport::Versions;

use crate::node::{Node, Request};
use crate::{ClusterState, Member, NodeConfig, RingRefusal, WrongVersion};

/// The highest that no founder is too old for.
pub(crate) fn first_version(founders: &[(NodeId, NodeConfig)]) -> u16 {
    founders.iter().map(|(_, config)| config.versions.highest).min().unwrap_or(1)
}

impl NodeConfig {
    pub(crate) fn check_version(&self, cluster: u16) -> Result<(), WrongVersion> {
        match self.versions.contains(cluster) {
            true => Ok(()),
            false => Err(WrongVersion { cluster, release: self.versions }),
        }
    }

    /// For a version that another member reports. It may lag, so only a high one proves anything.
    pub(crate) fn check_reported_version(&self, cluster: u16) -> Result<(), WrongVersion> {
        self.check_version(cluster.max(self.versions.lowest))
    }
}

impl ClusterState {
    pub(crate) fn with_version(&self, version: u16) -> Result<Self, RingRefusal> {
        let living = self.members.values().filter(|member| !member.is_dead());
        check_all_speak(version, living.map(|member| (member, member.versions)))?;
        let mut next = self.successor();
        next.version = version;
        Ok(next)
    }
}

fn check_all_speak<'a>(
    wanted: u16,
    mut members: impl Iterator<Item = (&'a Member, Versions)>,
) -> Result<(), RingRefusal> {
    match members.find(|(_, versions)| !versions.contains(wanted)) {
        Some((member, versions)) => {
            Err(RingRefusal::OldRelease { node: member.name.clone(), versions, wanted })
        }
        None => Ok(()),
    }
}

impl Node {
    pub fn check_version(&self) -> Result<(), WrongVersion> {
        self.local.config.check_version(self.published.get().version)
    }

    /// The highest version that any living member speaks, if all of them do. Each is asked, since
    /// one that has just gone back to an older release may not yet have had that agreed.
    pub async fn newest_version(&self) -> Result<u16, RingRefusal> {
        let state = self.published.get().clone();
        let mut living = Vec::from_iter(state.members.keys().copied());
        living.retain(|id| state.is_living(*id));
        let answers = join_all(living.iter().map(|id| self.versions_of(*id)).collect::<Vec<_>>());
        let answers = answers.await;
        let mut running = Vec::new();
        for (id, answer) in living.iter().zip(answers) {
            let member = &state.members[id];
            let versions =
                answer.ok_or_else(|| RingRefusal::UnknownRelease(member.name.clone()))?;
            running.push((member, versions));
        }
        let newest = running.iter().map(|(_, it)| it.highest).max().unwrap_or(state.version);
        check_all_speak(newest, running.into_iter())?;
        Ok(newest)
    }

    async fn versions_of(&self, id: NodeId) -> Option<Versions> {
        if id == self.local.id {
            return Some(self.local.config.versions);
        }
        self.call(id, &Request::Versions).await.ok()
    }

    /// Notes the version that another member says the cluster is at.
    pub fn hear_of_version(&self, version: u16) {
        if self.local.config.check_reported_version(version).is_err() {
            self.unspoken_version.send_replace(Some(version));
        }
    }

    /// Returns once the cluster is at a version that this build does not speak.
    pub async fn outgrown(&self) -> WrongVersion {
        let release = self.local.config.versions;
        let (mut states, mut reports) =
            (self.published.subscribe(), self.unspoken_version.subscribe());
        loop {
            let agreed = states.borrow_and_update().version;
            let cluster = reports.borrow_and_update().unwrap_or(agreed);
            if !release.contains(cluster) {
                return WrongVersion { cluster, release };
            }
            // `self` holds both senders, so neither channel closes.
            tokio::select! {
                biased;
                _ = states.changed() => {}
                _ = reports.changed() => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use quoit_model::ClusterId;
    use uuid::Uuid;

    use super::*;
    use crate::proposal::{Command, Ledger, Proposal, Refusal};

    #[test]
    fn the_log_raises_the_version_by_what_was_agreed_and_never_lowers_it() {
        let (id, address) = (NodeId::default(), ([127, 0, 0, 1], 7042).into());
        let config = NodeConfig {
            name: "only".into(),
            datacenter: "dc".into(),
            rack: "rack".into(),
            weight: 1.0,
            cluster_address: address,
            cql_address: address,
            versions: Versions::new(1, 1),
            seeds: Default::default(),
        };
        let first = ClusterState::founded(ClusterId::default(), &[(id, config)]);
        let (mut ledger, mut number) = (Ledger::new(Arc::new(first)), 0);
        let mut apply = |command| {
            number += 1;
            let (id, made_at) = (Uuid::from_u128(number), ledger.state.epoch);
            let outcome = ledger.apply(Proposal { id, made_at, command });
            (outcome.refusal, ledger.state.version)
        };
        let early = apply(Command::Upgrade(900));
        assert!(matches!(early, (Some(Refusal::Ring(RingRefusal::OldRelease { .. })), 1)));

        // This build speaks no such version, and that must make no difference.
        let versions = Versions::new(1, 900);
        apply(Command::Announce { id, cluster: address, cql: address, versions });
        assert_eq!(apply(Command::Upgrade(900)), (None, 900));
        assert_eq!(apply(Command::Upgrade(1)), (None, 900));
    }
}
