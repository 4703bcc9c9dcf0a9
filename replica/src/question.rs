//! Typed requests to a replica, for all that is not a plain read or write.

use std::marker::PhantomData;
use std::sync::Arc;

use bytes::Bytes;
use quoit_model::{Epoch, NodeId};
use quoit_transport::{Handler, Network, Responder, Service, encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Refusal, Replica};

/// It travels as `(epoch of its plan, question)`, and its answer as `Result<Answer, Refusal>`, in postcard.
pub trait Question: Serialize + DeserializeOwned + Send + 'static {
    /// No two types share one.
    const SERVICE: Service;
    /// Whether it is asked of a node because of where replicas are.
    const IS_FENCED: bool = true;
    type Answer: Serialize + DeserializeOwned + Send + 'static;

    /// What a trace calls the work.
    fn name(&self) -> &'static str;

    /// It must not block. The replica's epoch is at least the asker's. `reply` may be called on
    /// any thread.
    fn answer(
        self,
        replica: &Arc<Replica>,
        reply: impl FnOnce(Result<Self::Answer, Refusal>) + Send + 'static,
    );

    /// What to say in place of a refusal, if replicas moved while it was being answered.
    fn overtaken(_: Self::Answer) -> Option<Self::Answer> {
        None
    }
}

impl Replica {
    pub(crate) fn serve<Q: Question>(self: &Arc<Self>, network: &dyn Network) {
        network.serve(Q::SERVICE, Arc::new(Answerer::<Q>(self.clone(), PhantomData)));
    }

    /// Runs `work` once this node knows all that a peer did at `epoch`, or cannot find out.
    pub(crate) fn at_epoch(
        self: &Arc<Self>,
        epoch: Epoch,
        work: impl FnOnce(Result<&Arc<Self>, Refusal>) + Send + 'static,
    ) {
        if epoch <= self.metadata.state().epoch {
            return work(Ok(self));
        }
        let replica = self.clone();
        self.platform.spawn(async move {
            let outcome = replica.metadata.catch_up(epoch).await;
            work(outcome.map(|()| &replica).map_err(|error| Refusal::Failed(error.to_string())));
        });
    }
}

struct Answerer<Q>(Arc<Replica>, PhantomData<fn(Q)>);

impl<Q: Question> Handler for Answerer<Q> {
    fn handle(&self, _: NodeId, request: Bytes, respond: Responder) {
        let reply = |answer: Result<Q::Answer, Refusal>| respond(&encode(answer));
        match postcard::from_bytes::<(Epoch, Q)>(&request) {
            Ok((epoch, question)) => self.0.at_epoch(epoch, move |replica| {
                match replica.and_then(|it| it.check_epoch(epoch).map(|()| it)) {
                    Ok(replica) => replica.answer_as_planned(epoch, question, reply),
                    Err(refusal) => reply(Err(refusal)),
                }
            }),
            Err(cause) => reply(Err(Refusal::unreadable(cause))),
        }
    }
}
