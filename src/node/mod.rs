//! The commands that run nodes, and what they share.

mod address;
pub mod dev;
mod dev_cluster;
mod dev_node;
mod init;
mod reporting;
mod resources;
mod security;
pub(crate) mod seeds;
pub mod serve;

use std::io;

use tokio::signal::unix::{SignalKind, signal};

pub(crate) use self::resources::raise_open_file_limit;

const CQL_PORT: u16 = 9042;
pub(crate) const HTTP_PORT: u16 = 9080;
const CLUSTER_PORT: u16 = 7042;
const DATACENTER: &str = "datacenter1";
const RACK: &str = "rack1";

pub(crate) fn stop_signal() -> io::Result<impl Future<Output = ()> + use<>> {
    either_signal([SignalKind::terminate(), SignalKind::interrupt()])
}

/// Whoever can read a node's files, or its snapshots, needs no login.
fn keep_new_files_private() {
    rustix::process::umask(rustix::fs::Mode::RWXG | rustix::fs::Mode::RWXO);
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
