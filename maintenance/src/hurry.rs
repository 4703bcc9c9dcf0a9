//! Follows some peers at once, and not round by round, for work that must have all that they have.

use std::collections::BTreeSet;
use std::time::Duration;

use quoit_model::NodeId;
use tokio::time::sleep;

use crate::Maintenance;
use crate::error::Error;

/// Takes the place of a round in a hurry. It is time enough for most writes to reach all replicas.
pub const SHORT_ROUND: Duration = Duration::from_millis(10);
pub const SHORT_RETRY: Duration = Duration::from_millis(200);

impl Maintenance {
    /// Returns once this node has all that these peers had, at the call, of the data that it is to
    /// have from them. Meanwhile `tell` hears what it waits for.
    pub(crate) async fn match_with(&self, peers: &BTreeSet<NodeId>, tell: impl Fn(Error)) {
        let mut hurry = 0;
        self.hurries.send_modify(|count| {
            *count += 1;
            hurry = *count;
            peers.iter().for_each(|&it| self.peers.lock().entry(it).or_default().hurry = hurry);
        });
        for &peer in peers {
            let mut pause = SHORT_ROUND;
            while self.peer(peer).matched.is_none_or(|it| it.hurry < hurry)
                || !self.progress.lock().of(peer).withheld.is_empty()
            {
                tell(self.why_unmatched(peers, peer));
                sleep(pause).await;
                pause = (pause + pause / 4).min(SHORT_RETRY);
            }
        }
    }

    /// A failure with any peer says more than plain work with the next.
    fn why_unmatched(&self, peers: &BTreeSet<NodeId>, next: NodeId) -> Error {
        let failure = |&peer| Some(self.peer(peer).failure?.of(self.coordinator.name_of(peer)));
        peers.range(next..).find_map(failure).unwrap_or_else(|| {
            let name = self.coordinator.name_of(next);
            Error::Other(match self.progress.lock().of(next) {
                it if it.has_gap => format!("it is comparing all its data with {name}'s"),
                it if !it.withheld.is_empty() => format!("{name} has a damaged file to mend"),
                _ => format!("it is catching up with {name}"),
            })
        })
    }
}
