//! Answers peers. Nothing that they ask changes this node's data.

use std::collections::BTreeSet;
use std::sync::Arc;

use quoit_model::NodeId;
use quoit_model::data::Fingerprint;
use quoit_storage::{Arrival, Excerpt, ExcerptOptions, Sequence};

use crate::Maintenance;
use crate::error::Result;
use crate::message::{Polled, Request, Stretch, Summary, Verdict};
use crate::sharing::is_listed;

/// A comparison is answered in part once it has read this much.
const READ_BYTES: usize = 4 << 20;

impl Maintenance {
    pub(crate) async fn answer(self: Arc<Self>, asker: NodeId, request: Request) -> Vec<u8> {
        match request {
            Request::Poll { from, to, saved } => {
                self.peers.lock().entry(asker).or_default().wants_from = saved;
                let (standing, end) = (self.standing(), self.storage().arrivals_end());
                let breaks = self.progress.lock().breaks;
                let page = match from {
                    // Whatever it comes to hold of these, a move will bring it.
                    _ if !self.sharing().takers.contains(&asker) => Some((Vec::new(), end)),
                    // This node's data has been put back to an earlier state.
                    _ if from > end => None,
                    _ if from >= to => Some((Vec::new(), from)),
                    _ => self.blocking(move |this| this.list(asker, from, to)).await,
                };
                self.encode(Ok(Polled { standing, end, breaks, page }))
            }
            Request::Locate { from, to, ids } => {
                self.blocking(move |this| this.encode(Ok(this.locate(from, to, ids)))).await
            }
            Request::Compare { expired_by, copies } => {
                self.blocking(move |this| this.encode(this.judge(expired_by, copies))).await
            }
        }
    }

    fn list(
        &self,
        asker: NodeId,
        from: Sequence,
        to: Sequence,
    ) -> Option<(Vec<Fingerprint>, Sequence)> {
        let (page, state) = (self.storage().arrivals(from, to)?, self.state());
        let is_shared = |arrival: &Arrival| {
            let policy = state.stored_policy(arrival.generation);
            policy.is_some_and(|it| is_listed(it, arrival.token(), self.local, asker))
        };
        Some((page.iter().filter(is_shared).map(|arrival| arrival.id).collect(), page.next))
    }

    fn locate(&self, from: Sequence, to: Sequence, ids: Vec<Fingerprint>) -> Option<Vec<Stretch>> {
        let (page, ids) = (self.storage().arrivals(from, to)?, BTreeSet::from_iter(ids));
        let wanted = page.iter().filter(|arrival| ids.contains(&arrival.id));
        let stretches = wanted.map(|arrival| (arrival.generation, arrival.range())).collect();
        (page.next >= to).then_some(stretches)
    }

    fn judge(&self, expired_by: u32, copies: Vec<(Stretch, Summary)>) -> Result<Vec<Verdict>> {
        let options = ExcerptOptions { entries: usize::MAX, expired_by, may_use_cache: true };
        let (mut verdicts, mut read_bytes) = (Vec::new(), 0);
        for ((generation, range), summary) in copies {
            let own = self.storage().excerpt(generation, &range, options);
            let Excerpt { mut run, cut, damage } = own?;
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
