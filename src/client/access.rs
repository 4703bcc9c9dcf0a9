//! How a client gets in: who it is, and whether it speaks TLS.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use clap::builder::BoolishValueParser;
use console::Term;
use rustls::ClientConfig;
use scylla::client::session_builder::SessionBuilder;
use scylla::errors::TranslationError;
use scylla::policies::address_translator::{AddressTranslator, UntranslatedPeer};

use super::{printable, tls};
use crate::misuse::Misuse;

/// No flag takes a password, since other users of a machine can read a command line.
#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct AccessArgs {
    /// The role to log in as. Its password is in a file, or in QUOIT_PASSWORD, or is asked for
    #[arg(short, long, global = true, env = "QUOIT_USER", value_name = "ROLE")]
    pub user: Option<String>,
    /// A file that holds the password
    #[arg(long, global = true, env = "QUOIT_PASSWORD_FILE", value_name = "FILE")]
    pub password_file: Option<PathBuf>,
    /// Use TLS, and trust the authorities that this system does
    #[arg(long, global = true, env = "QUOIT_TLS", value_parser = BoolishValueParser::new())]
    pub tls: bool,
    /// Use TLS, and trust only the authorities in this PEM file
    #[arg(long, global = true, env = "QUOIT_TLS_CA", value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// Use TLS, and expect this name in the certificate, as through a tunnel [default: the host]
    #[arg(long, global = true, env = "QUOIT_TLS_NAME", value_name = "NAME")]
    pub tls_name: Option<String>,
    /// Send the password without TLS, even beyond this machine
    #[arg(long, global = true, env = "QUOIT_ALLOW_CLEAR_PASSWORD")]
    #[arg(value_parser = BoolishValueParser::new())]
    pub allow_clear_password: bool,
}

/// Which server is meant, so that an error can name the flag that mends it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Server {
    #[default]
    Target,
    /// The one that `quoit import` reads.
    Source,
}

impl Server {
    /// What its flags start with.
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Target => "--",
            Self::Source => "--from-",
        }
    }

    fn password_variable(self) -> &'static str {
        match self {
            Self::Target => "QUOIT_PASSWORD",
            Self::Source => "QUOIT_FROM_PASSWORD",
        }
    }
}

#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: String,
}

/// By default: no login, and no TLS.
#[derive(Clone, Default)]
pub struct Access {
    pub login: Option<Login>,
    pub(super) tls: Option<Arc<ClientConfig>>,
    pub(super) server: Server,
    allows_clear_password: bool,
}

impl AccessArgs {
    /// Reads the files, and may ask for the password. `contacts` are the addresses of `hosts`.
    pub(crate) fn resolve(
        &self,
        server: Server,
        hosts: &[String],
        contacts: &[SocketAddr],
    ) -> Result<Access> {
        let wants_tls = self.tls || self.tls_ca.is_some() || self.tls_name.is_some();
        let tls = || tls::config(self.tls_ca.as_deref(), self.tls_name.as_deref(), hosts, contacts);
        let mut access = Access {
            login: None,
            tls: wants_tls.then(tls).transpose()?,
            server,
            allows_clear_password: self.allow_clear_password,
        };
        if let Some(user) = &self.user {
            access.check_privacy(contacts)?;
            access.login =
                Some(Login { user: user.clone(), password: self.password(server, user)? });
        }
        let flag = server.flag();
        ensure!(
            self.user.is_some() || self.password_file.is_none(),
            Misuse::new(format!("{flag}password-file needs {flag}user, such as {flag}user admin"))
        );
        Ok(access)
    }

    fn password(&self, server: Server, user: &str) -> Result<String> {
        if let Some(path) = &self.password_file {
            let text = fs::read_to_string(path)
                .with_context(|| format!("cannot read the password in {}", path.display()))?;
            let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
            return Ok(line.unwrap_or(&text).to_owned());
        }
        let (flag, variable) = (server.flag(), server.password_variable());
        let whose = match server {
            Server::Target => user.to_owned(),
            Server::Source => format!("{user} on the source"),
        };
        env::var(variable)
            .or_else(|_| ask_password(&whose))
            .with_context(|| format!("{flag}user needs {variable} or {flag}password-file"))
    }
}

pub(crate) fn ask_password(whose: &str) -> Result<String> {
    let terminal = Term::stderr();
    ensure!(terminal.is_term(), "there is no terminal at which to ask for the password");
    terminal.write_str(&format!("Password for {}: ", printable(whose)))?;
    Ok(terminal.read_secure_line()?)
}

impl Access {
    /// TLS, to nodes whose addresses these authorities vouch for.
    pub fn trusting(authorities: &Path) -> Result<Self> {
        Ok(Self { tls: Some(tls::config(Some(authorities), None, &[], &[])?), ..Self::default() })
    }

    /// For a client other than the driver.
    pub fn tls(&self) -> Option<&ClientConfig> {
        self.tls.as_deref()
    }

    pub fn apply(&self, builder: SessionBuilder) -> SessionBuilder {
        let builder = builder.tls_context(self.tls.clone());
        let Some(Login { user, password }) = &self.login else { return builder };
        builder.user(user, password).address_translator(Arc::new(self.clone()))
    }

    /// Fails if a password may not go to these addresses.
    pub(super) fn check_privacy(&self, addresses: &[SocketAddr]) -> Result<()> {
        let flag = self.server.flag();
        for address in addresses {
            ensure!(
                self.tls.is_some()
                    || self.allows_clear_password
                    || address.ip().to_canonical().is_loopback(),
                "the password would go to {address} in clear, and was not sent\n\
                 Give {flag}tls-ca FILE or {flag}tls, or else {flag}allow-clear-password."
            );
        }
        Ok(())
    }

    pub(super) fn may_reach(&self, address: SocketAddr) -> bool {
        self.login.is_none() || self.check_privacy(&[address]).is_ok()
    }
}

/// The driver goes on to the peers that a node names, which need not be on this machine.
#[async_trait::async_trait]
impl AddressTranslator for Access {
    async fn translate_address(
        &self,
        peer: &UntranslatedPeer,
    ) -> Result<SocketAddr, TranslationError> {
        let address = peer.untranslated_address();
        self.may_reach(address)
            .then_some(address)
            .ok_or(TranslationError::NoRuleForAddress(address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_leaves_the_machine_in_clear_only_when_allowed() {
        let may_go =
            |access: &Access, to: &str| access.check_privacy(&[to.parse().unwrap()]).is_ok();
        for near in ["127.9.9.9:1", "[::1]:1", "[::ffff:127.0.0.1]:1"] {
            assert!(may_go(&Access::default(), near));
        }
        for far in ["192.0.2.1:1", "[2001:db8::1]:1"] {
            assert!(!may_go(&Access::default(), far));
            assert!(may_go(&Access { allows_clear_password: true, ..Access::default() }, far));
        }
    }
}
