//! Cassandra's native protocol, version 4.
//!
//! Each [`connection`] is one task. Its [`inbox`] cuts bytes into frames, its [`session`] answers
//! each of them, and its [`outbox`] gathers the replies.

mod compression;
mod connection;
mod error;
mod events;
mod frame;
mod in_flight;
mod inbox;
mod ledger;
mod notation;
mod outbox;
mod request;
mod response;
mod session;
#[cfg(test)]
mod tests;
mod types;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use quoit_coordinator::Coordinator;
use quoit_query::Engine;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{broadcast, watch};
use tokio::task::JoinSet;
use tokio::time;

use connection::Commons;
use inbox::{Allowance, MAX_BODY_BYTES};
use ledger::Ledger;
use session::Session;

/// How many changes to the cluster a client may fall behind by.
const EVENT_BACKLOG: usize = 256;

/// How long requests in flight have to finish when the node stops.
const DRAIN: Duration = Duration::from_secs(5);

/// Accepting fails when descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// Serves clients until `stop` is true, and then answers the requests that it has already read.
/// Requests and unsent replies take about `memory_bytes` at most.
pub(crate) async fn serve(
    listener: TcpListener,
    engine: Arc<Engine>,
    coordinator: Arc<Coordinator>,
    memory_bytes: usize,
    mut stop: watch::Receiver<bool>,
) {
    let commons = Commons {
        allowance: Allowance::new((memory_bytes / 2).max(MAX_BODY_BYTES)),
        ledger: Ledger::new(memory_bytes),
        events: broadcast::Sender::new(EVENT_BACKLOG),
        stop: stop.clone(),
    };
    let mut connections = JoinSet::new();
    tokio::select! {
        () = stopped(&mut stop) => {}
        () = events::publish(coordinator, commons.events.clone()) => {}
        () = accept(listener, &engine, &commons, &mut connections) => {}
    }
    let drained = async { while connections.join_next().await.is_some() {} };
    if time::timeout(DRAIN, drained).await.is_err() {
        tracing::warn!(
            count = connections.len(),
            "closing connections that still have replies to send"
        );
        connections.shutdown().await;
    }
}

async fn accept(
    listener: TcpListener,
    engine: &Arc<Engine>,
    commons: &Commons,
    connections: &mut JoinSet<()>,
) {
    loop {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((socket, client)) => {
                    let conversation = converse(socket, engine.clone(), commons.clone());
                    connections.spawn(async move {
                        if let Err(error) = conversation.await {
                            tracing::debug!(%client, %error, "lost a client");
                        }
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a client");
                    time::sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }
}

async fn converse(mut socket: TcpStream, engine: Arc<Engine>, commons: Commons) -> io::Result<()> {
    socket.set_nodelay(true)?;
    // Without it, a client whose machine has gone away would keep its connection for ever.
    rustix::net::sockopt::set_socket_keepalive(&socket, true)?;
    let session = Session::new(engine, socket.local_addr()?);
    let (reader, writer) = socket.split();
    connection::run(reader, writer, &session.terms, commons, |frame| session.answer(frame)).await
}

/// Losing the sender counts as being told to stop.
async fn stopped(stop: &mut watch::Receiver<bool>) {
    let _ = stop.wait_for(|&stop| stop).await;
}
