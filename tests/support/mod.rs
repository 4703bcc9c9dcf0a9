//! Runs the `quoit` binary for a test.

// Each test crate uses its own part of this.
#![allow(dead_code)]

pub mod manual;
mod process;
mod secrets;

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::process::Command;

pub use process::*;
#[allow(unused_imports)]
pub use secrets::*;

/// `quoit dev`, and where its first node will serve CQL. It chooses its own addresses, so it is
/// kept apart from other tests by its ports.
pub fn quoit_dev() -> (Command, SocketAddr) {
    let address = SocketAddr::from((Ipv4Addr::LOCALHOST, claim_port()));
    let port = address.port().to_string();
    (quoit(&["dev", "--port", &port, "--cluster-port", &port, "--http-port", "0"]), address)
}

/// A port, for both TCP and UDP, that no other test of any process gets until this process ends.
/// It is below those that the system hands out, which any socket could take before a node does.
fn claim_port() -> u16 {
    let at = |port: u16| (Ipv4Addr::LOCALHOST, port);
    // Where nodes share an address, they take the ports that follow.
    for port in (20_000..30_000).step_by(32) {
        let Ok(claim) = UdpSocket::bind(at(port - 1)) else { continue };
        if TcpListener::bind(at(port)).is_ok() && UdpSocket::bind(at(port)).is_ok() {
            std::mem::forget(claim);
            return port;
        }
    }
    panic!("no port is free")
}
