//! What the doors have in common: taking connections, and letting them end.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time;

/// How long requests in flight have to finish when the node stops.
const DRAIN: Duration = Duration::from_secs(5);

/// Accepting fails when descriptors run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// How long a closing connection waits for the client to close its end.
const LINGER: Duration = Duration::from_millis(500);

/// Gives each client a task until `stop` ends, and then waits for those tasks. While there are
/// `limit` of them, further clients wait to be accepted. It keeps their number in `count`.
pub(crate) async fn serve<F: Future<Output = io::Result<()>> + Send + 'static>(
    listener: TcpListener,
    (count, limit): (&AtomicUsize, usize),
    stop: impl Future<Output = ()>,
    converse: impl Fn(TcpStream) -> F,
) {
    let mut connections = JoinSet::new();
    tokio::select! {
        () = stop => {}
        () = accept(listener, (count, limit), converse, &mut connections) => {}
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

async fn accept<F: Future<Output = io::Result<()>> + Send + 'static>(
    listener: TcpListener,
    (count, limit): (&AtomicUsize, usize),
    converse: impl Fn(TcpStream) -> F,
    connections: &mut JoinSet<()>,
) {
    loop {
        count.store(connections.len(), Ordering::Relaxed);
        let has_room = connections.len() < limit;
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept(), if has_room => match accepted {
                Ok((socket, client)) => {
                    let conversation = tune(socket).map(&converse);
                    connections.spawn(async move {
                        if let Err(error) = async { conversation?.await }.await {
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

fn tune(socket: TcpStream) -> io::Result<TcpStream> {
    socket.set_nodelay(true)?;
    // Without it, a client whose machine has gone away would keep its connection for ever.
    rustix::net::sockopt::set_socket_keepalive(&socket, true)?;
    // Otherwise a socket takes more only once a megabyte has gone, and a slow reader looks deaf.
    #[cfg(target_os = "linux")]
    socket2::SockRef::from(&socket).set_tcp_notsent_lowat(256 << 10)?;
    Ok(socket)
}

/// Closing a socket with unread bytes resets it, which can destroy the last replies.
pub(crate) async fn hang_up(
    mut reader: impl AsyncRead + Unpin,
    mut writer: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    // TLS has a last word, for which a client may leave no room.
    time::timeout(LINGER, writer.shutdown()).await??;
    let _ = time::timeout(LINGER, tokio::io::copy(&mut reader, &mut tokio::io::sink())).await;
    Ok(())
}

/// Losing the sender counts as being told to stop.
pub(crate) async fn stopped(stop: &mut watch::Receiver<bool>) {
    let _ = stop.wait_for(|&stop| stop).await;
}
