//! Hands one stream's requests to their service.
//!
//! The task that reads them does that itself, since waking another costs more than a few requests.
//! But one busy peer can ask for more than a core can do, so a large machine shares out bursts.

use std::sync::Arc;

use bytes::Bytes;
use quoit_model::NodeId;
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::outbox::Outbox;
use crate::admission::{MAX_MESSAGE_BYTES, Rejection};
use crate::{Handler, Responder};

/// So many requests are worth a task of their own.
pub(super) const BURST: usize = 64;
const THREADS_PER_HELPER: usize = 4;
/// A stream's requests are not handled while this much of its replies waits.
const PAUSE_AT_REPLY_BYTES: usize = 1 << 20;

/// Who answers, or why nobody does.
type Clerk = Result<Arc<dyn Handler>, Rejection>;
/// A call's number, and its message.
type Request = (u64, Bytes);

#[derive(Clone)]
pub(super) struct Desk {
    peer: NodeId,
    replies: Arc<Outbox>,
    helpers: Arc<Semaphore>,
}

impl Desk {
    pub fn new(peer: NodeId, replies: Arc<Outbox>) -> Self {
        let helpers = Handle::current().metrics().num_workers() / THREADS_PER_HELPER;
        Self { peer, replies, helpers: Semaphore::new(helpers).into() }
    }

    /// Empties `requests`, which are a burst at most.
    pub async fn take(&self, clerk: &Clerk, requests: &mut Vec<Request>) {
        if requests.len() == BURST
            && let Ok(helper) = self.helpers.clone().try_acquire_owned()
        {
            let (desk, clerk, mut burst) = (self.clone(), clerk.clone(), requests.split_off(0));
            tokio::spawn(async move {
                desk.serve(&clerk, &mut burst).await;
                drop(helper);
            });
        }
        self.serve(clerk, requests).await;
    }

    async fn serve(&self, clerk: &Clerk, requests: &mut Vec<Request>) {
        for (call, request) in requests.drain(..) {
            match clerk {
                Ok(handler) => handler.handle(self.peer, request, self.responder(call)),
                Err(rejection) => _ = self.replies.push(call, Err(*rejection), &[]),
            }
            self.replies.below(PAUSE_AT_REPLY_BYTES).await;
        }
    }

    fn responder(&self, call: u64) -> Responder {
        let replies = self.replies.clone();
        Box::new(move |reply| {
            if reply.len() > MAX_MESSAGE_BYTES {
                replies.push(call, Err(Rejection::TooLarge), &[]);
            } else {
                replies.push(call, Ok(()), &[reply]);
            }
        })
    }
}
