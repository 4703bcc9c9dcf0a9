//! Raises this node's [`Marks`], from what every member last said of its own.
//!
//! There is no agreement to reach: marks never fall, so an old report is only a low one.

use quoit_replica::Marks;
use quoit_storage::StorageError;
use tokio::time::sleep;

use crate::message::Standing;
use crate::{Maintenance, ROUND};

/// A request that is still under way after this long may be refused. Marks move in steps of this
/// too, so that they are seldom saved.
pub const STEP_SECONDS: u32 = 60;

impl Maintenance {
    pub(crate) async fn keep_raising_marks(&self) {
        loop {
            sleep(ROUND).await;
            if let Err(error) = self.raise_marks().await {
                tracing::debug!("cannot raise the purge horizon: {error}");
            }
        }
    }

    pub(crate) async fn raise_marks(&self) -> Result<(), StorageError> {
        let _turn = self.raising.lock().await;
        let peers: Vec<_> = self.others().into_iter().map(|peer| self.peer(peer)).collect();
        let heard = peers.iter().map(|peer| peer.heard.map(|it| it.1).unwrap_or_default());
        let members: Vec<_> = heard.chain([self.standing()]).collect();
        let fetched = peers.iter().map(|peer| peer.matched.map_or(0, |it| it.sealed)).min();
        let drain_to =
            |time| self.coordinator.hints().drain_to(time).min(self.replica.holds().drain_to(time));

        let old = adopted(self.replica.marks(), &members);
        // Files that are on their way to a gainer may hold values that have since been deleted.
        let marks = match self.state().moving {
            Some(_) => old,
            None => next_marks(old, &members, fetched, drain_to),
        };
        if marks == self.replica.saved_marks() {
            Ok(())
        } else {
            self.replica.raise_marks(marks).await
        }
    }
}

/// Takes over the marks that speak of the whole cluster, from whoever has them highest. So a
/// newcomer starts from where the others are, and its writes and repairs get past their marks.
fn adopted(old: Marks, members: &[Standing]) -> Marks {
    let highest = |mark: fn(&Marks) -> u32| {
        members.iter().map(|it| mark(&it.marks)).fold(mark(&old), u32::max)
    };
    Marks {
        opened: old.opened.max(highest(|it| it.drained)),
        drained: old.drained,
        sealed: highest(|it| it.sealed),
        complete: old.complete.max(highest(|it| it.settled)),
        settled: highest(|it| it.settled),
        horizon: highest(|it| it.horizon),
    }
}

/// `members` includes this node. `fetched` is the lowest `sealed` that a peer had when this node
/// last matched it.
fn next_marks(
    old: Marks,
    members: &[Standing],
    fetched: Option<u32>,
    drain_to: impl FnOnce(u32) -> u32,
) -> Marks {
    let lowest = |mark: fn(&Standing) -> u32| members.iter().map(mark).min().unwrap_or(0);
    // By the slowest clock, so that one which leaps ahead drags nothing after it.
    let behind_all_clocks = (lowest(|it| it.clock) / STEP_SECONDS).saturating_sub(1) * STEP_SECONDS;
    Marks {
        opened: old.opened.max(behind_all_clocks),
        drained: old.drained.max(drain_to(lowest(|it| it.marks.opened))),
        sealed: old.sealed.max(lowest(|it| it.marks.drained)),
        complete: old.complete.max(fetched.unwrap_or(u32::MAX).min(old.sealed)),
        settled: old.settled.max(lowest(|it| it.marks.complete)),
        horizon: old.horizon.max(lowest(|it| it.marks.settled)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: u32 = 86_400;

    /// The horizon of three nodes after ten rounds. The last has these troubles.
    fn horizon(clock: u32, oldest_hint: u32, fetched: u32) -> u32 {
        let mut nodes =
            [10 * DAY, 10 * DAY, clock].map(|clock| Standing { clock, ..Standing::default() });
        for _ in 0..10 {
            let before = nodes;
            let sealed = before.iter().map(|it| it.marks.sealed).min().unwrap();
            for (index, node) in nodes.iter_mut().enumerate() {
                let (oldest_hint, fetched) =
                    if index == 2 { (oldest_hint, fetched) } else { (u32::MAX, u32::MAX) };
                node.marks = next_marks(node.marks, &before, Some(sealed.min(fetched)), |it| {
                    it.min(oldest_hint)
                });
            }
        }
        nodes[0].marks.horizon
    }

    #[test]
    fn a_newcomer_starts_from_the_marks_of_the_cluster() {
        let marks = Marks { opened: 6, drained: 5, sealed: 4, complete: 3, settled: 2, horizon: 1 };
        let members = [Standing { marks, ..Standing::default() }, Standing::default()];
        let expected = Marks { opened: 5, drained: 0, complete: 2, ..marks };
        assert_eq!(adopted(Marks::default(), &members), expected);
        assert_eq!(adopted(marks, &members), marks);
    }

    #[test]
    fn the_horizon_follows_the_node_that_is_furthest_behind() {
        assert_eq!(horizon(10 * DAY, u32::MAX, u32::MAX), 10 * DAY - STEP_SECONDS);
        assert_eq!(horizon(900 * DAY, u32::MAX, u32::MAX), 10 * DAY - STEP_SECONDS);
        assert_eq!(horizon(9 * DAY, u32::MAX, u32::MAX), 9 * DAY - STEP_SECONDS);
        assert_eq!(horizon(10 * DAY, 2 * DAY, u32::MAX), 2 * DAY);
        assert_eq!(horizon(10 * DAY, u32::MAX, 3 * DAY), 3 * DAY);
    }
}
