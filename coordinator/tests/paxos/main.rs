//! Conditional writes and serial reads, on a network that loses the messages that a test names.

#[allow(dead_code)]
#[path = "../replication/cluster.rs"]
mod cluster;
mod contention;
mod large;
mod rounds;
mod state;
mod uncertainty;
mod world;
