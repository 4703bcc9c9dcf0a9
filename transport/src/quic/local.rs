//! Who this node is, and what it answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use arc_swap::ArcSwapOption;
use aws_lc_rs::rand::SystemRandom;
use parking_lot::RwLock;
use quoit_model::{ClusterId, NodeId};

use super::trust::SetupError;
use crate::admission::{Rejection, admit};
use crate::{Handler, Service, Versions};

pub(super) struct Local {
    pub id: NodeId,
    /// Drawn at each start, so that peers can tell that their old connections are dead.
    pub life: u64,
    pub versions: Versions,
    cluster: ArcSwapOption<ClusterId>,
    /// `None` once the network has stopped.
    handlers: RwLock<Option<BTreeMap<Service, Arc<dyn Handler>>>>,
}

impl Local {
    pub fn new(id: NodeId, versions: Versions) -> Result<Arc<Self>, SetupError> {
        let random =
            aws_lc_rs::rand::generate(&SystemRandom::new()).map_err(|_| "no random numbers")?;
        Ok(Arc::new(Self {
            id,
            life: u64::from_le_bytes(random.expose()),
            versions,
            cluster: ArcSwapOption::empty(),
            handlers: RwLock::new(Some(BTreeMap::new())),
        }))
    }

    pub fn cluster(&self) -> Option<ClusterId> {
        self.cluster.load().as_deref().copied()
    }

    /// Returns the cluster that this node was in before.
    pub fn set_cluster(&self, cluster: ClusterId) -> Option<ClusterId> {
        self.cluster.swap(Some(Arc::new(cluster))).as_deref().copied()
    }

    pub fn serve(&self, service: Service, handler: Arc<dyn Handler>) {
        // Dropped after the lock is released, since dropping a handler may run any code.
        let _replaced = self.handlers.write().as_mut().map(|all| all.insert(service, handler));
    }

    /// Handlers often hold the network, which would otherwise never be freed.
    pub fn drop_handlers(&self) {
        let _handlers = self.handlers.write().take();
    }

    /// Who answers a caller from the cluster `theirs`.
    pub fn handler(
        &self,
        service: Service,
        theirs: Option<ClusterId>,
    ) -> Result<Arc<dyn Handler>, Rejection> {
        admit(service, self.cluster(), theirs)?;
        let handlers = self.handlers.read();
        handlers.as_ref().and_then(|all| all.get(&service).cloned()).ok_or(Rejection::NotServed)
    }
}
