//! How a fresh node comes to be in a cluster: as one of its founders, or by joining.
//!
//! - Only the seed with the lowest address writes a charter, and only once every seed has said
//!   that it is fresh and has the same seeds. So a member among the seeds prevents a second
//!   cluster, even while it is down.
//! - Seeds may change meanwhile. A node says which it is acting on, and takes up no others while
//!   it saves a charter, so two that are among each other's seeds never both write one.
//! - A node that is its own only seed first listens for a cluster that counts it as a member.
//! - A node tells no one of a charter until it has saved it, and never saves another.
//! - A charter names its founders by id, so a wiped founder is a stranger to it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::time::Duration;

use futures::StreamExt;
use quoit_model::{ClusterId, NodeId};
use quoit_transport::{CallError, Destination};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::directory::{CHARTER, FETCHED};
use crate::discovery::{Admission, Discovery, Request, Standing, greet};
use crate::node::Local;
use crate::raft::Log;
use crate::version::first_version;
use crate::{ClusterState, NodeConfig, SeedList, StartError, propose, rpc};

const FIRST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Members call at one another's addresses about once a second.
const LISTEN_FOR: Duration = Duration::from_secs(4);
const REPORT_EVERY: Duration = Duration::from_secs(5);

/// A cluster's id and founders, from which its first state follows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Charter {
    pub cluster_id: ClusterId,
    founders: Vec<(NodeId, NodeConfig)>,
}

impl Charter {
    pub fn first_state(&self) -> ClusterState {
        ClusterState::founded(self.cluster_id, &self.founders)
    }
}

/// Waits, without limit, until this node has a cluster's charter on disk.
pub(crate) async fn enter_cluster(discovery: &Discovery) -> Result<Charter, StartError> {
    let (local, started) = (&*discovery.local, Instant::now());
    let mut next_report = started + Duration::from_secs(1);
    let charter = loop {
        let (seeds, caller) = (local.config.seeds.now(), *discovery.caller.lock());
        *discovery.seeds.lock() = seeds.clone();
        let is_alone = seeds.is_only(local.config.cluster_address) && caller.is_none();
        if is_alone && started.elapsed() < LISTEN_FOR {
            sleep(LISTEN_FOR / 100).await;
            continue;
        }
        let survey = Survey::take(local, seeds, caller).await?;
        if let Some(charter) = survey.act(local).await? {
            break charter;
        }
        if Instant::now() >= next_report {
            next_report = Instant::now() + REPORT_EVERY;
            tracing::info!("waiting for {}", survey.obstacle());
        }
        sleep((started.elapsed() / 10).clamp(FIRST_PAUSE, LONGEST_PAUSE)).await;
    };
    // The charter comes last: a directory that has one has all the rest.
    Log::create(&local.directory).await?;
    local.directory.save(CHARTER, charter.clone()).await?;
    Ok(charter)
}

/// What the other seeds say of themselves.
#[derive(Default)]
struct Survey {
    seeds: SeedList,
    fresh: BTreeMap<SocketAddr, (NodeId, NodeConfig)>,
    /// Fresh ones that have other seeds.
    dissenters: BTreeMap<SocketAddr, SeedList>,
    members: BTreeMap<SocketAddr, ClusterId>,
    silent: BTreeMap<SocketAddr, CallError>,
}

impl Survey {
    async fn take(
        local: &Local,
        seeds: SeedList,
        caller: Option<SocketAddr>,
    ) -> Result<Self, StartError> {
        let mut others = seeds.other_than(local.config.cluster_address);
        others.extend(caller);
        let mut survey = Self { seeds, ..Self::default() };
        let mut answers = greet(local, None, &others, LONGEST_PAUSE * 2);
        while let Some((seed, answer)) = answers.next().await {
            match answer {
                Ok(Standing::Fresh { id, config, seeds }) => {
                    survey.fresh.insert(seed, (id, config));
                    if seeds != survey.seeds {
                        survey.dissenters.insert(seed, seeds);
                    }
                }
                Ok(Standing::Member { cluster, version, .. }) => {
                    local.config.check_reported_version(version)?;
                    survey.members.insert(seed, cluster);
                }
                Err(CallError::Refused(reason)) => {
                    return Err(StartError::SeedRefuses { seed, reason: reason.to_string() });
                }
                Err(error) => drop(survey.silent.insert(seed, error)),
            }
        }
        Ok(survey)
    }

