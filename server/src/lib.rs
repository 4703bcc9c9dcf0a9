//! Assembles a node, with its doors.

mod connections;
mod core;
mod data_dir;
mod doors;
mod error;
mod http;
mod init;
mod login;
mod native;
mod node;
mod reload;
mod security;
mod tls;
mod turnstile;

pub use crate::core::{Core, CoreConfig, Paths};
pub use error::StartError;
pub use http::HttpConfig;
pub use init::InitStatement;
pub use node::{Config, Node};
pub use quoit_metadata::{NodeConfig, SeedList, Seeds, Versions};
pub use quoit_monitor::{Export, MonitorConfig};
pub use security::Security;
pub use tls::Tls;
