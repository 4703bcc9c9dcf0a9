//! Looks at one replica by itself. Nothing is merged, and nothing is repaired.

use quoit_model::data::{Answer, ReadRequest};
use quoit_model::{Consistency, NodeId};
use quoit_replica::message::{Detail, Reply};
use tokio::time::Instant;

use crate::exchange::{Letdown, Operation, READ_TIMEOUT};
use crate::{Coordinator, RequestError, Shortfall};

impl Coordinator {
    /// As [`Coordinator::read`], but gives only what `node` has.
    pub async fn read_replica(
        &self,
        node: NodeId,
        request: &ReadRequest,
    ) -> Result<Answer, RequestError> {
        if request.ranges.is_empty() {
            return Ok(Answer::default());
        }
        let (to, mut inbox) = ((node, self.metadata.state().epoch), None);
        let shortfall = Shortfall { consistency: Consistency::One, received: 0, required: 1 };
        let response = match self.ask_to_read(to, (request, Detail::Full), &mut inbox, 0) {
            Some(reply) => Ok(reply),
            None => {
                let mail = inbox.unwrap_or_default().next(Instant::now() + READ_TIMEOUT).await;
                mail.ok_or(Operation::Read.timeout(shortfall))?.1
            }
        };
        match response {
            Ok(Reply::Answer(answer)) => Ok(answer),
            response => {
                let letdown = Letdown { node, response, failures: 1, shortfall };
                Err(self.explain(Operation::Read, letdown).await)
            }
        }
    }
}
