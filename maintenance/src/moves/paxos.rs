//! Brings a new replica the Paxos state of every living old one.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::future::{join_all, try_join_all};
use quoit_metadata::ClusterState;
use quoit_model::NodeId;
use quoit_model::key::KeyRange;
use quoit_replica::paxos::PaxosPage;

use super::message::Request;
use super::plan::{Parts, paxos_sources};
use crate::Maintenance;
use crate::error::{Error, Result};
use crate::message::Stretch;

const STRETCHES_PER_REQUEST: usize = 256;
/// A request is answered in part once it has this much.
const REPLY_BYTES: usize = 256 << 10;

impl Maintenance {
    pub(super) async fn copy_paxos(self: &Arc<Self>, state: &ClusterState) {
        let copy = |(source, parts): (NodeId, Parts)| async move {
            let stretches = parts.into_iter().flat_map(|(table, stretches)| {
                Vec::from_iter(
                    stretches.iter().map(|it| (table, KeyRange::tokens(*it.start(), *it.end()))),
                )
            });
            let (mut rest, mut patience) = (VecDeque::from_iter(stretches), self.patience());
            while !rest.is_empty() {
                if let Err(error) = self.copy_some_paxos(source, &mut rest).await {
                    patience.wait(error.of(self.coordinator.name_of(source))).await;
                }
            }
        };
        join_all(paxos_sources(state, self.local).into_iter().map(copy)).await;
    }

    async fn copy_some_paxos(&self, source: NodeId, rest: &mut VecDeque<Stretch>) -> Result<()> {
        let state = self.state();
        rest.retain(|(table, _)| state.policy(*table).is_some());
        let asked = rest.iter().take(STRETCHES_PER_REQUEST).cloned().collect();
        let mut pages: Vec<PaxosPage> = self.ask(source, Request::Paxos(asked)).await?;
        pages.truncate(rest.len());
        let (count, cut) = (pages.len(), pages.last().and_then(|page| page.cut.clone()));

        let filled = rest.iter().zip(pages).filter(|(_, page)| !page.run.is_empty());
        let merges = filled.map(|((table, _), page)| self.replica.merge_paxos(*table, page));
        try_join_all(merges).await.map_err(Error::other)?;
        rest.drain(..count - usize::from(cut.is_some()));
        if let Some(cut) = cut {
            rest[0].1.start = cut;
        }
        Ok(())
    }

    /// A page for each of the first stretches. Only the last may be cut. It waits for the disk.
    pub(super) fn paxos_pages(&self, stretches: Vec<Stretch>) -> Result<Vec<PaxosPage>> {
        let (mut pages, mut size) = (Vec::new(), 0);
        for (table, range) in stretches {
            let page = self.replica.export_paxos(table, &range).map_err(Error::other)?;
            size += page.run.bytes().len();
            let is_last = page.cut.is_some() || size >= REPLY_BYTES;
            pages.push(page);
            if is_last {
                break;
            }
        }
        Ok(pages)
    }
}
