use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::BoxFuture;
use quoit_model::data::{Answer, Mutation, ReadRequest, difference};
use quoit_model::key::{Key, token_of};
use quoit_model::{Consistency, NodeId};
use quoit_replica::message::Reply;
use quoit_transport::CallError;
use tokio::time::Instant;

use crate::exchange::{Inbox, Letdown, Operation, READ_TIMEOUT, WRITE_TIMEOUT};
use crate::quorum::Quorum;
use crate::read_tally::{ReadTally, Step};
use crate::{Coordinator, RequestError};

/// After this long without a response, one more replica is asked.
const HEDGE_AFTER: Duration = Duration::from_millis(50);
const REPAIRS_IN_FLIGHT: usize = 1024;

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
            // `Key::after` would lie in the last token, and the next read would ask its replicas.
            Some(last) => {
                let end = last.0.checked_add(1).map(|next| Key::token(quoit_model::Token(next)));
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

    async fn read_from(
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

    /// Merges a quorum's answers, and returns that once each of its replicas holds all of it.
    /// Otherwise a later quorum could read an older value than this one did.
    fn repair<'a>(
        &'a self,
        quorum: &'a Quorum,
        request: &'a ReadRequest,
        answers: Vec<(NodeId, Answer)>,
    ) -> BoxFuture<'a, Result<Answer, RequestError>> {
        Box::pin(async move {
            match self.try_repair(quorum, request, answers).await {
                Ok(merged) => Ok(merged),
                // A replica may serve reads and refuse writes, as when its disk is full.
                Err(letdown) => match quorum.without(letdown.node) {
                    Some(others) => self.read_from(&others, request).await,
                    None => Err(self.explain(Operation::Read, *letdown).await),
                },
            }
        })
    }

    async fn try_repair(
        &self,
        quorum: &Quorum,
        request: &ReadRequest,
        answers: Vec<(NodeId, Answer)>,
    ) -> Result<Answer, Box<Letdown>> {
        let (nodes, answers): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
        let merged = request.reconcile(&answers);
        let mut repairs = Vec::new();
        for (&node, answer) in nodes.iter().zip(&answers) {
            for (whole, partial) in merged.runs.iter().zip(&answer.runs) {
                let mutations = Mutation::split(request.generation, &difference(whole, partial));
                repairs.extend(mutations.into_iter().map(|mutation| (node, mutation)));
            }
        }

        let shortfall = quorum.shortfall(quorum.required - 1);
        for repairs in repairs.chunks(REPAIRS_IN_FLIGHT) {
            let (inbox, deadline) = (Inbox::default(), Instant::now() + WRITE_TIMEOUT);
            for (number, (node, mutation)) in repairs.iter().enumerate() {
                self.ask_to_write(*node, mutation, &inbox, number);
            }
            let mut pending = BTreeSet::from_iter(0..repairs.len());
            while let Some(&first) = pending.first() {
                let (number, response) =
                    inbox.next(deadline).await.unwrap_or((first, Err(CallError::TimedOut)));
                if !matches!(response, Ok(Reply::Written)) {
                    return Err(Box::new(Letdown {
                        node: repairs[number].0,
                        response,
                        failures: 1,
                        shortfall,
                    }));
                }
                pending.remove(&number);
            }
        }
        Ok(merged)
    }
}
