//! Runs the `quoit` binary for a test.

// Each test crate uses its own part of this.
#![allow(dead_code)]

pub mod manual;
mod process;
mod secrets;

use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::process::Command;

pub use process::*;
#[allow(unused_imports)]
pub use secrets::*;

/// `quoit dev`, and where its first node will serve CQL. It chooses its own addresses, so it is
/// kept apart from other tests by its ports.
pub fn quoit_dev() -> (Command, SocketAddr) {
    let tcp = TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").and_then(|it| it.local_addr()).unwrap();
    let [port, cluster_port] = [tcp, udp].map(|address| address.port().to_string());
    (quoit(&["dev", "--port", &port, "--cluster-port", &cluster_port, "--http-port", "0"]), tcp)
}
