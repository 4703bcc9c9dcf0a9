//! Requests while replicas move. The tests take the steps, and do the copying, by hand.

#[allow(dead_code)]
#[path = "../replication/cluster.rs"]
mod cluster;
mod duties;
mod fence;
mod paxos;
mod quorums;
mod scans;
mod steps;
#[allow(dead_code)]
#[path = "../paxos/world.rs"]
mod world;
