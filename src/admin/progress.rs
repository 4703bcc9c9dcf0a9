//! The progress bar of `quoit admin repair`.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::client::Client;

const STEPS: f64 = 1000.0;
const POLL_INTERVAL: Duration = Duration::from_millis(250);

/// Draws the bar, if standard error is a terminal, until `repair` ends.
pub async fn show_during<T>(repair: impl Future<Output = T>, watcher: Client) -> T {
    let style = ProgressStyle::with_template("Repairing {wide_bar} {percent}% ({elapsed})");
    let bar = ProgressBar::new(STEPS as u64)
        .with_style(style.expect("a valid template"))
        .with_finish(ProgressFinish::AndClear);
    let mut repair = std::pin::pin!(repair);
    if !bar.is_hidden() {
        tokio::select! {
            outcome = &mut repair => return outcome,
            // The repair goes on without its bar.
            _ = follow(&bar, watcher) => {}
        }
    }
    repair.await
}

/// Shows how far the slowest node has come.
async fn follow(bar: &ProgressBar, mut client: Client) -> Result<()> {
    loop {
        let result = client.execute("SELECT repair_progress FROM system_views.nodes").await?;
        let nodes: Vec<(Option<f64>,)> =
            result.into_rows_result()?.rows()?.collect::<Result<_, _>>()?;
        let slowest = nodes.into_iter().filter_map(|(progress,)| progress).reduce(f64::min);
        bar.set_position(slowest.map_or(bar.position(), |part| (part * STEPS) as u64));
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
