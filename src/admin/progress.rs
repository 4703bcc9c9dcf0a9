//! The bars of statements that take long. A second client asks how far they have come.

use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::client::{Client, printable};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const REPAIR_STEPS: f64 = 1000.0;

#[derive(Clone, Copy)]
pub enum Progress {
    Repair,
    Backup,
}

impl Progress {
    /// Draws the bar, if standard error is a terminal, until `work` ends.
    pub async fn show_during<T>(self, work: impl Future<Output = T>, watcher: Client) -> T {
        let (length, template) = match self {
            Self::Repair => (REPAIR_STEPS as u64, "Repairing {wide_bar} {percent}% ({elapsed})"),
            Self::Backup => (0, "{msg} {wide_bar} {bytes} of {total_bytes} ({elapsed})"),
        };
        let bar = ProgressBar::new(length)
            .with_style(ProgressStyle::with_template(template).expect("both templates are valid"))
            .with_finish(ProgressFinish::AndClear);
        let mut work = std::pin::pin!(work);
        tokio::select! {
            outcome = &mut work => outcome,
            // The work goes on without its bar.
            _ = self.follow(&bar, watcher), if !bar.is_hidden() => work.await,
        }
    }

    async fn follow(self, bar: &ProgressBar, mut client: Client) -> Result<()> {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            match self {
                Self::Repair => show_slowest_repair(bar, &mut client).await?,
                Self::Backup => show_backups(bar, &mut client).await?,
            }
        }
    }
}

async fn show_slowest_repair(bar: &ProgressBar, client: &mut Client) -> Result<()> {
    let nodes: Vec<(Option<f64>,)> =
        client.rows("SELECT repair_progress FROM system_views.nodes").await?;
    if let Some(slowest) = nodes.into_iter().filter_map(|(part,)| part).reduce(f64::min) {
        bar.set_position((slowest * REPAIR_STEPS) as u64);
    }
    Ok(())
}

async fn show_backups(bar: &ProgressBar, client: &mut Client) -> Result<()> {
    let jobs: Vec<(String, String, String, i64, i64)> = client.rows("LIST RUNNING BACKUPS").await?;
    if let Some((_, _, stage, ..)) = jobs.first() {
        bar.set_message(printable(stage));
        bar.set_length(jobs.iter().map(|(.., total)| *total as u64).sum());
        bar.set_position(jobs.iter().map(|(.., done, _)| *done as u64).sum());
    }
    Ok(())
}
