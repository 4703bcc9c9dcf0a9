//! Secondary indexes, on simulated clusters.

mod agreement;
mod building;
#[expect(dead_code, reason = "the coordinator's own tests use the rest")]
#[path = "../../../coordinator/tests/replication/cluster.rs"]
mod cluster;
mod cost;
mod database;
mod long_values;
mod stale_replicas;
