use std::time::Duration;

use anyhow::Result;

use super::Failure;

const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// The attempts that one piece of work has had.
pub struct Attempts {
    failed: u32,
    most: u32,
}

impl Attempts {
    pub fn up_to(most: u32) -> Self {
        Self { failed: 0, most }
    }

    /// Pauses, longer each time, if it is worth trying again. Otherwise gives the failure back.
    pub async fn after(&mut self, failure: Failure) -> Result<()> {
        self.failed += 1;
        if !failure.may_pass() {
            return Err(failure.into());
        }
        if self.failed >= self.most {
            let context = format!("attempt {0} of {0} failed", self.most);
            return Err(anyhow::Error::new(failure).context(context));
        }
        let pause = FIRST_PAUSE.saturating_mul(2u32.saturating_pow(self.failed - 1));
        tokio::time::sleep(pause.min(LONGEST_PAUSE)).await;
        Ok(())
    }
}

/// One attempt, which is given up after `patience`.
pub async fn within<T>(
    patience: Duration,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    tokio::time::timeout(patience, work).await.unwrap_or(Err(Failure::TimedOut))
}
