//! The commands of the `quoit` binary. Each has an `Args` and a `run`, and builds its own runtime.

pub mod admin;
pub mod bench;
pub mod client;
pub mod import;
pub mod node;
pub mod shell;
