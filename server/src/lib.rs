//! Assembles a node, with its doors.

mod connections;
mod core;
mod data_dir;
mod doors;
mod error;
mod http;
mod native;
mod node;

pub use crate::core::{Core, CoreConfig, Paths};
pub use error::StartError;
pub use http::HttpConfig;
pub use node::{Config, Node};
pub use quoit_metadata::NodeConfig;
pub use quoit_monitor::{Export, MonitorConfig};
pub use quoit_transport::ClusterSecret;
