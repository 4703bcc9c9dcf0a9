//! Cassandra's native protocol, version 4.
//!
//! Each [`connection`] is one task. Its [`inbox`] cuts bytes into frames, its [`session`] answers
//! each of them, and its [`outbox`] gathers the replies. What cannot start yet is its [`backlog`].

mod backlog;
mod compression;
mod connection;
mod error;
mod events;
mod frame;
mod in_flight;
mod inbox;
mod ledger;
mod login;
mod notation;
mod outbox;
mod request;
mod response;
mod session;
mod terms;
#[cfg(test)]
mod tests;
mod turns;
mod types;

use std::future::ready;
use std::io;
use std::sync::Arc;

use quoit_query::{Asker, Client, Engine};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{broadcast, watch};

use crate::connections;
use crate::doors::Porch;
use crate::tls::{self, Arrival};
use connection::Commons;
use error::Error;
use frame::Frame;
use inbox::{Allowance, MAX_BODY_BYTES};
use ledger::Ledger;
use login::Identity;
use outbox::Reply;
use session::Session;
use terms::Terms;

/// How many changes to the cluster a client may fall behind by.
const EVENT_BACKLOG: usize = 256;

/// With more running, a node that is short of CPU would work on requests until they time out.
const REQUESTS_PER_THREAD: usize = 4096;

/// What a connection may hold, however full the node is.
const ASSURED_BYTES: usize = 32 << 10;
const ASSURED_REQUESTS: usize = 64;

/// Serves clients until `stop` is true, and then answers the requests that it has already read.
/// Requests and unsent replies take about `memory_bytes` at most.
pub(crate) async fn serve(
    listener: TcpListener,
    engine: Arc<Engine>,
    memory_bytes: usize,
    porch: Arc<Porch>,
    mut stop: watch::Receiver<bool>,
) {
    let threads = tokio::runtime::Handle::current().metrics().num_workers();
    let (monitored, coordinator) = (engine.clone(), engine.coordinator().clone());
    let commons = Commons {
        allowance: Allowance::new((memory_bytes / 2).max(MAX_BODY_BYTES)),
        ledger: Ledger::new(memory_bytes / 4 * 3, ASSURED_BYTES),
        running: Ledger::new(threads * REQUESTS_PER_THREAD, ASSURED_REQUESTS),
        waiting: Ledger::new(memory_bytes / 4, 0),
        count_overdue: Arc::new(move |count| {
            monitored.monitor().inspect(|monitor| monitor.count_unread(count));
        }),
        events: broadcast::Sender::new(EVENT_BACKLOG),
        stop: stop.clone(),
    };
    let stop = async {
        tokio::select! {
            () = connections::stopped(&mut stop) => {}
            () = events::publish(coordinator, commons.events.clone()) => {}
        }
    };
    let converse = |socket| converse(socket, porch.clone(), engine.clone(), commons.clone());
    let count = &porch.figures.native_connections;
    connections::serve(listener, (count, usize::MAX), stop, converse).await;
}

async fn converse(
    socket: TcpStream,
    porch: Arc<Porch>,
    engine: Arc<Engine>,
    mut commons: Commons,
) -> io::Result<()> {
    let client = Client::new(socket.local_addr()?, socket.peer_addr()?.ip(), Asker::Nobody);
    match tls::receive(socket, porch.tls.as_deref(), &mut commons.stop).await? {
        Arrival::Welcome(stream) => {
            let logins = porch.logins.get().expect("set before the door opens").clone();
            let session = Session::new(engine, client, Identity::new(logins));
            connection::run(stream, &session.terms, commons, |frame| session.answer(frame)).await
        }
        Arrival::Unencrypted(stream) => {
            let refuse = |frame: Frame| ready(Reply::to(frame.header, Err(Error::NeedsTls)));
            connection::run(stream, &Terms::new(Identity::default()), commons, refuse).await
        }
    }
}
