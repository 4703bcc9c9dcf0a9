//! Finds out who a client is. What it may then do is for the engine to say.
//!
//! ```text
//! pace     an address that has sent many passwords which were not recognised must wait
//! known    the admin's password, and those that were verified before, are recognised at once
//! hasher   any other waits its turn for the slow hash, whether or not its role exists
//! token    stands in for a password, on any node
//! ```

mod hasher;
mod known;
mod pace;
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
use self::pace::Pace;
use self::token::Token;
pub(crate) use self::token::{Keys, TOKEN_SECONDS};
use crate::turnstile::{ADDRESS_LINES, Lines, network};

/// Being recognised at once would otherwise let passwords be guessed at the speed of the network.
const GUESS_INTERVAL: Duration = Duration::from_millis(4);
const GUESS_BURST: u32 = 500;
/// For each of a login's two waits.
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
    guesses: Lines<Pace>,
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
        let clock = platform.clock.clone();
        let guesses = Lines::new(ADDRESS_LINES, || Pace::new(GUESS_INTERVAL, GUESS_BURST));
        Ok(Self { keys, metadata, monitor, clock, guesses, known, hasher })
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
            Err(refusal) => refusal,
        };
        Err(self.noted(refusal, name, from))
    }

    /// The account that has this name and this password.
    async fn find(
        &self,
        name: &str,
        password: &[u8],
        from: IpAddr,
    ) -> Result<Option<Account>, Refusal> {
        let recognise = || self.account(name).filter(|it| self.known.recognises(it, password));
        let pace = self.guesses.of(network(from));
        match pace.book(PATIENCE) {
            Some(Duration::ZERO) => {}
            Some(wait) => sleep(wait).await,
            None => {
                // Told at once, it would ask again at once.
                sleep(PATIENCE).await;
                return Err(Refusal::Busy);
            }
        }
        if let Some(account) = recognise() {
            pace.refund();
            return Ok(Some(account));
        }

        let turn = timeout(PATIENCE, self.hasher.turn(from, name)).await;
        let turn = turn.map_err(|_| Refusal::Busy)?;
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
