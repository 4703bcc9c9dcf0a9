//! How long a proposer that was outbid stands back.
//!
//! Whoever comes last has the highest ballot, so a pause is the others' time to work undisturbed.
//! Pauses follow the time that rounds take, and shrink as the deadline nears: the request that has
//! waited longest tries most often.

use std::time::Duration;

use quoit_platform::Random;

/// No timer is finer.
const MIN_ROUND: Duration = Duration::from_millis(1);
/// The longest pause, in rounds, after each loss in a row.
const ROUNDS: [u64; 3] = [4, 8, 16];
/// Each change of hands wastes a round or two. Where requests queue, it must be rarer.
const ROUNDS_PER_FOLLOWER: u64 = 3;
const MAX_ROUNDS: u64 = 64;
/// No pause takes more than this part of the time that is left.
const SHARE_OF_TIME_LEFT: u32 = 8;

#[derive(Default)]
pub struct Backoff {
    losses: usize,
    has_retried: bool,
}

impl Backoff {
    /// A ballot that was merely too low, as from a slow clock, gets one more try between pauses.
    /// After a pause it would be too low again.
    pub fn may_retry_at_once(&mut self) -> bool {
        !std::mem::replace(&mut self.has_retried, true)
    }

    /// `round` is how long the lost round took, and `followers` how many wait behind this request.
    pub fn pause(
        &mut self,
        round: Duration,
        left: Duration,
        followers: u64,
        random: &dyn Random,
    ) -> Duration {
        let rounds = ROUNDS[self.losses.min(ROUNDS.len() - 1)] + ROUNDS_PER_FOLLOWER * followers;
        (self.losses, self.has_retried) = (self.losses + 1, false);
        let longest =
            (round.max(MIN_ROUND) * rounds.min(MAX_ROUNDS) as u32).min(left / SHARE_OF_TIME_LEFT);
        MIN_ROUND + jitter(longest, random)
    }
}

/// Any time up to `longest`.
pub fn jitter(longest: Duration, random: &dyn Random) -> Duration {
    let mut draw = [0];
    random.fill(&mut draw);
    longest * u32::from(draw[0]) / 256
}
