//! Asking one replica, this node or another, and collecting what replicas say.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use quoit_model::data::{Mutation, ReadRequest};
use quoit_model::{Epoch, NodeId};
use quoit_replica::message::{self, Detail, Purpose, Reply};
use quoit_replica::{Question, Refusal};
use quoit_transport::{CallError, Destination, Service, encode};
use smallvec::SmallVec;
use tokio::time::{Instant, timeout_at};

use crate::{Coordinator, RequestError, Shortfall};

/// Cassandra's defaults, which drivers' own timeouts are set to outlast.
pub const WRITE_TIMEOUT: Duration = Duration::from_secs(2);
pub const READ_TIMEOUT: Duration = Duration::from_secs(5);

/// What came of asking a replica.
pub type Response = Result<Reply, CallError>;

/// What came of a [`Question`]: its answer, or the response that says why there is none.
pub type Outcome<T> = Result<T, Response>;

/// Why a request cannot reach its level: the last replica to let it down, and how.
pub struct Letdown {
    pub node: NodeId,
    pub response: Response,
    pub failures: u32,
    pub shortfall: Shortfall,
}

/// The responses to one request, each with the number that its question was given.
pub struct Inbox<T = Response>(Arc<Mutex<Mail<T>>>);

struct Mail<T> {
    responses: SmallVec<[(usize, T); 2]>,
    reader: Option<Waker>,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Mail { responses: SmallVec::new(), reader: None })))
    }
}

impl<T: Send> Inbox<T> {
    pub fn slot(&self, number: usize) -> impl FnOnce(T) + Send + use<T> {
        let inbox = self.0.clone();
        move |response| {
            let mut mail = inbox.lock();
            mail.responses.push((number, response));
            let reader = mail.reader.take();
            drop(mail);
            reader.into_iter().for_each(Waker::wake);
        }
    }

    /// The next response, or `None` at the deadline.
    pub async fn next(&self, deadline: Instant) -> Option<(usize, T)> {
        let next = std::future::poll_fn(|context| {
            let mut mail = self.0.lock();
            if mail.responses.is_empty() {
                mail.reader = Some(context.waker().clone());
                return Poll::Pending;
            }
            Poll::Ready(mail.responses.remove(0))
        });
        timeout_at(deadline, next).await.ok()
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    Read,
    Write,
}

impl Coordinator {
    pub(crate) fn ask_to_write(
        &self,
        (node, planned): (NodeId, Epoch),
        mutation: &Mutation,
        purpose: Purpose,
        timeout: Duration,
        deliver: impl FnOnce(Response) + Send + 'static,
    ) {
        if node == self.local.id {
            return self
                .replica
                .write_as_planned(planned, mutation, purpose, |reply| deliver(Ok(reply)));
        }
        let head = message::write_head(planned, mutation, purpose);
        self.send(node, &[&head, mutation.run.bytes()], timeout, deliver);
    }

    /// Returns the reply if there is one at once. Otherwise it goes to the inbox, made if need be.
    pub(crate) fn ask_to_read(
        &self,
        (node, planned): (NodeId, Epoch),
        (request, detail): (&ReadRequest, Detail),
        inbox: &mut Option<Inbox>,
        number: usize,
    ) -> Option<Reply> {
        if node == self.local.id
            && let Some(reply) = self.replica.read_from_memory_as_planned(planned, request, detail)
        {
            return Some(reply);
        }
        let deliver = inbox.get_or_insert_default().slot(number);
        if node == self.local.id {
            let deliver = |reply| deliver(Ok(reply));
            self.replica.read_from_disk_as_planned(planned, request.clone(), detail, deliver);
        } else {
            let message = message::encode_read(planned, request, detail);
            self.send(node, &[&message], READ_TIMEOUT, deliver);
        }
        None
    }

