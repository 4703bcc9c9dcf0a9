//! Answers peers. Nothing that they ask changes this node's data.

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use quoit_model::data::Fingerprint;
use quoit_model::{Epoch, NodeId};
use quoit_storage::{Arrival, Excerpt, ExcerptOptions, Sequence};
use quoit_transport::{Handler, Responder};
use serde::Serialize;

use crate::Maintenance;
use crate::message::{Polled, Request, Stretch, Summary, Verdict};

/// A comparison is answered in part once it has read this much.
const READ_BYTES: usize = 4 << 20;

pub struct HealingHandler(pub Arc<Maintenance>);

impl Handler for HealingHandler {
    fn handle(&self, from: NodeId, request: Bytes, respond: Responder) {
        let this = self.0.clone();
        self.0.platform.spawn(async move {
            let reply = this.answer(from, &request).await;
            respond(&reply.unwrap_or_else(|cause| this.encode(Err::<(), _>(cause))));
        });
    }
}

impl Maintenance {
    async fn answer(self: &Arc<Self>, asker: NodeId, request: &[u8]) -> Result<Vec<u8>, String> {
        let (epoch, request): (Epoch, Request) = postcard::from_bytes(request)
            .map_err(|it| format!("it cannot read the request: {it}"))?;
        self.coordinator.metadata().catch_up(epoch).await.map_err(|error| error.to_string())?;
        Ok(match request {
            Request::Poll { from, to, saved } => {
                self.peers.lock().entry(asker).or_default().wants_from = saved;
                let (standing, end) = (self.standing(), self.storage().arrivals_end());
                let page = match from {
                    // This node's data has been put back to an earlier state.
                    _ if from > end => None,
                    _ if from >= to || !self.partners().contains(&asker) => {
                        Some((Vec::new(), to.max(from)))
                    }
                    _ => self.blocking(move |this| this.list(asker, from, to)).await,
                };
                self.encode(Ok(Polled { standing, end, page }))
            }
            Request::Locate { from, to, ids } => {
                self.blocking(move |this| this.encode(Ok(this.locate(from, to, ids)))).await
            }
            Request::Compare { expired_by, copies } => {
                self.blocking(move |this| this.encode(this.judge(expired_by, copies))).await
            }
        })
    }

    fn encode(&self, reply: Result<impl Serialize, String>) -> Vec<u8> {
        postcard::to_stdvec(&(self.state().epoch, reply)).expect("a plain value")
    }

    fn list(
        &self,
        asker: NodeId,
        from: Sequence,
        to: Sequence,
    ) -> Option<(Vec<Fingerprint>, Sequence)> {
        let (page, state) = (self.storage().arrivals(from, to)?, self.state());
        let is_shared = |arrival: &Arrival| {
            let replicas =
                state.placement(arrival.generation).map(|it| it.replicas(arrival.token()));
            replicas.unwrap_or_default().iter().any(|replica| replica.id == asker)
        };
        Some((page.iter().filter(is_shared).map(|arrival| arrival.id).collect(), page.next))
    }

    fn locate(&self, from: Sequence, to: Sequence, ids: Vec<Fingerprint>) -> Option<Vec<Stretch>> {
        let (page, ids) = (self.storage().arrivals(from, to)?, BTreeSet::from_iter(ids));
        let wanted = page.iter().filter(|arrival| ids.contains(&arrival.id));
        let stretches = wanted.map(|arrival| (arrival.generation, arrival.range())).collect();
        (page.next >= to).then_some(stretches)
    }

    fn judge(
        &self,
        expired_by: u32,
        copies: Vec<(Stretch, Summary)>,
    ) -> Result<Vec<Verdict>, String> {
        let options = ExcerptOptions { entries: usize::MAX, expired_by, may_use_cache: true };
        let (mut verdicts, mut read_bytes) = (Vec::new(), 0);
        for ((generation, range), summary) in copies {
            let own = self.storage().excerpt(generation, &range, options);
            let Excerpt { mut run, cut, damage } = own.map_err(|error| error.to_string())?;
            read_bytes += run.bytes().len();
            if let Some(lost) = damage {
                run = run.without_values_until(self.suspect_until(generation, lost));
            }
            verdicts.push(match summary {
                Summary::Whole { fingerprint, horizon } => {
                    let is_all = cut.is_none() && damage.is_none();
                    let is_same = is_all && run.as_if_purged(horizon).fingerprint() == fingerprint;
                    if is_same { Verdict::Same } else { Verdict::Differs }
                }
                Summary::Parts(known) => {
                    Verdict::Extra { run: run.without(&known), cut, is_damaged: damage.is_some() }
                }
            });
            if read_bytes >= READ_BYTES {
                break;
            }
        }
        Ok(verdicts)
    }
}
