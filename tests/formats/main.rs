//! What each release stored must stay readable. A folder here, named for a release, has an archive of
//! three data directories and a backup, and the [scripts](script) that made and check them.
//!
//! The same rows are in three keyspaces, so that one kind of file cannot stand in for another:
//!
//! | Keyspace | Its rows are |
//! |---|---|
//! | `flushed` | In SSTables, and in the backup. Node 2 has missed the changes to them |
//! | `logged` | In the commit logs of nodes 0 and 1 |
//! | `hinted` | Only in hints for node 2, which is their one replica |

// Each node needs its own loopback address, and only Linux has them without setting up.
#![cfg(target_os = "linux")]

#[allow(dead_code)]
#[path = "../processes/cluster.rs"]
mod cluster;
mod making;
mod nodes;
mod opening;
mod sample;
#[allow(dead_code)]
#[path = "../cql_scripts/script.rs"]
mod script;
#[allow(dead_code)]
#[path = "../cql_scripts/server.rs"]
mod server;
#[path = "../support/mod.rs"]
mod support;
