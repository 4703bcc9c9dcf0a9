//! What one coordinator asks of another: to pass a write on within its datacentre, so that the
//! write crosses to it once, or to keep a hint that counts.

use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use quoit_model::{Epoch, NodeId};
use quoit_replica::Refusal;
use quoit_replica::message::Reply;
use quoit_trace::Span;
use quoit_transport::{CallError, Destination, Service, decode_reply, encode};
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::Coordinator;
use crate::exchange::{Inbox, Response, WRITE_TIMEOUT};
use crate::write::Accepted;

#[derive(Serialize, Deserialize)]
enum Errand {
    /// Answered once `wanted` of the replicas have it. Hints for the rest are the relay's to keep.
    Relay {
        replicas: Vec<NodeId>,
        wanted: usize,
    },
    Keep {
        replica: NodeId,
    },
}

/// The replicas for which it was done.
type Done = Result<Vec<NodeId>, Refusal>;

impl Coordinator {
    /// Sends a write through the first of some replicas to all of them. Each has a callback.
    pub(crate) fn ask_to_relay(
        &self,
        (write, planned): (&Accepted, Epoch),
        replicas: Vec<(NodeId, impl FnOnce(Response) + Send + 'static)>,
        wanted: usize,
    ) {
        let errand = Errand::Relay { replicas: replicas.iter().map(|it| it.0).collect(), wanted };
        let (hints, hint) = (self.hints.clone(), write.clone());
        self.send_errand((replicas[0].0, planned), errand, write, move |done| {
            for (node, deliver) in replicas {
                if !matches!(done, Ok(Ok(_))) {
                    hints.keep_if_room(node, &hint);
                }
                deliver(response_for(node, &done));
            }
        });
    }

    pub(crate) fn ask_to_keep(
        &self,
        (keeper, planned): (NodeId, Epoch),
        replica: NodeId,
        write: &Accepted,
        deliver: impl FnOnce(Response) + Send + 'static,
    ) {
        if keeper == self.local.id {
            return self.keep(replica, write, deliver);
        }
        let on_done = move |done| deliver(response_for(replica, &done));
        self.send_errand((keeper, planned), Errand::Keep { replica }, write, on_done);
    }

    fn keep(
        &self,
        replica: NodeId,
        write: &Accepted,
        deliver: impl FnOnce(Response) + Send + 'static,
    ) {
        self.hints.keep(replica, write, |kept| {
            deliver(Ok(kept.map_or_else(Reply::Refused, |()| Reply::Written)))
        });
    }

    fn send_errand(
        &self,
        (node, planned): (NodeId, Epoch),
        errand: Errand,
        write: &Accepted,
        on_done: impl FnOnce(Result<Done, CallError>) + Send + 'static,
    ) {
        let message = encode((planned, errand, write));
        let on_reply = Box::new(move |reply: Result<Bytes, CallError>| {
            on_done(reply.and_then(|bytes| decode_reply(&bytes)))
        });
        self.network.send(
            Destination::Node(node),
            Service::Errand,
            &[&message],
            WRITE_TIMEOUT,
            on_reply,
        );
    }

    pub(crate) fn serve_errands(self: &Arc<Self>) {
        self.network.serve_in_tasks(Service::Errand, &self.platform, self, |this, _, request| {
            let span = Span::child("errand");
            async move {
                let done = span.around(pin!(this.run_errand(request))).await;
                span.end(done.as_ref().err());
                encode(done)
            }
        });
    }

    async fn run_errand(&self, (epoch, errand, write): (Epoch, Errand, Accepted)) -> Done {
        self.metadata.catch_up(epoch).await.map_err(|error| Refusal::Failed(error.to_string()))?;
        if self.metadata.state().policy(write.mutation.generation).is_none() {
            return Err(Refusal::TableChanged(self.metadata.state().epoch));
        }
        self.replica.check_epoch(epoch)?;
        self.replica.check_plan(epoch)?;
        let inbox = Inbox::default();
        let (replicas, wanted) = match errand {
            Errand::Keep { replica } => {
                self.keep(replica, &write, inbox.slot(0));
                (vec![replica], 1)
            }
            Errand::Relay { replicas, wanted } => {
                self.replica.activity().writes_relayed.add(1);
                for (number, &node) in replicas.iter().enumerate() {
                    self.write_or_hint((node, epoch), &write, inbox.slot(number));
                }
                (replicas, wanted.max(1))
            }
        };
        let (mut done, mut refusal, deadline) = (Vec::new(), None, Instant::now() + WRITE_TIMEOUT);
        for _ in &replicas {
            match inbox.next(deadline).await {
                Some((number, Ok(Reply::Written))) => done.push(replicas[number]),
                Some((_, Ok(Reply::Refused(cause)))) => refusal = Some(cause),
                _ => {}
            }
            if done.len() >= wanted {
                break;
            }
        }
        refusal.filter(|_| done.is_empty()).map_or(Ok(done), Err)
    }
}

fn response_for(replica: NodeId, done: &Result<Done, CallError>) -> Response {
    match done {
        Ok(Ok(done)) if done.contains(&replica) => Ok(Reply::Written),
        Ok(Ok(_)) => Err(CallError::TimedOut),
        Ok(Err(refusal)) => Ok(Reply::Refused(refusal.clone())),
        Err(error) => Err(error.clone()),
    }
}
