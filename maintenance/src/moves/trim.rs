//! Drops the data that the layout in force does not give this node.
//!
//! Besides ending a move, it runs at each start and whenever the ring comes to rest. Left where it
//! is, such data would miss the deletes that follow, and bring their rows back if its range returned.

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_metadata::Step;
use quoit_storage::Arrival;

use super::Stage;
use crate::Maintenance;
use crate::error::{Error, Result};
use crate::sharing::{held, likeness};

impl Maintenance {
    pub(super) async fn trim(self: &Arc<Self>) -> Result<()> {
        self.refile(Self::drop_foreign).await
    }

    async fn drop_foreign(self: Arc<Self>) -> Result<()> {
        let state = self.state();
        let may_have_gained = |it: Stage| (Step::Copy..Step::Switch).contains(&it.step);
        // A node that was given up for dead may have the last copy of something.
        if Stage::of(&state).is_some_and(may_have_gained) || !state.is_living(self.local) {
            return Ok(());
        }
        let (mut known, mut dropped) = (BTreeMap::new(), BTreeMap::new());
        let drop_all = async {
            for (table, policy) in state.stored() {
                let own = || held(&policy.placement, self.local);
                let foreign = known.entry(likeness(policy)).or_insert_with(|| own().complement());
                if foreign.is_empty() {
                    continue;
                }
                let had_rows = self.replica.drop_ranges(*table, foreign).await;
                // A failure may have come after the drop.
                if !matches!(had_rows, Ok(false)) {
                    dropped.insert(*table, foreign.clone());
                }
                had_rows.map_err(Error::other)?;
            }
            Ok(())
        };
        let outcome = drop_all.await;
        if !dropped.is_empty() {
            self.replica.activity().tables_trimmed.add(dropped.len());
            let is_dropped = move |it: &Arrival| {
                dropped.get(&it.generation).is_some_and(|ranges| ranges.contains(it.token()))
            };
            self.blocking(|this| this.seen.lock().forget(this.storage(), is_dropped)).await;
        }
        outcome
    }
}
