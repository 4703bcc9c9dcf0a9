//! Snapshots of simulated clusters, in a real directory. No anti-entropy runs, so replicas that
//! disagree go on doing so.
#![recursion_limit = "256"]

#[expect(dead_code, reason = "the coordinator's own tests use the rest")]
#[path = "../../../coordinator/tests/replication/cluster.rs"]
mod cluster;
mod database;
mod dropped;
mod refusals;
mod repository;
mod roles;
mod room;
mod round_trip;
