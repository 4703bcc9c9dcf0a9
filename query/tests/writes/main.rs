//! Writes through the engine, on three simulated nodes: bound values, races, clocks and failures.

mod batches;
#[expect(dead_code, reason = "the coordinator's own tests use the rest")]
#[path = "../../../coordinator/tests/replication/cluster.rs"]
mod cluster;
mod conditions;
mod nodes;
mod updates;
