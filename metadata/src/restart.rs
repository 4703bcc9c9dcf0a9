//! A member's first words with the others: where is everyone, and what has it missed?

use std::collections::BTreeSet;
use std::time::Duration;

use futures::StreamExt;
use quoit_transport::CallError;
use tokio::time::{Instant, sleep};

use crate::StartError;
use crate::discovery::{Standing, greet};
use crate::node::Node;

/// How long members that are down can delay a start.
const PATIENCE: Duration = Duration::from_millis(300);
const RETRY: Duration = Duration::from_millis(10);

impl Node {
    /// Calls at the seeds and at the members' last addresses, and catches up with whoever answers.
    /// Fails if more seeds disown this node's cluster than members vouch for it, or if the
    /// cluster has passed the versions that this build speaks.
    pub async fn find_members(&self) -> Result<(), StartError> {
        let (local, ours) = (&*self.local, self.charter.cluster_id);
        let seeds = local.config.other_seeds();
        let mut unanswered = seeds.clone();
        unanswered.extend(self.published.get().members.values().map(|m| m.cluster_address));
        unanswered.remove(&local.config.cluster_address);

        let deadline = Instant::now() + PATIENCE;
        let (mut found, mut objections) = (BTreeSet::from([local.id]), Vec::new());
        while !unanswered.is_empty() && Instant::now() < deadline {
            let mut answers = greet(local, Some(ours), &unanswered, deadline - Instant::now());
            while let Some((address, answer)) = answers.next().await {
                let objection = match answer {
                    Ok(Standing::Member { cluster: theirs, .. }) if theirs != ours => {
                        Some(StartError::OtherCluster { seed: address, ours, theirs })
                    }
                    Err(CallError::Refused(reason)) => {
                        Some(StartError::SeedRefuses { seed: address, reason: reason.to_string() })
                    }
                    Ok(Standing::Member { id, version, epoch, .. }) => {
                        local.config.check_reported_version(version)?;
                        found.insert(id);
                        local.network.set_address(id, address);
                        if epoch > self.published.get().epoch {
                            self.fetch(id, epoch).await;
                        }
                        None
                    }
                    Ok(Standing::Fresh { .. }) => None,
                    Err(_) => continue,
                };
                unanswered.remove(&address);
                match objection {
                    Some(objection) if seeds.contains(&address) => objections.push(objection),
                    Some(StartError::SeedRefuses { reason, .. }) => {
                        tracing::warn!("the member at {address} refuses this node: {reason}")
                    }
                    _ => {}
                }
            }
            if !unanswered.is_empty() {
                sleep(RETRY).await;
            }
        }
        let supporters = found.len() - 1;
        objections.into_iter().nth(supporters).map_or(Ok(()), Err)
    }
}
