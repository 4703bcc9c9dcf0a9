//! Takes the connections that other nodes make.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::Router;
use crate::CallError;
use crate::quic::handshake::{Goodbye, explain};

/// The least time between two lines in the log about callers with another secret.
const STRANGER_INTERVAL: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 2_048;
/// Past this many, a caller must prove its address before it costs any memory.
const UNPROVEN_CONNECTIONS: usize = 64;

impl Router {
    /// Takes connections until the endpoint is closed.
    pub async fn accept(self: Arc<Self>) {
        while let Some(incoming) = self.endpoint.accept().await {
            let (open, settings) = (self.endpoint.open_connections(), self.settings.load_full());
            if open >= MAX_CONNECTIONS {
                incoming.refuse();
            } else if open >= UNPROVEN_CONNECTIONS && !incoming.remote_address_validated() {
                let _ = incoming.retry();
            } else if let Ok(connecting) = incoming.accept_with(settings.server.clone()) {
                let router = self.clone();
                let mut address = connecting.remote_address();
                address.set_ip(address.ip().to_canonical());
                tokio::spawn(async move {
                    let linked = async {
                        let connection = connecting.await.map_err(|error| explain(&error))?;
                        router.link(connection, address, &settings.trust).await
                    };
                    if let Err(error) = linked.await {
                        router.note_failure(address, &error);
                    }
                });
            }
        }
    }

    fn note_failure(&self, caller: SocketAddr, error: &CallError) {
        tracing::debug!("a connection from {caller} failed: {error}");
        let mut state = self.state.lock();
        if *error == Goodbye::OtherSecret.into()
            && state.stranger_noted.is_none_or(|then| then.elapsed() >= STRANGER_INTERVAL)
        {
            state.stranger_noted = Some(Instant::now());
            drop(state);
            tracing::warn!(target: "quoit::audit", event = "stranger", from = %caller.ip(), "audit");
        }
    }
}
