//! The flags that secure a node, and the refusal to face a network without them.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use quoit_server::{Security, Tls};
use rustls::pki_types::ServerName;

use crate::misuse::Misuse;

#[derive(clap::Args)]
#[command(next_help_heading = "Security (each file is read again when it changes)")]
pub struct SecurityFlags {
    /// A file with a line of at least 32 random bytes, the same on every node
    #[arg(long, env = "QUOIT_CLUSTER_SECRET_FILE", value_name = "FILE")]
    cluster_secret_file: Option<PathBuf>,
    /// A file with the password of the superuser `admin`. With it, clients must log in
    #[arg(long, env = "QUOIT_ADMIN_PASSWORD_FILE", value_name = "FILE")]
    admin_password_file: Option<PathBuf>,
    /// The certificate for clients, and its intermediates, in PEM
    #[arg(long, env = "QUOIT_TLS_CERT", value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, env = "QUOIT_TLS_KEY", value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Instead, an authority with which the node issues and renews its own certificate, in PEM
    #[arg(long, env = "QUOIT_TLS_CA_CERT", value_name = "FILE", requires = "tls_ca_key")]
    #[arg(conflicts_with_all = ["tls_cert", "tls_key"])]
    tls_ca_cert: Option<PathBuf>,
    /// The authority's private key
    #[arg(long, env = "QUOIT_TLS_CA_KEY", value_name = "FILE", requires = "tls_ca_cert")]
    #[arg(conflicts_with_all = ["tls_cert", "tls_key"])]
    tls_ca_key: Option<PathBuf>,
    /// DNS names and addresses for that certificate, separated by commas, besides --advertise, --http-hosts and loopback
    #[arg(long, env = "QUOIT_TLS_NAMES", value_name = "NAMES", value_delimiter = ',')]
    #[arg(requires = "tls_ca_cert", conflicts_with_all = ["tls_cert", "tls_key"])]
    tls_names: Vec<String>,
    /// Listen beyond loopback without some or all of the secret, the password and TLS
    #[arg(long, env = "QUOIT_INSECURE", value_parser = clap::builder::BoolishValueParser::new())]
    insecure: bool,
}

impl SecurityFlags {
    /// Clients reach the node at `addresses`, and by the names in `hosts`.
    pub fn resolve(
        self,
        listen: IpAddr,
        addresses: &[IpAddr],
        hosts: &[String],
    ) -> Result<Security> {
        if !listen.is_loopback() {
            self.check_fit_for_network(listen)?;
        }
        let tls = match (self.tls_cert.zip(self.tls_key), self.tls_ca_cert.zip(self.tls_ca_key)) {
            (Some((certificate, key)), _) => Some(Tls::Given { certificate, key }),
            (_, Some((certificate, key))) => {
                let addresses = [addresses, &[listen]].concat();
                let names = names(&addresses, &[hosts, &self.tls_names].concat())?;
                Some(Tls::Authority { certificate, key, names })
            }
            _ => None,
        };
        let Self { cluster_secret_file, admin_password_file, .. } = self;
        Ok(Security { cluster_secret_file, admin_password_file, tls })
    }

    fn check_fit_for_network(&self, listen: IpAddr) -> Result<()> {
        let parts = [
            (self.cluster_secret_file.is_some(), "a cluster secret"),
            (self.admin_password_file.is_some(), "an admin password"),
            (self.tls_cert.is_some() || self.tls_ca_cert.is_some(), "TLS"),
        ];
        let missing = Vec::from_iter(parts.iter().filter(|it| !it.0).map(|it| it.1)).join(" or ");
        if missing.is_empty() {
            return Ok(());
        }
        ensure!(
            self.insecure,
            "will not listen on {listen} without {missing}: others on that network could read and change all data.

Make the secrets once, and copy the directory to every node:

    quoit secrets DIR

Then start each node with:

    --cluster-secret-file DIR/cluster-secret --admin-password-file DIR/admin-password \\
    --tls-ca-cert DIR/ca.crt --tls-ca-key DIR/ca.key

For a certificate of your own, give --tls-cert and --tls-key in place of the last two.
On a network where you trust everyone, --insecure starts without them."
        );
        tracing::warn!("listening on {listen} without {missing}, as --insecure allows");
        Ok(())
    }
}

fn names(addresses: &[IpAddr], hosts: &[String]) -> Result<Vec<String>> {
    let loopback = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let addresses = addresses.iter().chain(&loopback).filter(|it| !it.is_unspecified());
    let mut names = BTreeSet::from_iter(addresses.map(IpAddr::to_string));
    for host in hosts.iter().map(|it| it.trim()).filter(|it| !it.is_empty()).chain(["localhost"]) {
        ensure!(
            ServerName::try_from(host.strip_prefix("*.").unwrap_or(host)).is_ok(),
            Misuse::new(format!(
                "{host:?} cannot go in a certificate: give a DNS name or an address, with no port"
            ))
        );
        names.insert(host.trim_end_matches('.').into());
    }
    Ok(names.into_iter().collect())
}
