//! The repair that an operator asks for: the scrub and the sweeps of some tables, now and unpaced.

use std::collections::BTreeMap;
use std::sync::Arc;

use quoit_model::key::token_of;
use quoit_model::{Generation, NodeId};

use crate::Maintenance;
use crate::error::{Error, Result};
use crate::sharing::Channel;
use crate::sweep::Place;

const MAX_ATTEMPTS: u32 = 4;

/// Each table, with its share of the work.
type Shares = BTreeMap<Generation, f64>;

impl Maintenance {
    pub(crate) async fn repair_now(
        self: &Arc<Self>,
        tables: Vec<Generation>,
    ) -> Result<(), String> {
        let _turn = self.repairing.lock().await;
        let (stats, partners) = (self.storage().table_stats(), self.sharing().partners.clone());
        let size = |table| 1.0 + stats.get(&table).map_or(0.0, |it| it.bytes as f64);
        let total: f64 = tables.iter().copied().map(size).sum();
        let shares: Shares = tables.iter().map(|&table| (table, size(table) / total)).collect();
        let stages = 1.0 + partners.len() as f64;
        let show = |stage: usize, part: f64| {
            *self.repair_progress.lock() = Some((stage as f64 + part) / stages)
        };

        let mut checked = 0;
        for file in
            self.storage().files().into_iter().filter(|it| shares.contains_key(&it.generation))
        {
            show(0, (checked as f64 / total).min(1.0));
            checked += file.size();
            _ = self.blocking(move |_| file.verify()).await;
        }
        let mut failures = self.mend_all(|table| shares.contains_key(&table)).await;
        for (index, &peer) in partners.iter().enumerate() {
            if let Err(error) = self.sweep_now(peer, &shares, |part| show(1 + index, part)).await {
                failures.push(format!(
                    "cannot compare with {}: {error}",
                    self.coordinator.name_of(peer)
                ));
            }
        }
        *self.repair_progress.lock() = None;
        if failures.is_empty() { Ok(()) } else { Err(failures.join("; ")) }
    }

    async fn sweep_now(
        self: &Arc<Self>,
        peer: NodeId,
        shares: &Shares,
        show: impl Fn(f64),
    ) -> Result<()> {
        let (mut next, mut attempts) = (Some(Place::start()), 0);
        while let Some(place) = &next {
            let passed: f64 = shares.range(..place.generation).map(|(_, share)| share).sum();
            let round_the_ring = token_of(&place.key).to_offset() as f64 / u64::MAX as f64;
            show(passed + round_the_ring * shares.get(&place.generation).unwrap_or(&0.0));
            match self
                .sweep_some(peer, place, Channel::Sweep, |it| shares.contains_key(&it), usize::MAX)
                .await
            {
                Ok((place, _)) => (next, attempts) = (place, 0),
                Err(_) if !self.coordinator.is_up(peer) => return Err(Error::other("it is down")),
                Err(error) if attempts == MAX_ATTEMPTS => return Err(error),
                Err(_) => {
                    attempts += 1;
                    tokio::time::sleep(crate::ROUND * attempts).await;
                }
            }
        }
        Ok(())
    }
}
