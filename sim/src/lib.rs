//! The whole cluster in one seeded, deterministic process.
//!
//! A [`Cluster`] is real nodes on simulated machines and a simulated network. Every request made
//! through it is checked against the promises of `docs/consistency.md`. [`run`] draws a cluster,
//! its clients, its workloads and its faults from a seed; [`script`] lets a test choose them.
//!
//! For a seed to replay, nodes must spawn through `Platform::spawn`, use only a `biased` `select!`,
//! and never have two futures of one `FuturesUnordered` wait on the same `watch`.

mod client;
mod cluster;
mod cql;
mod grid;
mod history;
mod journal;
mod layout;
mod nemesis;
mod node;
mod operator;
mod pages;
mod request;
mod run;
mod story;
mod weather;
mod workload;

pub use cluster::Cluster;
pub use cql::{Setback, Statement};
pub use grid::{COLUMNS, PARTITIONS, ROWS, Spot};
pub use history::WriteId;
pub use journal::{Event, Tally};
pub use layout::{Keyspace, Layout, Site, TableSpec, by_datacenter};
pub use request::{Change, Read, Scope, Write};
pub use run::{Failure, Summary, run, run_with, script};
pub use workload::Kind;
