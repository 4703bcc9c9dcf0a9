//! One connection is one task, in which hyper reads a request, runs its handler and writes.

use std::convert::Infallible;
use std::io;
use std::pin::pin;
use std::sync::Arc;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use quoit_query::{Asker, Client};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::login::Visitor;
use super::problem::{Code, Problem};
use super::socket::Socket;
use super::{Commons, dispatch};
use crate::connections;
use crate::tls::{self, Arrival};

/// The most that a request's line and headers may take, and that is read or queued at once.
const BUFFER_BYTES: usize = 64 << 10;
const MIN_CONNECTIONS: usize = 512;

pub(super) async fn serve(
    listener: TcpListener,
    commons: Arc<Commons>,
    memory_bytes: usize,
    stop: watch::Receiver<bool>,
) {
    let limit = (memory_bytes / BUFFER_BYTES).max(MIN_CONNECTIONS);
    let converse = |stream| converse(stream, commons.clone(), stop.clone());
    connections::serve(
        listener,
        (&commons.porch.figures.http_connections, limit),
        connections::stopped(&mut stop.clone()),
        converse,
    )
    .await;
}

async fn converse(
    socket: TcpStream,
    commons: Arc<Commons>,
    mut stop: watch::Receiver<bool>,
) -> io::Result<()> {
    let client = Client::new(socket.local_addr()?, socket.peer_addr()?.ip(), Asker::Nobody);
    let visitor = Visitor::new(client);
    let (mut stream, is_welcome) =
        match tls::receive(socket, commons.porch.tls.as_deref(), &mut stop).await? {
            Arrival::Welcome(stream) => (stream, true),
            Arrival::Unencrypted(stream) => (stream, false),
        };
    let (shared, visitor) = (&*commons, &visitor);
    let service = service_fn(|request| async move {
        let answer = match is_welcome {
            true => dispatch::answer(request, shared, visitor).await,
            false => Err(Code::NeedsTls.because("this port speaks only TLS: use https://")),
        };
        Ok::<_, Infallible>(answer.unwrap_or_else(Problem::into_reply))
    });
    let outcome = {
        let mut builder = http1::Builder::new();
        // So a handler runs to its end even if its client leaves: a write is not cut off halfway.
        builder.half_close(true).max_buf_size(BUFFER_BYTES).max_header_size(BUFFER_BYTES);
        builder.keep_alive(is_welcome);
        let socket = TokioIo::new(Socket::new(&mut stream));
        let mut connection = pin!(builder.serve_connection(socket, service));
        tokio::select! {
            biased;
            outcome = &mut connection => outcome,
            () = connections::stopped(&mut stop) => {
                connection.as_mut().graceful_shutdown();
                connection.await
            }
        }
    };
    let (reader, writer) = tokio::io::split(stream);
    outcome.map_err(io::Error::other).and(connections::hang_up(reader, writer).await)
}
