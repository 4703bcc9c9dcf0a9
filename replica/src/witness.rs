//! Lets a node keep its actor over a restart, once it is sure that it has forgotten nothing.
//!
//! A volume that is rolled back cannot be told from its older self, so no file can say that. A node
//! that stops cleanly *parks* its actor with a peer, which holds it in memory and gives it back once.
//! An older copy of the data finds nothing to resume. Neither does a node that has crashed, or whose
//! witness has restarted meanwhile, and all of these go on under a new actor.
//!
//! Doing that at every start would be safe too, but each actor stays for good in every counter and
//! causal column that it has written.

use std::collections::BTreeMap;
use std::time::Duration;

use parking_lot::Mutex;
use quoit_metadata::Metadata;
use quoit_model::NodeId;
use quoit_transport::Network;

use crate::authorship::{ActorRecord, Authorship};
use crate::{AdminRequest, Replica};

/// A witness that is down holds up a start or a stop for this long.
const TIMEOUT: Duration = Duration::from_millis(500);

/// The last actor that each peer has parked here, and whether it has yet to be resumed.
#[derive(Default)]
pub struct Parked(Mutex<BTreeMap<NodeId, (ActorRecord, bool)>>);

impl Parked {
    pub fn park(&self, node: NodeId, record: ActorRecord) {
        let mut parked = self.0.lock();
        // The request may come twice.
        if parked.get(&node).is_none_or(|(last, _)| *last != record) {
            parked.insert(node, (record, true));
        }
    }

    pub fn resume(&self, node: NodeId, record: ActorRecord) -> bool {
        match self.0.lock().get_mut(&node) {
            Some((last, is_waiting)) if *last == record => std::mem::take(is_waiting),
            _ => false,
        }
    }
}

impl Authorship {
    /// Gives up the actor that the file names, unless the witness gives it back. A node that is alone
    /// keeps it, since no other copy can hold what it has forgotten.
    pub async fn resume(&mut self, metadata: &Metadata, network: &(dyn Network + 'static)) {
        let (Some(record), Some(witness)) = (*self.found(), witness(metadata)) else { return };
        let request = AdminRequest::ResumeActor(metadata.local_id(), record);
        let reply = request.send(network, witness, TIMEOUT).await;
        if !matches!(reply, Ok(Ok(_))) {
            *self.found() = None;
        }
    }
}

impl Replica {
    /// Call it after [`Self::shutdown`], when the node can write no more.
    pub async fn park_actor(&self, network: &(dyn Network + 'static)) {
        let Some(witness) = witness(&self.metadata) else { return };
        // A failure only costs a new actor.
        if let Ok(Some(record)) = self.seal_actor().await {
            let request = AdminRequest::ParkActor(self.metadata.local_id(), record);
            _ = request.send(network, witness, TIMEOUT).await;
        }
    }
}

/// The next member by id, in this node's datacentre if that has another.
fn witness(metadata: &Metadata) -> Option<NodeId> {
    let (state, local) = (metadata.state(), metadata.local_id());
    let home = state.members.get(&local).map(|own| &own.datacenter);
    let others = state.members.iter().filter(|(id, _)| **id != local);
    let next = others.min_by_key(|(id, it)| (Some(&it.datacenter) != home, **id < local, **id));
    next.map(|(id, _)| *id)
}
