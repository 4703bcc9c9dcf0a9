//! SELECT on simulated clusters, for what a script cannot do: stale replicas, races, markers, loops.
#![recursion_limit = "256"]

mod causal;
#[expect(dead_code, reason = "the coordinator's own tests use the rest")]
#[path = "../../../coordinator/tests/replication/cluster.rs"]
mod cluster;
mod copies;
mod database;
mod elements;
mod families;
mod serial;
mod stale_replicas;
