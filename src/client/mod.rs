//! What the client commands share: reaching a server, and showing what it answers.

mod access;
mod connection;
mod failure;
mod json;
mod names;
mod pages;
mod retry;
mod table;
mod text;
pub(crate) mod tls;
mod unreached;
mod value;

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};

pub use access::{Access, Login};
pub(crate) use access::{AccessArgs, Server, ask_password};
use anyhow::{Context, Result};
pub use connection::Client;
pub(crate) use connection::is_select;
pub use failure::Failure;
pub(crate) use json::{json, json_object};
pub(crate) use names::{fold_name, quote_keyspace, quote_scope, quote_table};
pub use pages::{Page, Pages};
pub(crate) use retry::{Attempts, within};
use scylla::statement::Consistency;
pub use table::{Align, Column, Table};
pub use text::{printable, printable_lines};
pub(crate) use value::{EMPTY_VALUE, decode, literal, quote_text, show, show_date};

#[derive(clap::Args)]
pub(crate) struct Target {
    /// Address or name of a node. Of several, separated by commas, any that answers is used
    #[arg(long, default_value = "127.0.0.1", value_delimiter = ',')]
    host: Vec<String>,
    /// The port on which it serves CQL
    #[arg(long, default_value_t = 9042)]
    port: u16,
    #[command(flatten)]
    access: AccessArgs,
}

impl Target {
    pub(crate) fn resolve(&self) -> Result<Vec<SocketAddr>> {
        let mut addresses = Vec::new();
        for host in &self.host {
            addresses.extend((host.as_str(), self.port).to_socket_addrs().with_context(|| {
                format!("cannot find the host {host:?} (--host takes a name or an IP, and no port)")
            })?);
        }
        Ok(addresses)
    }

    /// It may ask for the password, so call it once. `contacts` are what `resolve` gave.
    pub(crate) fn access(&self, contacts: &[SocketAddr]) -> Result<Access> {
        self.access.resolve(Server::Target, &self.host, contacts)
    }
}

const LEVELS: [(&str, Consistency); 11] = [
    ("ANY", Consistency::Any),
    ("ONE", Consistency::One),
    ("TWO", Consistency::Two),
    ("THREE", Consistency::Three),
    ("QUORUM", Consistency::Quorum),
    ("ALL", Consistency::All),
    ("LOCAL_ONE", Consistency::LocalOne),
    ("LOCAL_QUORUM", Consistency::LocalQuorum),
    ("EACH_QUORUM", Consistency::EachQuorum),
    ("SERIAL", Consistency::Serial),
    ("LOCAL_SERIAL", Consistency::LocalSerial),
];

pub(crate) fn parse_consistency(name: &str) -> Result<Consistency> {
    let found = LEVELS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    found.map(|(_, level)| *level).with_context(|| {
        let known = consistency_names().join(", ");
        format!("{name:?} is not a consistency level; choose from {known}")
    })
}

pub(crate) fn consistency_names() -> [&'static str; LEVELS.len()] {
    LEVELS.map(|(name, _)| name)
}

pub(crate) fn consistency_name(level: Consistency) -> &'static str {
    LEVELS.iter().find(|(_, known)| *known == level).expect("LEVELS lists every level").0
}

/// Whether a command failed only because its reader left, as in `quoit shell -e ... | head`.
pub fn is_closed_output(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|io| io.kind() == io::ErrorKind::BrokenPipe)
}
