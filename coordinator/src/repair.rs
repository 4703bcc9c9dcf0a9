//! Read repair: what a read does when its replicas' answers differ.

use std::collections::BTreeSet;

use futures::future::BoxFuture;
use quoit_model::NodeId;
use quoit_model::data::{Answer, Mutation, ReadRequest, difference};
use quoit_replica::message::Reply;
use quoit_transport::CallError;
use tokio::time::Instant;

use crate::exchange::{Inbox, Letdown, Operation, WRITE_TIMEOUT};
use crate::quorum::Quorum;
use crate::{Coordinator, RequestError};

const REPAIRS_IN_FLIGHT: usize = 1024;

impl Coordinator {
    /// Merges a quorum's answers, and returns that once each of its replicas holds all of it.
    /// Otherwise a later quorum could read an older value than this one did.
    pub(crate) fn repair<'a>(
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
