//! Who is at the other end of a connection. It logs in once, with SASL's PLAIN (RFC 4616).

use std::net::IpAddr;
use std::sync::{Arc, OnceLock};

use quoit_model::encoding::Reader;
use quoit_query::Asker;

use super::error::Error;
use super::notation::Take;
use crate::login::Logins;

/// Drivers know from this name what to send.
pub(super) const AUTHENTICATOR: &str = "org.apache.cassandra.auth.PasswordAuthenticator";

/// By default, a stranger who cannot log in.
#[derive(Default)]
pub(super) struct Identity {
    asker: OnceLock<Asker>,
    logins: Option<Arc<Logins>>,
    attempt: tokio::sync::Mutex<()>,
}

impl Identity {
    /// Without `logins`, it is anyone from the start.
    pub fn new(logins: Option<Arc<Logins>>) -> Self {
        let asker = if logins.is_some() { OnceLock::new() } else { Asker::Anyone.into() };
        Self { asker, logins, attempt: Default::default() }
    }

    #[inline]
    pub fn is_stranger(&self) -> bool {
        self.asker.get().is_none()
    }

    #[inline]
    pub fn asker(&self) -> Asker {
        self.asker.get().copied().unwrap_or(Asker::Nobody)
    }

    /// Whether it is logged in, as a role that still may be.
    pub fn is_admitted(&self) -> bool {
        !self.is_stranger() && self.logins.as_ref().is_none_or(|it| it.still_admits(self.asker()))
    }

    /// Takes the body of an AUTH_RESPONSE.
    pub async fn prove(&self, body: &[u8], from: IpAddr) -> Result<(), Error> {
        let Some(logins) = &self.logins else { return Ok(()) };
        let attempt = self.attempt.try_lock().ok().filter(|_| self.is_stranger());
        let _attempt = attempt.ok_or(Error::Protocol("a connection logs in only once".into()))?;
        let message = Reader(body).nullable_bytes()?.unwrap_or_default();
        let (name, password) = parse_plain(message).ok_or(Error::Credentials)?;
        _ = self.asker.set(logins.by_password(name, password, from).await?.asker);
        Ok(())
    }
}

/// Its first part would name another role to act as.
fn parse_plain(message: &[u8]) -> Option<(&str, &[u8])> {
    match Vec::from_iter(message.split(|byte| *byte == 0))[..] {
        [actor, name, password] if actor.is_empty() || actor == name => {
            Some((str::from_utf8(name).ok()?, password))
        }
        _ => None,
    }
}
