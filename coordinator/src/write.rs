use quoit_model::Consistency;
use quoit_model::data::Mutation;
use tokio::time::Instant;

use crate::exchange::{Inbox, Operation, WRITE_TIMEOUT};
use crate::write_tally::WriteTally;
use crate::{Coordinator, RequestError};

impl Coordinator {
    /// Sends a mutation to every replica that is up, and returns once enough have synced it.
    pub async fn write(
        &self,
        mutation: Mutation,
        consistency: Consistency,
    ) -> Result<(), RequestError> {
        let Some(token) = mutation.token() else { return Ok(()) };
        let quorum = self.plan(&self.metadata.state(), mutation.generation, token, consistency)?;
        let inbox = Inbox::default();
        for (index, &node) in quorum.replicas.iter().enumerate() {
            self.ask_to_write(node, &mutation, &inbox, index);
        }
        drop(mutation);

        let deadline = Instant::now() + WRITE_TIMEOUT;
        let mut tally = WriteTally::new(&quorum);
        while !tally.is_enough() {
            let next = inbox.next(deadline).await;
            let (index, response) =
                next.ok_or_else(|| Operation::Write.timeout(tally.shortfall()))?;
            if let Err(letdown) = tally.record(index, response) {
                return Err(Box::pin(self.explain(Operation::Write, *letdown)).await);
            }
        }
        Ok(())
    }
}
