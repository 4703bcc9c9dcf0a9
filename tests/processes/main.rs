//! The `quoit` binary as its users run it: real processes, sockets, files and signals.

// Each node needs its own loopback address, and only Linux has them without setting up.
#![cfg(target_os = "linux")]

mod bench;
mod clients;
mod cluster;
mod commands;
mod containers;
mod crashes;
mod damage;
mod driver;
mod frames;
mod healing;
mod http;
mod imports;
mod init;
mod logins;
mod moves;
mod outages;
mod permissions;
mod replays;
mod rust_driver;
mod schema;
mod starting;
mod stopping;
#[path = "../support/mod.rs"]
mod support;
mod tls;
mod tour;
mod wire;
mod writes;
