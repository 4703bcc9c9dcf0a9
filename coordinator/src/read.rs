use quoit_model::data::{Answer, ReadRequest};
use quoit_model::key::{Key, token_of};
use quoit_model::{Consistency, Token};
use tokio::time::Instant;

use crate::exchange::{Operation, READ_TIMEOUT};
use crate::quorum::Quorum;
use crate::read_tally::{ReadTally, Step};
use crate::{Coordinator, RequestError};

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
        match consistency {
            Consistency::Any => {
                return Err(RequestError::Invalid("consistency ANY is only for writes".into()));
            }
            Consistency::Serial | Consistency::LocalSerial => {
                return Box::pin(self.read_serially(request, consistency)).await;
            }
            _ => {}
        }
        let first = token_of(&range.start);
        let (quorum, grace, stretch_end) = {
            let state = self.metadata.state();
            let policy = state.policy(request.generation).ok_or(RequestError::TableChanged)?;
            let placement = Some(&policy.placement).filter(|_| request.single_token().is_none());
            let last = placement.map(|placement| placement.same_replicas_through(first));
            // `Key::after` would lie in the last token, so the next read would ask its replicas.
            let end = last.and_then(|last| last.0.checked_add(1)).map(|it| Key::token(Token(it)));
            (self.plan(Operation::Read, policy, first, consistency)?, policy.gc_grace_seconds, end)
        };
        self.require(&quorum, request.generation, |index| quorum.is_up(index))?;
        match stretch_end {
            None => self.read_from(&quorum, request, grace).await,
            Some(end) => Box::pin(self.read_stretch(&quorum, request, grace, end)).await,
        }
    }

    /// Reads as much of a scan as lies before `end`, where other replicas take over.
    async fn read_stretch(
        &self,
        quorum: &Quorum,
        scan: &ReadRequest,
        grace: u32,
        end: Key,
    ) -> Result<Answer, RequestError> {
        let mut stretch = scan.clone();
        let count = 1 + scan.ranges[1..].partition_point(|range| range.start < end);
        stretch.ranges.truncate(count);
        let is_clipped = stretch.ranges[count - 1].end > end;
        if is_clipped {
            stretch.ranges[count - 1].end = end.clone();
        }
        let mut answer = self.read_from(quorum, &stretch, grace).await?;
        if is_clipped && answer.runs.len() == count {
            answer.cut.get_or_insert(end);
        }
        Ok(answer)
    }

    /// `grace` is the table's `gc_grace_seconds`.
    pub(crate) async fn read_from(
        &self,
        quorum: &Quorum,
        request: &ReadRequest,
        grace: u32,
    ) -> Result<Answer, RequestError> {
        let marks = self.replica.marks();
        let mut tally = ReadTally::new(quorum, marks.purge_horizon(grace));
        // A read that this node answers from memory needs neither.
        let (mut inbox, mut started) = (None, None);
        loop {
            let response = match tally.next_step() {
                Step::Agreed(answer) => return Ok(answer),
                Step::Differing(answers) => {
                    return self.repair(quorum, request, (grace, marks.settled), answers).await;
                }
                Step::Ask { index, detail } => self
                    .ask_to_read(quorum.seats[index].node, (request, detail), &mut inbox, index)
                    .map(|reply| (index, Ok(reply))),
                Step::Wait => {
                    let now = Instant::now();
                    let started = *started.get_or_insert(now);
                    if now >= started + READ_TIMEOUT {
                        return Err(Operation::Read.timeout(tally.shortfall()));
                    }
                    let patience = tally.awaited().map(|node| self.latencies.patience(node)).max();
                    let deadline = patience.map_or(started + READ_TIMEOUT, |it| now + it);
                    let response = inbox.get_or_insert_default().next(deadline).await;
                    match &response {
                        Some((index, Ok(_))) => self
                            .latencies
                            .note_latency(quorum.seats[*index].node, started.elapsed()),
                        Some(_) => {}
                        None => self.hedge(&mut tally),
                    }
                    response
                }
            };
            let Some((index, response)) = response else { continue };
            if response.is_ok() {
                self.latencies.note_prompt(quorum.seats[index].node);
            }
            if let Err(letdown) = tally.record(index, response) {
                return Err(Box::pin(self.explain(Operation::Read, *letdown)).await);
            }
        }
    }

    fn hedge(&self, tally: &mut ReadTally) {
        tally.awaited().for_each(|node| self.latencies.note_slow(node));
        tally.lose_patience();
        self.replica.activity().hedges.add(1);
    }
}
