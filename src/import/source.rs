//! The flags that say where Cassandra is, and how to get in. They are apart from Quoit's, so that
//! neither side is ever sent the other's password.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::slice;

use anyhow::{Context, Result};

use crate::client::{Access, AccessArgs, Server};

#[derive(clap::Args)]
pub struct Source {
    /// Address or name of a Cassandra node
    #[arg(long, value_name = "HOST")]
    from: String,
    /// The port on which it serves CQL
    #[arg(long, value_name = "PORT", default_value_t = 9042)]
    from_port: u16,
    /// The role to log in to it as. The password is in a file, or in QUOIT_FROM_PASSWORD, or is
    /// asked for
    #[arg(long, value_name = "ROLE")]
    from_user: Option<String>,
    /// A file that holds that password
    #[arg(long, value_name = "FILE", requires = "from_user")]
    from_password_file: Option<PathBuf>,
    /// As --tls, for Cassandra
    #[arg(long)]
    from_tls: bool,
    /// As --tls-ca, for Cassandra
    #[arg(long, value_name = "FILE")]
    from_tls_ca: Option<PathBuf>,
    /// As --tls-name, for Cassandra
    #[arg(long, value_name = "NAME")]
    from_tls_name: Option<String>,
    /// As --allow-clear-password, for Cassandra
    #[arg(long, requires = "from_user")]
    from_allow_clear_password: bool,
}

impl Source {
    pub fn logs_in(&self) -> bool {
        self.from_user.is_some()
    }

    pub fn resolve(&self) -> Result<(Vec<SocketAddr>, Access)> {
        let found = (self.from.as_str(), self.from_port).to_socket_addrs();
        let contacts =
            Vec::from_iter(found.with_context(|| format!("cannot find the host {:?}", self.from))?);
        let args = AccessArgs {
            user: self.from_user.clone(),
            password_file: self.from_password_file.clone(),
            tls: self.from_tls,
            tls_ca: self.from_tls_ca.clone(),
            tls_name: self.from_tls_name.clone(),
            allow_clear_password: self.from_allow_clear_password,
        };
        let access = args.resolve(Server::Source, slice::from_ref(&self.from), &contacts)?;
        Ok((contacts, access))
    }
}
