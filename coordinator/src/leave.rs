//! What a node must be rid of before it leaves: its hints, and the batches that it has logged.
//!
//! From the moment that it is off the ring it takes no more of either, and the usual tasks pass on
//! those that it has. They go to replicas, not to another keeper: that one may have promised that
//! it holds nothing so old.

use std::sync::atomic::Ordering::Acquire;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::Coordinator;

const PATIENCE: Duration = Duration::from_secs(2);
const INTERVAL: Duration = Duration::from_millis(20);

impl Coordinator {
    /// Returns once this node, which is leaving, has no duty left. After a short while it says
    /// instead what it is waiting for, and may be called again.
    pub async fn hand_over(&self) -> Result<(), String> {
        let deadline = Instant::now() + PATIENCE;
        while let Some(duty) = self.duty() {
            if Instant::now() >= deadline {
                return Err(duty);
            }
            sleep(INTERVAL).await;
        }
        Ok(())
    }

    fn duty(&self) -> Option<String> {
        if !self.replica.is_departing() {
            return Some("it has not left the ring".into());
        }
        if !self.knows_its_batches.load(Acquire) {
            return Some("it is reading its log of batches".into());
        }
        if let count @ 1.. = self.replica.batches_open_since(Instant::now()).len() {
            return Some(format!("it has logged batches to finish ({count})"));
        }
        let names = Vec::from_iter(self.hints.addressees().into_iter().map(|it| self.name_of(it)));
        let hints = || format!("no replica has yet taken its hints for {}", names.join(", "));
        (!names.is_empty()).then(hints)
    }
}
