//! Runs one round after another, at rising ballots, until one is decided or the time is up.

use quoit_replica::paxos::BallotNumber;
use tokio::time::{Instant, sleep};

use super::backoff::Backoff;
use super::canvass::Setback;
use super::contest::{Contest, Decide};
use super::line::{Notes, Place};
use super::round::{Decision, Doubts, Ending};
use crate::RequestError;

impl Contest<'_> {
    /// Also says how many requests had joined the line when the deciding round began.
    pub async fn run_rounds<T>(
        &mut self,
        place: &Place<'_>,
        notes: &mut Notes,
        decide: &mut impl Decide<T>,
    ) -> Result<(Decision<T>, u64), RequestError> {
        let (mut doubts, mut backoff) = (Doubts::new(), Backoff::default());
        // The last ballot that was ahead of this node's clock, and when it was met.
        let mut lead: Option<(BallotNumber, Instant)> = None;
        loop {
            let (began, arrivals) = (Instant::now(), place.arrivals());
            if began >= self.deadline {
                return Err(self.timeout());
            }
            // The rival's clock has gone on. Just above its old ballot, no round would stop it.
            let rival = lead.map(|(it, at)| it.0.saturating_add((began - at).as_micros() as i64));
            let rival = rival.map_or(BallotNumber::NONE, BallotNumber);
            notes.highest = self.ballot_above(notes.highest.max(rival));
            let ending = match if self.has_moved() { self.plan_again() } else { Ok(()) } {
                Ok(()) => self.round(notes.highest, &mut doubts, decide).await,
                Err(error) => return Err(if doubts.is_empty() { error } else { self.timeout() }),
            };
            if let Ok(Ending::Refused(ballot)) = ending
                && ballot > self.now()
            {
                lead = Some((ballot, began));
            }
            match ending {
                Ok(Ending::Decided(decision)) => return Ok((decision, arrivals)),
                Ok(Ending::Spent) => {}
                Ok(Ending::Refused(ballot)) if backoff.may_retry_at_once() => {
                    notes.highest = notes.highest.max(ballot);
                }
                Ok(Ending::Refused(_)) | Err(Setback::Outbid(_)) if self.allowance.is_some() => {
                    return Err(self.timeout());
                }
                Ok(Ending::Refused(ballot)) | Err(Setback::Outbid(ballot)) => {
                    notes.highest = notes.highest.max(ballot);
                    let (now, random) = (Instant::now(), &*self.coordinator.platform.random);
                    let (round, left) = (now - began, self.deadline - now);
                    sleep(backoff.pause(round, left, place.followers(), random)).await;
                }
                Err(Setback::Failed(_)) if self.has_moved() => {}
                Err(Setback::Failed(error)) => {
                    let is_true =
                        doubts.is_empty() || matches!(error, RequestError::WriteTimeout(_));
                    return Err(if is_true { error } else { self.timeout() });
                }
            }
        }
    }

    fn ballot_above(&self, highest: BallotNumber) -> BallotNumber {
        let stale = BallotNumber::last_before(self.coordinator.replica.marks().opened);
        self.now().max(highest.max(self.floor).max(stale).next())
    }

    fn now(&self) -> BallotNumber {
        BallotNumber(self.coordinator.platform.clock.unix_micros())
    }
}
