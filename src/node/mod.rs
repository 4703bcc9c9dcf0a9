//! The commands that run nodes, and what they share.

pub mod dev;
mod dev_cluster;
mod dev_node;
mod resources;
pub mod serve;

use std::io::{self, IsTerminal};

use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::MakeWriter;

const CQL_PORT: u16 = 9042;
const HTTP_PORT: u16 = 9080;
const CLUSTER_PORT: u16 = 7042;
const DATACENTER: &str = "datacenter1";
const RACK: &str = "rack1";

/// Quoit's own news, and only the errors of its libraries. `QUOIT_LOG` overrides that.
fn log_to(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static, in_colour: bool) {
    let filter = EnvFilter::try_from_env("QUOIT_LOG")
        .unwrap_or_else(|_| "error,quoit=info,openraft=off,scylla=off".into());
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_target(false)
        .with_ansi(in_colour)
        .with_writer(writer)
        .init();
}

fn log_to_stderr() {
    log_to(io::stderr, io::stderr().is_terminal());
}

/// Takes over two signals at once, and gives a future that ends at the first of either.
fn either_signal(kinds: [SignalKind; 2]) -> io::Result<impl Future<Output = ()> + use<>> {
    let (mut first, mut second) = (signal(kinds[0])?, signal(kinds[1])?);
    Ok(async move {
        tokio::select! {
            _ = first.recv() => {}
            _ = second.recv() => {}
        }
    })
}
