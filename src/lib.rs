//! The commands of the `quoit` binary. Each has an `Args` and a `run`, and builds its own runtime.

pub mod admin;
pub mod bench;
pub mod client;
pub mod completions;
pub mod health;
pub mod help;
pub mod import;
pub mod kubernetes;
pub mod misuse;
pub mod node;
pub mod secrets;
pub mod shell;
