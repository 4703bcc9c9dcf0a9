//! What nodes ask one another during a move, and who answers.

use std::sync::Arc;
use std::time::Duration;

use quoit_model::{Epoch, Generation, NodeId};
use quoit_replica::MovePart;
use quoit_storage::TokenRanges;
use quoit_transport::Service;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::Stage;
use super::export::Ticket;
use super::plan::Parts;
use crate::Maintenance;
use crate::error::Result;
use crate::message::Stretch;

/// A question whose answer is "not yet" is held for this long, in case that changes.
pub const HOLD: Duration = Duration::from_secs(1);
const PART_TIMEOUT: Duration = Duration::from_secs(3);
/// A busy source holds its answers back, and may have to flush first.
const BULK_TIMEOUT: Duration = Duration::from_secs(20);

/// On [`Service::Bulk`].
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered with a [`PaxosPage`](quoit_replica::paxos::PaxosPage) for each of the first.
    Paxos(Vec<Stretch>),
    /// Answered with about how many bytes each table has there.
    Measure(Parts),
    /// Answered with a [`Ticket`] and a [`Description`](quoit_storage::Description) of the files, or
    /// with nothing while the source is still catching up for this move.
    Export { began: Epoch, table: Generation, ranges: TokenRanges },
    /// Answered with those bytes of one of the files.
    Read { ticket: Ticket, file: usize, offset: u64, length: usize },
    /// If the asker found damage, the source looks for it too, and mends it.
    Release { ticket: Ticket, was_damaged: bool },
}

impl Maintenance {
    pub(crate) fn serve_moves(self: &Arc<Self>) {
        self.serve(Service::Bulk, |this, asker, request| Box::pin(this.give(asker, request)));
        self.serve(Service::Move, |this, _, stage| {
            Box::pin(async move { this.encode(Ok(this.part_of(stage).await)) })
        });
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        &self,
        source: NodeId,
        request: Request,
    ) -> Result<T> {
        self.call_on(Service::Bulk, source, request, BULK_TIMEOUT).await
    }

    async fn give(self: Arc<Self>, asker: NodeId, request: Request) -> Vec<u8> {
        match request {
            Request::Paxos(stretches) => {
                let reply = self.blocking(|this| this.encode(this.paxos_pages(stretches))).await;
                self.await_turn(reply.len()).await;
                reply
            }
            Request::Measure(parts) => self.encode(Ok(self.measure(&parts))),
            Request::Export { began, table, ranges } => {
                self.encode(self.export(asker, began, table, &ranges).await)
            }
            Request::Read { ticket, file, offset, length } => {
                self.encode(self.read_exported(asker, ticket, file, offset, length).await)
            }
            Request::Release { ticket, was_damaged } => {
                self.release(asker, ticket, was_damaged).await;
                self.encode(Ok(()))
            }
        }
    }

    /// With no stage, it only shows that the node has started.
    pub(super) async fn ask_for_part(
        &self,
        node: NodeId,
        stage: Option<Stage>,
    ) -> Result<Option<MovePart>> {
        match node == self.local {
            true => Ok(self.part_of(stage).await),
            false => self.call_on(Service::Move, node, stage, PART_TIMEOUT).await,
        }
    }

    async fn part_of(&self, stage: Option<Stage>) -> Option<MovePart> {
        let (stage, mut reports) = (stage?, self.moves.report.subscribe());
        let is_done = |part: &MovePart| Stage::of_part(part) == stage && part.is_done;
        _ = timeout(HOLD, reports.wait_for(|it| it.part.as_ref().is_some_and(is_done))).await;
        self.moves.report().part.filter(|part| Stage::of_part(part) == stage)
    }
}
