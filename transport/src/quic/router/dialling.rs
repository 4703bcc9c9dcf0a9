//! Connects to an address, for as long as calls want it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};

use super::waiting::{Dial, Waiting, fail_all};
use super::{Router, State, stopped};
use crate::quic::calls::SWEEP_INTERVAL;
use crate::quic::handshake::explain;
use crate::quic::trust::NODE_NAME;
use crate::{CallError, Destination};

/// QUIC doubles its wait between tries. Starting afresh keeps that wait under half a second.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(1);
/// The least time from the start of one attempt to the next.
const ATTEMPT_INTERVAL: Duration = Duration::from_millis(250);

impl Router {
    /// Where a call that has no route may wait.
    pub(super) fn dial_for<'a>(
        self: &Arc<Self>,
        state: &'a mut State,
        to: Destination,
    ) -> Result<&'a mut Dial, CallError> {
        let address = match to {
            _ if state.stopped => return Err(stopped()),
            Destination::Address(address) => address,
            Destination::Node(node) => *(state.addresses.get(&node))
                .ok_or_else(|| CallError::unreachable("its address is not known"))?,
        };
        if self.routes.load().contains_key(&Destination::Address(address)) {
            return Err(CallError::unreachable("another node is at its address"));
        }
        let dial = self.dial(state, address, None);
        dial.admit()?;
        Ok(dial)
    }

    /// Starts dialling, unless that is under way.
    pub(super) fn dial<'a>(
        self: &Arc<Self>,
        state: &'a mut State,
        address: SocketAddr,
        failure: Option<CallError>,
    ) -> &'a mut Dial {
        let start = || {
            let task = self.runtime.spawn(self.clone().keep_dialling(address));
            (Dial::new(failure), task.abort_handle())
        };
        &mut state.dials.entry(address).or_insert_with(start).0
    }

    /// Runs until the address has a link, whichever end made it, or nobody wants it any more.
    async fn keep_dialling(self: Arc<Self>, address: SocketAddr) {
        loop {
            let pace = sleep(ATTEMPT_INTERVAL);
            // An attempt is a task of its own, so that it is not abandoned once the peer uses it.
            let mut attempt = tokio::spawn(self.clone().attempt(address));
            let outcome = loop {
                match timeout(SWEEP_INTERVAL, &mut attempt).await {
                    Ok(outcome) => break outcome,
                    Err(_) => self.time_out_waiting(address),
                }
            };
            let Ok(Err(error)) = outcome else { return };
            let failed = self.with_dial(address, |dial| dial.fail(error.clone()));
            fail_all(failed, &error);
            pace.await;
            let mut state = self.state.lock();
            if !state.dials.get(&address).is_some_and(|(dial, _)| dial.is_wanted()) {
                state.dials.remove(&address);
                return;
            }
        }
    }

    async fn attempt(self: Arc<Self>, address: SocketAddr) -> Result<(), CallError> {
        let settings = self.settings.load_full();
        let connecting = (self.endpoint.connect_with(settings.client.clone(), address, NODE_NAME))
            .map_err(|error| CallError::unreachable(&error.to_string()))?;
        let connection = (timeout(ATTEMPT_TIMEOUT, connecting).await)
            .map_err(|_| CallError::unreachable(&format!("nothing answers at {address}")))?
            .map_err(|error| explain(&error))?;
        self.link(connection, address, &settings.trust).await
    }

    fn time_out_waiting(&self, address: SocketAddr) {
        let now = Instant::now();
        let overdue = self.with_dial(address, |dial| dial.take(|one| one.call.is_overdue(now)));
        fail_all(overdue, &CallError::TimedOut);
    }

    fn with_dial(
        &self,
        address: SocketAddr,
        take: impl FnOnce(&mut Dial) -> Vec<Waiting>,
    ) -> Vec<Waiting> {
        self.state.lock().dials.get_mut(&address).map(|(dial, _)| take(dial)).unwrap_or_default()
    }
}
