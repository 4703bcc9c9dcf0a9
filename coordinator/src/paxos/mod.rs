//! The Paxos proposer.

use std::sync::Arc;

use crate::Coordinator;

#[derive(Default)]
pub(crate) struct Proposer {}

impl Coordinator {
    pub(crate) fn start_proposer(self: &Arc<Self>) {}
}
