//! Gives a gainer this node's files.

use std::collections::{BTreeMap, VecDeque};

use bytes::Bytes;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_storage::{Cut, Description, Export, TokenRanges};
use tokio::time::timeout;

use super::fetch::{BATCHES_AT_ONCE, CHUNK_BYTES};
use super::message::HOLD;
use super::plan::Parts;
use crate::Maintenance;
use crate::error::{Error, Result};

/// Names an export. It is random, so that none from before a restart is taken for another.
pub type Ticket = [u8; 16];

/// Those that each gainer has not released, oldest first. They pin their files.
pub type Exports = BTreeMap<NodeId, VecDeque<(Ticket, Export)>>;

impl Maintenance {
    pub(super) fn measure(&self, parts: &Parts) -> BTreeMap<Generation, u64> {
        parts
            .iter()
            .map(|(&table, ranges)| (table, self.storage().bytes_in(table, ranges)))
            .collect()
    }

    pub(super) async fn export(
        &self,
        gainer: NodeId,
        began: Epoch,
        table: Generation,
        ranges: &TokenRanges,
    ) -> Result<Option<(Ticket, Description)>> {
        let mut ready = self.moves.ready_to_give.subscribe();
        if timeout(HOLD, ready.wait_for(|it| *it == Some(began))).await.is_err() {
            return Ok(None);
        }
        self.storage().sync().await?;
        let export = self.storage().export(table, ranges, Cut::Exact).await?;
        let (ticket, description) = (self.platform.random.bytes16(), export.description().clone());
        if !description.files.is_empty() && self.is_copying(began) {
            let mut exports = self.moves.exports.lock();
            let open = exports.entry(gainer).or_default();
            if open.len() == 2 * BATCHES_AT_ONCE {
                open.pop_front();
            }
            open.push_back((ticket, export));
        }
        Ok(Some((ticket, description)))
    }

    pub(super) async fn read_exported(
        &self,
        gainer: NodeId,
        ticket: Ticket,
        file: usize,
        offset: u64,
        length: usize,
    ) -> Result<Bytes> {
        let length = length.min(CHUNK_BYTES);
        self.await_turn(length).await;
        let export = self.exported(gainer, ticket).filter(|it| file < it.description().files.len());
        let export = export.ok_or_else(|| Error::other("it no longer offers those files"))?;
        Ok(export.read(file, offset, length).await?)
    }

    pub(super) async fn release(&self, gainer: NodeId, ticket: Ticket, was_damaged: bool) {
        let Some(export) = self.exported(gainer, ticket) else { return };
        self.moves.exports.lock().entry(gainer).or_default().retain(|it| it.0 != ticket);
        for file in (0..export.description().files.len()).filter(|_| was_damaged) {
            // A file remembers its damage, and has logged it.
            _ = export.check(file).await;
        }
    }

    fn exported(&self, gainer: NodeId, ticket: Ticket) -> Option<Export> {
        let exports = self.moves.exports.lock();
        exports.get(&gainer)?.iter().find(|it| it.0 == ticket).map(|it| it.1.clone())
    }
}