    async fn act(&self, local: &Local) -> Result<Option<Charter>, StartError> {
        let Some((seed, cluster)) = self.members.first_key_value() else {
            return self.draft_charter(local);
        };
        let mut members = self.members.iter();
        if let Some((other, _)) = members.find(|(_, theirs)| *theirs != cluster) {
            return Err(StartError::SeedsInTwoClusters(*seed, *other));
        }
        let Some(charter) = self.fetch_charter(local).await else { return Ok(None) };
        let founder = charter.founders.iter().any(|(id, _)| *id == local.id);
        Ok((founder || self.join(local).await?).then_some(charter))
    }

    async fn fetch_charter(&self, local: &Local) -> Option<Charter> {
        let request = Request::Charter;
        for (seed, cluster) in &self.members {
            let to = Destination::Address(*seed);
            let reply = rpc::call::<_, Charter>(&local.network, to, &request, rpc::TIMEOUT).await;
            if let Some(charter) = reply.ok().filter(|charter| charter.cluster_id == *cluster) {
                return Some(charter);
            }
        }
        None
    }

    fn draft_charter(&self, local: &Local) -> Result<Option<Charter>, StartError> {
        let (seeds, address) = (&self.seeds.addresses, local.config.cluster_address);
        for (&seed, (_, theirs)) in &self.fresh {
            if theirs.cluster_address != seed {
                return Err(StartError::SeedAlias { seed, advertised: theirs.cluster_address });
            }
        }
        if let Some((&seed, theirs)) = self.dissenters.first_key_value() {
            if local.config.seeds.may_change()
                || !theirs.missing.is_empty()
                || !seeds.contains(&address)
            {
                return Ok(None);
            }
            let [ours, theirs] = [seeds, &theirs.addresses].map(|it| it.iter().copied().collect());
            return Err(StartError::SeedsDiffer { seed, ours, theirs });
        }
        let all_answer = self.silent.is_empty() && self.seeds.missing.is_empty();
        if !all_answer || seeds.first().is_some_and(|lowest| *lowest != address) {
            return Ok(None);
        }

        let mut founders = vec![(local.id, local.config.clone())];
        founders.extend(self.fresh.values().cloned());
        let mut names = BTreeSet::new();
        if let Some((_, twin)) = founders.iter().find(|(_, config)| !names.insert(&config.name)) {
            return Err(StartError::FoundersShareName(twin.name.clone()));
        }
        let version = first_version(&founders);
        if let Some((_, it)) = founders.iter().find(|(_, it)| !it.versions.contains(version)) {
            let (name, versions) = (it.name.clone(), it.versions);
            return Err(StartError::FoundersDiffer { name, versions, version });
        }
        let id = uuid::Builder::from_random_bytes(local.platform.random.bytes16()).into_uuid();
        Ok(Some(Charter { cluster_id: ClusterId(id), founders }))
    }

    /// Says whether a seed let this node in.
    async fn join(&self, local: &Local) -> Result<bool, StartError> {
        let request = Request::Join(local.config.clone());
        for seed in self.members.keys() {
            let (to, timeout) = (Destination::Address(*seed), propose::PATIENCE + rpc::TIMEOUT);
            if let Ok(reply) =
                rpc::call::<_, Admission>(&local.network, to, &request, timeout).await
            {
                local.directory.save(FETCHED, reply?).await?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn obstacle(&self) -> String {
        if !self.members.is_empty() {
            return "a quorum of the cluster's voting nodes to let this node join".into();
        }
        let silent = self.silent.iter().map(|(seed, error)| format!("the seed {seed} ({error})"));
        let absent = Vec::from_iter(self.seeds.missing.iter().cloned().chain(silent));
        match self.dissenters.first_key_value() {
            _ if !absent.is_empty() => absent.join(" and "),
            Some((seed, theirs)) => format!(
                "the seed {seed} to have the seeds {:?}, and not {:?}",
                self.seeds.addresses, theirs.addresses
            ),
            None => format!("the seeds {:?} to found the cluster", self.fresh.keys()),
        }
    }
}
