use std::time::Duration;

use quoit_model::data::{Answer, ReadRequest};
use quoit_model::key::{Key, token_of};
use quoit_model::{Consistency, Token};
use tokio::time::Instant;

use crate::exchange::{Operation, READ_TIMEOUT};
use crate::quorum::Quorum;
use crate::read_tally::{ReadTally, Step};
use crate::{Coordinator, RequestError};

/// After this long without a response, one more replica is asked.
const HEDGE_AFTER: Duration = Duration::from_millis(50);

impl Coordinator {
    /// Reads a first part of the request's ranges: [`ReadRequest::advance`] gives the rest.
    ///
    /// What it returns is by then on as many replicas as the level asks for.
    pub async fn read(
        &self,
        request: &ReadRequest,
        consistency: Consistency,
    ) -> Result<Answer, RequestError> {
        let Some(range) = request.ranges.first() else { return Ok(Answer::default()) };
        let (first, generation) = (token_of(&range.start), request.generation);
        let (quorum, stretch_end) = {
            let state = self.metadata.state();
            let placement =
                state.placement(generation).filter(|_| request.single_token().is_none());
            let stretch_end = placement.map(|placement| placement.same_replicas_through(first));
            (self.plan(&state, generation, first, consistency)?, stretch_end)
        };
        match stretch_end {
            None => self.read_from(&quorum, request).await,
            Some(last) => {
                // `Key::after` would lie in the last token, so the next read would ask its replicas.
                let end = last.0.checked_add(1).map(|next| Key::token(Token(next)));
                Box::pin(self.read_stretch(&quorum, request, end)).await
            }
        }
    }

    /// Reads as much of a scan as lies before `end`, where other replicas take over.
    async fn read_stretch(
        &self,
        quorum: &Quorum,
        scan: &ReadRequest,
        end: Option<Key>,
    ) -> Result<Answer, RequestError> {
        let Some(end) = end else { return self.read_from(quorum, scan).await };
        let mut stretch = scan.clone();
        let count = 1 + scan.ranges[1..].partition_point(|range| range.start < end);
        stretch.ranges.truncate(count);
        let is_clipped = stretch.ranges[count - 1].end > end;
        if is_clipped {
            stretch.ranges[count - 1].end = end.clone();
        }
        let mut answer = self.read_from(quorum, &stretch).await?;
        if is_clipped && answer.runs.len() == count {
            answer.cut.get_or_insert(end);
        }
        Ok(answer)
    }

    pub(crate) async fn read_from(
        &self,
        quorum: &Quorum,
        request: &ReadRequest,
    ) -> Result<Answer, RequestError> {
        let mut tally = ReadTally::new(quorum);
        // A read that this node answers from memory needs neither.
        let (mut inbox, mut deadline) = (None, None);
        loop {
            let response = match tally.next_step() {
                Step::Agreed(answer) => return Ok(answer),
                Step::Differing(answers) => {
                    return self.repair(quorum, request, answers).await;
                }
                Step::Ask { index, detail } => self
                    .ask_to_read(quorum.replicas[index], (request, detail), &mut inbox, index)
                    .map(|reply| (index, Ok(reply))),
                Step::Wait => {
                    let now = Instant::now();
                    let deadline = *deadline.get_or_insert(now + READ_TIMEOUT);
                    if now >= deadline {
                        return Err(Operation::Read.timeout(tally.shortfall()));
                    }
                    let response = inbox.get_or_insert_default().next(now + HEDGE_AFTER).await;
                    if response.is_none() {
                        tally.hedge();
                    }
                    response
                }
            };
            if let Some((index, response)) = response
                && let Err(letdown) = tally.record(index, response)
            {
                return Err(Box::pin(self.explain(Operation::Read, *letdown)).await);
            }
        }
    }
}
