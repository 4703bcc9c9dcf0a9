//! Read repair: what a read does when its replicas' answers differ.

use std::time::Duration;

use futures::future::BoxFuture;
use quoit_model::NodeId;
use quoit_model::data::{Answer, Mutation, ReadRequest, difference};
use quoit_model::key::token_of;
use quoit_replica::Refusal;
use quoit_replica::message::{Purpose, Reply};

use crate::exchange::{Letdown, Operation, WRITE_TIMEOUT, is_obsolete};
use crate::quorum::Quorum;
use crate::{Coordinator, RequestError};

/// How long a repair waits for a replica that the read could do without.
const PATIENCE: Duration = Duration::from_millis(500);

impl Coordinator {
    /// Merges a quorum's answers, and returns that once each of its replicas holds all of it.
    /// Otherwise a later quorum could read an older value than this one did.
    ///
    /// `settled` is this node's mark from before the answers were read.
    pub(crate) fn repair<'a>(
        &'a self,
        quorum: &'a Quorum,
        request: &'a ReadRequest,
        (grace, settled): (u32, u32),
        answers: Vec<(NodeId, Answer)>,
    ) -> BoxFuture<'a, Result<Answer, RequestError>> {
        Box::pin(async move {
            // If the new replicas cannot be repaired, a later step of the move does it.
            if let Some(joint) = self.with_new_replicas(quorum, request)
                && let Ok(answer) = self.read_from(&joint, request, grace).await
            {
                return Ok(answer);
            }
            // A repair of some elements alone would leave a replica with part of a write.
            if let Some(row) = request.widened_to_its_row()
                && let Answer { runs, cut: None } = self.read_from(quorum, &row, grace).await?
            {
                return Ok(request.answer_from(&runs));
            }
            self.replica.activity().read_repairs.add(1);
            let (nodes, answers): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
            let merged = request.reconcile(&answers);
            let mut repairs = Vec::new();
            for (&node, answer) in nodes.iter().zip(&answers) {
                for (whole, partial) in merged.runs.iter().zip(&answer.runs) {
                    let lacking = Mutation::split(request.generation, &difference(whole, partial));
                    repairs.extend(
                        lacking.into_iter().map(|it| (node, it, Purpose::Repair { settled })),
                    );
                }
            }

            let has_choice = nodes.iter().all(|&node| quorum.without(node).is_some());
            let timeout = if has_choice { PATIENCE } else { WRITE_TIMEOUT };
            let outcome = self.write_all_as_planned(quorum.planned, &repairs, timeout).await;
            let Err((node, response)) = outcome else { return Ok(merged) };
            if response == Ok(Reply::Refused(Refusal::Stale))
                && settled < self.replica.marks().settled
            {
                return self.read_from(quorum, request, grace).await;
            }
            // A replica may serve reads and refuse writes, as when its disk is full.
            if let Some(others) = quorum.without(node).filter(|_| !is_obsolete(&response)) {
                return self.read_from(&others, request, grace).await;
            }
            let is_repaired =
                |it: usize| quorum.seats[it].node != node && nodes.contains(&quorum.seats[it].node);
            let letdown =
                Letdown { node, response, failures: 1, shortfall: quorum.shortfall(is_repaired) };
            Err(self.explain(Operation::Read, letdown).await)
        })
    }

    /// A repair is a write, so it is joint in the steps in which only writes are.
    fn with_new_replicas(&self, quorum: &Quorum, request: &ReadRequest) -> Option<Quorum> {
        let state = self.metadata.state();
        let is_single = !quorum.is_joint() && quorum.planned >= state.placed_at;
        let policy = state
            .policy(request.generation)
            .filter(|it| is_single && it.also_written().is_some())?;
        let token = token_of(&request.ranges.first()?.start);
        let joint =
            self.plan(Operation::Write, (&state, policy), token, quorum.consistency).ok()?;
        (joint.is_joint() && joint.is_met(|seat| joint.is_up(seat))).then_some(joint)
    }
}
