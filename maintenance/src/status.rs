//! How this node stands, for its peers and for operators.

use std::time::Duration;

use quoit_model::NodeId;
use quoit_replica::Healing;

use crate::Maintenance;
use crate::follow::Peer;
use crate::horizon::STEP_SECONDS;
use crate::message::Standing;

/// A peer that is this late with an answer, or this far behind, is not well.
const LATE: Duration = Duration::from_secs(5);
const SLOW_CLOCK_SECONDS: u32 = 300;

impl Maintenance {
    pub(crate) fn peer(&self, peer: NodeId) -> Peer {
        self.peers.lock().get(&peer).cloned().unwrap_or_default()
    }

    pub(crate) fn standing(&self) -> Standing {
        Standing {
            clock: self.now(),
            marks: self.replica.saved_marks(),
            has_hints: self.coordinator.hints().bytes() > 0,
            behind_seconds: self.behind_seconds(),
        }
    }

    pub(crate) fn healing(&self) -> Healing {
        let state = self.state();
        let troubles = state.members.keys().filter_map(|&node| {
            Some(format!("{} {}", self.coordinator.name_of(node), self.trouble_of(node)?))
        });
        let moving = state.moving.as_ref().map(|_| "data is being moved".to_owned());
        let causes = Vec::from_iter(troubles.chain(moving));
        Healing {
            hint_bytes: self.coordinator.hints().bytes(),
            behind_seconds: self.behind_seconds(),
            horizon: self.replica.saved_marks().horizon,
            held_back_by: (!causes.is_empty()).then(|| causes.join("; ")),
            repair_progress: *self.repair_progress.lock(),
            moving: self.moves.report(),
        }
    }

    /// Whether every node that shares data with this one has all its writes.
    pub(crate) fn is_all_current(&self) -> bool {
        let is_current =
            |node| self.standing_of(node).is_some_and(|it| !it.has_hints && !is_behind(&it));
        self.sharing().partners.iter().copied().chain([self.local]).all(is_current)
    }

    /// Whether every living member has lately said that it holds no hints.
    pub(crate) fn is_free_of_hints(&self) -> bool {
        let state = self.state();
        let mut living = state.members.iter().filter(|(_, member)| !member.is_dead());
        living.all(|(&node, _)| self.standing_of(node).is_some_and(|it| !it.has_hints))
    }

    fn behind_seconds(&self) -> u32 {
        let uptime = self.started.elapsed().as_secs() as u32;
        let lag = |&peer: &NodeId| match (self.peer(peer).matched, self.replica.marks().complete) {
            (Some(moment), _) => moment.at.elapsed().as_secs() as u32,
            (None, 0) => uptime,
            // Even a healthy node's mark trails its clock by up to two steps.
            (None, complete) => self.now().saturating_sub(complete + 2 * STEP_SECONDS).max(uptime),
        };
        self.sharing()
            .partners
            .iter()
            .filter(|&&peer| self.coordinator.is_up(peer))
            .map(lag)
            .max()
            .unwrap_or(0)
    }

    /// `None` if it has not answered lately.
    fn standing_of(&self, node: NodeId) -> Option<Standing> {
        if node == self.local {
            return Some(self.standing());
        }
        let (at, standing) = self.peer(node).heard?;
        (at.elapsed() < self.poll_interval(node) + LATE).then_some(standing)
    }

    /// How a member holds the horizon back, if it does.
    fn trouble_of(&self, node: NodeId) -> Option<&'static str> {
        match self.standing_of(node).filter(|_| self.coordinator.is_up(node)) {
            None => Some("does not answer"),
            Some(it) if it.has_hints => Some("holds hints"),
            Some(it) if is_behind(&it) => Some("is catching up"),
            Some(it) if it.clock + SLOW_CLOCK_SECONDS < self.now() => Some("has a slow clock"),
            Some(it) if it.marks.opened == 0 && self.replica.marks().opened > 0 => {
                Some("has not yet heard from every node")
            }
            Some(it) if it.marks.opened + 2 * SLOW_CLOCK_SECONDS < self.replica.marks().opened => {
                Some("cannot reach every node, or cannot write to its disk")
            }
            Some(_) => None,
        }
    }
}

fn is_behind(standing: &Standing) -> bool {
    u64::from(standing.behind_seconds) >= LATE.as_secs()
}