    /// Asks a replica, which may be this node's own. `deliver` is called once, on any thread.
    pub(crate) fn ask<Q: Question>(
        &self,
        (node, planned): (NodeId, Epoch),
        question: Q,
        timeout: Duration,
        deliver: impl FnOnce(Outcome<Q::Answer>) + Send + 'static,
    ) {
        let refused = |refusal| Ok(Reply::Refused(refusal));
        if node == self.local.id {
            let deliver = move |answer: Result<_, _>| deliver(answer.map_err(refused));
            return self.replica.answer_as_planned(planned, question, deliver);
        }
        let message = encode((planned, question));
        let on_reply = Box::new(move |reply: Result<Bytes, CallError>| {
            deliver(reply.map_err(Err).and_then(|bytes| {
                let answer = postcard::from_bytes(&bytes).map_err(Refusal::unreadable);
                answer.flatten().map_err(refused)
            }))
        });
        self.network.send(Destination::Node(node), Q::SERVICE, &[&message], timeout, on_reply);
    }

    fn send(
        &self,
        node: NodeId,
        message: &[&[u8]],
        timeout: Duration,
        deliver: impl FnOnce(Response) + Send + 'static,
    ) {
        let unreadable = |cause| Reply::Refused(Refusal::unreadable(cause));
        let on_reply = move |reply: Result<_, _>| {
            deliver(reply.map(|bytes| Reply::decode(&bytes).unwrap_or_else(unreadable)))
        };
        self.network.send(
            Destination::Node(node),
            Service::Data,
            message,
            timeout,
            Box::new(on_reply),
        );
    }

    /// What the client is told, unless the request is planned again. It first fetches any newer
    /// epoch that the replica named.
    pub(crate) async fn explain(&self, operation: Operation, letdown: Letdown) -> RequestError {
        let Letdown { node, response, failures, shortfall } = letdown;
        let name = self.name_of(node);
        let cause = match response {
            Ok(Reply::Refused(Refusal::TableChanged(epoch))) => {
                match self.metadata.catch_up(epoch).await {
                    Ok(()) => return RequestError::TableChanged,
                    Err(error) => error.to_string(),
                }
            }
            Ok(Reply::Refused(Refusal::Outdated(epoch))) => {
                match (self.metadata.catch_up(epoch).await, operation) {
                    (Ok(()), Operation::Read) => return RequestError::TableChanged,
                    // This node's own replica may have it, so only the client can tell whether to try again.
                    (Ok(()), Operation::Write) => return operation.timeout(shortfall),
                    (Err(error), _) => error.to_string(),
                }
            }
            Ok(Reply::Refused(Refusal::Moved(epoch))) => {
                _ = self.metadata.catch_up(epoch).await;
                return operation.timeout(shortfall);
            }
            Ok(Reply::Refused(Refusal::Overloaded)) | Err(CallError::Overloaded) => {
                return RequestError::Overloaded(format!(
                    "replica {name} is overloaded: slow down, and retry"
                ));
            }
            // To a driver, a replica that has just died is a timeout, as it is in Cassandra.
            Err(CallError::TimedOut | CallError::Unreachable(_))
            | Ok(Reply::Refused(Refusal::Stale)) => {
                return operation.timeout(shortfall);
            }
            Ok(Reply::Refused(cause)) => format!("replica {name}: {cause}"),
            Err(CallError::Refused(cause)) => format!("replica {name}: {cause}"),
            Ok(_) => format!("replica {name} answered another question"),
        };
        match operation {
            Operation::Read => RequestError::ReadFailure { shortfall, failures, cause },
            Operation::Write => RequestError::WriteFailure { shortfall, failures, cause },
        }
    }
}

impl Operation {
    pub fn timeout(self, shortfall: Shortfall) -> RequestError {
        match self {
            Self::Read => RequestError::ReadTimeout(shortfall),
            Self::Write => RequestError::WriteTimeout(shortfall),
        }
    }
}

/// Whether a replica knows that the table is gone or has moved. No other's answer is then worth
/// waiting for.
pub fn is_obsolete(response: &Response) -> bool {
    is_table_changed(response) || moved_by(response).is_some()
}

/// The epoch that a replica had when it refused a request for where it was sent.
pub fn moved_by(response: &Response) -> Option<Epoch> {
    match response {
        Ok(Reply::Refused(Refusal::Moved(epoch))) => Some(*epoch),
        _ => None,
    }
}

pub fn is_table_changed(response: &Response) -> bool {
    matches!(response, Ok(Reply::Refused(Refusal::TableChanged(_))))
}
