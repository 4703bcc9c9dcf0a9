//! Answers requests about the node as a whole.

use std::sync::Arc;

use bytes::Bytes;
use quoit_model::{Epoch, Generation, NodeId};
use quoit_transport::{Handler, Responder};
use serde::{Deserialize, Serialize};

use crate::Replica;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Chore {
    Flush,
    /// Flushes, and then merges each table's SSTables.
    Compact,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AdminRequest {
    Report,
    /// Answered once the node has this epoch.
    Install(Epoch),
    Chore(Chore, Vec<Generation>),
}

/// Whatever was asked, a node that has done it reports on itself.
pub type AdminReply = Result<NodeReport, String>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeReport {
    pub version: String,
    pub disk_bytes: u64,
    pub uptime_seconds: u64,
}

impl Replica {
    pub async fn administer(&self, request: AdminRequest) -> AdminReply {
        match request {
            AdminRequest::Report => {}
            AdminRequest::Install(epoch) => {
                self.metadata.catch_up(epoch).await.map_err(|error| error.to_string())?
            }
            AdminRequest::Chore(chore, tables) => {
                self.do_chore(chore, tables).await.map_err(|error| error.to_string())?
            }
        }
        Ok(NodeReport {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            disk_bytes: self.storage.data_bytes(),
            uptime_seconds: self.started.elapsed().as_secs(),
        })
    }

    async fn do_chore(
        &self,
        chore: Chore,
        tables: Vec<Generation>,
    ) -> Result<(), quoit_storage::StorageError> {
        self.storage.flush().await?;
        if chore == Chore::Compact {
            for generation in tables {
                self.storage.compact(generation).await?;
            }
        }
        Ok(())
    }
}

pub struct AdminHandler(pub Arc<Replica>);

impl Handler for AdminHandler {
    fn handle(&self, _: NodeId, request: Bytes, respond: Responder) {
        let replica = self.0.clone();
        tokio::spawn(async move {
            let reply = match postcard::from_bytes(&request) {
                Ok(request) => replica.administer(request).await,
                Err(error) => Err(format!("it cannot read the request: {error}")),
            };
            respond(&postcard::to_stdvec(&reply).expect("a plain value"));
        });
    }
}
