//! Finds out who a client is. What it may then do is for the engine to say.
//!
//! ```text
//! pace     an address whose password was not recognised waits a moment before its next
//! known    the admin's password, and those that were verified before, are recognised at once
//! hasher   any other waits its turn for the slow hash, whether or not its role exists
//! token    stands in for a password, on any node
//! ```

mod hasher;
mod known;
mod token;

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use quoit_metadata::Metadata;
use quoit_model::Epoch;
use quoit_model::access::RoleId;
use quoit_monitor::{Event, Monitor};
use quoit_platform::{Clock, Platform};
use quoit_query::Asker;
use tokio::time::{sleep, timeout};

use self::hasher::Hasher;
use self::known::Known;
use self::token::Token;
pub(crate) use self::token::{Keys, TOKEN_SECONDS};
use crate::turnstile::{Lines, network};

/// Being recognised at once would otherwise let passwords be guessed at the speed of the network.
const PACE: Duration = Duration::from_millis(4);
/// For each of its two turns.
const PATIENCE: Duration = Duration::from_secs(4);

#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    /// These two are Cassandra's words.
    #[error("Provided username {0} and/or password are incorrect")]
    Incorrect(String),
    #[error("{0} is not permitted to log in")]
    NoLogin(String),
    #[error("the token is not valid, or no longer: log in again")]
    Token,
    #[error("this node has too many logins in progress: try again")]
    Busy,
}

/// A role as it was when its login began.
struct Account {
    id: RoleId,
    /// The admin's password, or the hash of another's.
    secret: String,
    can_login: bool,
}

impl Account {
    fn asker(&self) -> Asker {
        if self.id == RoleId::ADMIN { Asker::Admin } else { Asker::Role(self.id) }
    }
}

/// A login, and what it rests on.
pub(crate) struct Pass {
    pub asker: Asker,
    epoch: Epoch,
    keys: Keys,
    expiry: Option<u32>,
}

pub(crate) struct Logins {
    keys: Keys,
    metadata: Arc<Metadata>,
    monitor: Arc<Monitor>,
    clock: Arc<dyn Clock>,
    pace: Lines,
    known: Known,
    hasher: Hasher,
}

impl Logins {
    pub fn new(
        keys: Keys,
        metadata: Arc<Metadata>,
        monitor: Arc<Monitor>,
        platform: &Platform,
    ) -> io::Result<Self> {
        let (known, hasher) = (Known::new(&*platform.random), Hasher::start(platform)?);
        let (clock, pace) = (platform.clock.clone(), Lines::new(1));
        Ok(Self { keys, metadata, monitor, clock, pace, known, hasher })
    }

    pub async fn by_password(
        &self,
        name: &str,
        password: &[u8],
        from: IpAddr,
    ) -> Result<Pass, Refusal> {
        let blank = self.blank_pass();
        let account = self.verify(name, password, from).await?;
        self.monitor.audit().note(Event::Login, name, from, "with a password");
        Ok(Pass { asker: account.asker(), ..blank })
    }

    /// It takes the password, so that no token can lead to another.
    pub async fn issue_token(
        &self,
        name: &str,
        password: &[u8],
        from: IpAddr,
    ) -> Result<String, Refusal> {
        let account = self.verify(name, password, from).await?;
        let expiry = self.clock.unix_seconds().saturating_add(TOKEN_SECONDS);
        Ok(Token::issue(name, expiry, &account, &self.keys))
    }

    pub fn by_token(&self, text: &[u8], from: IpAddr) -> Result<Pass, Refusal> {
        let (blank, now) = (self.blank_pass(), self.clock.unix_seconds());
        let token = Token::parse(text);
        let name = token.as_ref().map_or("", |token| &token.name);
        match (&token, self.account(name)) {
            (Some(token), Some(account)) if token.admits(&account, &self.keys, now) => {
                self.monitor.audit().note(Event::Login, name, from, "with a token");
                Ok(Pass { asker: account.asker(), expiry: Some(token.expiry), ..blank })
            }
            _ => Err(self.noted(Refusal::Token, name, from)),
        }
    }

    /// Whether the same credentials would surely give the same pass again.
    #[inline]
    pub fn is_current(&self, pass: &Pass) -> bool {
        pass.epoch == self.metadata.state().epoch
            && !pass.keys.have_changed()
            && pass.expiry.is_none_or(|expiry| self.clock.unix_seconds() < expiry)
    }

    /// Whether the role of an earlier login is still there, and may still log in.
    pub fn still_admits(&self, asker: Asker) -> bool {
        asker.is_logged_in(&self.metadata.state().roles)
    }

    /// Made before the login is judged, so that no change meanwhile is missed.
    fn blank_pass(&self) -> Pass {
        let (epoch, keys) = (self.metadata.state().epoch, self.keys.as_of_now());
        Pass { asker: Asker::Nobody, epoch, keys, expiry: None }
    }

    async fn verify(&self, name: &str, password: &[u8], from: IpAddr) -> Result<Account, Refusal> {
        let refusal = match self.find(name, password, from).await {
            Ok(Some(account)) if account.can_login => return Ok(account),
            Ok(Some(_)) => Refusal::NoLogin(name.into()),
            Ok(None) => Refusal::Incorrect(name.into()),
            Err(_) => Refusal::Busy,
        };
        Err(self.noted(refusal, name, from))
    }

    /// The account that has this name and this password.
    async fn find(
        &self,
        name: &str,
        password: &[u8],
        from: IpAddr,
    ) -> Result<Option<Account>, tokio::time::error::Elapsed> {
        let recognise = || self.account(name).filter(|it| self.known.recognises(it, password));
        let front = timeout(PATIENCE, self.pace.reach_front(network(from))).await?;
        if let Some(account) = recognise() {
            return Ok(Some(account));
        }
        sleep(PACE).await;
        drop(front);

        let turn = timeout(PATIENCE, self.hasher.turn(from, name)).await?;
        // A driver opens many connections at once, and one hash does for them all.
        if let Some(account) = recognise() {
            return Ok(Some(account));
        }
        let account = self.account(name).filter(|account| account.id != RoleId::ADMIN);
        let is_right = turn.verify(password, account.as_ref().map(|it| &*it.secret)).await;
        let account = account.filter(|_| is_right);
        if let Some(account) = &account {
            self.known.learn(account, password, &self.metadata.state().roles);
        }
        Ok(account)
    }

    /// A role with no password has none.
    fn account(&self, name: &str) -> Option<Account> {
        let state = self.metadata.state();
        let role = state.roles.named(name)?;
        let secret = match role.id {
            RoleId::ADMIN => self.keys.admin_password(),
            _ => role.password.as_ref()?.as_str().into(),
        };
        Some(Account { id: role.id, secret, can_login: role.can_login })
    }

    fn noted(&self, refusal: Refusal, name: &str, from: IpAddr) -> Refusal {
        // What is not a role's name may be a password, typed in the wrong place.
        let who = self.metadata.state().roles.named(name).map(|_| name);
        let what = match refusal {
            Refusal::Incorrect(_) if who.is_none() => "no such role",
            Refusal::Incorrect(_) => "wrong password",
            Refusal::NoLogin(_) => "the role may not log in",
            Refusal::Token => "the token is not valid",
            Refusal::Busy => "too many logins in progress",
        };
        self.monitor.audit().note(Event::FailedLogin, who.unwrap_or_default(), from, what);
        refusal
    }
}
