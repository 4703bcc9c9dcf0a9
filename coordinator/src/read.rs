use quoit_model::data::{Answer, ReadRequest};
use quoit_model::{Consistency, Token};
use quoit_replica::message::{Detail, Reply};
use tokio::time::Instant;

use crate::exchange::{Operation, READ_TIMEOUT};
use crate::plan::MAX_PLANS;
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
        if request.ranges.is_empty() {
            return Ok(Answer::default());
        }
        match consistency {
            Consistency::Any => {
                return Err(RequestError::Invalid("consistency ANY is only for writes".into()));
            }
            Consistency::Serial | Consistency::LocalSerial => {
                return Box::pin(self.read_serially(request, consistency)).await;
            }
            _ => {}
        }
        let mut plans = 1;
        loop {
            let (planned, outcome) = match request.single_token() {
                Some(token) => {
                    let (quorum, grace) = self.plan_read(request, token, consistency)?;
                    (quorum.planned, self.read_from(&quorum, request, grace).await)
                }
                None => {
                    let state = self.metadata.state().clone();
                    (state.epoch, Box::pin(self.scan(&state, request, consistency)).await)
                }
            };
            if outcome.is_ok() || plans == MAX_PLANS || !self.has_moved_since(planned) {
                return outcome;
            }
            plans += 1;
        }
    }

    /// Also gives the table's `gc_grace_seconds`.
    #[inline]
    fn plan_read(
        &self,
        request: &ReadRequest,
        token: Token,
        consistency: Consistency,
    ) -> Result<(Quorum, u32), RequestError> {
        let state = self.metadata.state();
        let policy = state.policy(request.generation).ok_or(RequestError::TableChanged)?;
        let quorum = self.plan(Operation::Read, (&state, policy), token, consistency)?;
        self.require(&quorum, request.generation, |index| quorum.is_up(index))?;
        Ok((quorum, policy.gc_grace_seconds))
    }

    /// `grace` is the table's `gc_grace_seconds`.
    pub(crate) async fn read_from(
        &self,
        quorum: &Quorum,
        request: &ReadRequest,
        grace: u32,
    ) -> Result<Answer, RequestError> {
        let marks = self.replica.marks();
        // A read that this node answers from memory needs neither.
        let (mut inbox, mut started) = (None, None);
        let ask = |inbox: &mut _, index: usize, detail| {
            let to = (quorum.seats[index].node, quorum.planned);
            self.ask_to_read(to, (request, detail), inbox, index)
        };
        // The tally too would start with the first seat. If that is enough, there may be no need of one.
        let mut asked = None;
        if quorum.is_met(|index| index == 0 && quorum.is_up(0)) {
            match ask(&mut inbox, 0, Detail::Full) {
                Some(Reply::Answer(answer)) => {
                    self.latencies.note_prompt(quorum.seats[0].node);
                    return Ok(answer);
                }
                reply => asked = Some(reply),
            }
        }
        let mut tally = ReadTally::new(quorum, marks.purge_horizon(grace));
        loop {
            let response = match tally.next_step() {
                Step::Agreed(answer) => return Ok(answer),
                Step::Differing(answers) => {
                    return self.repair(quorum, request, (grace, marks.settled), answers).await;
                }
                Step::Ask { index, detail } => {
                    let reply = asked.take().unwrap_or_else(|| ask(&mut inbox, index, detail));
                    reply.map(|reply| (index, Ok(reply)))
                }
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
