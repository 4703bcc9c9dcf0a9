//! What a connection has agreed with its client.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering};

use quoit_query::CQL_VERSION;

use super::compression::Compression;
use super::error::Error;
use super::events::Topic;
use super::login::Identity;
use super::response::Response;

/// What STARTUP, AUTH_RESPONSE and REGISTER have settled.
#[derive(Default)]
pub(super) struct Terms {
    pub identity: Identity,
    /// Set by STARTUP.
    compression: OnceLock<Option<Compression>>,
    /// A bit for each [`Topic`].
    topics: AtomicU8,
    is_java: AtomicBool,
}

impl Terms {
    pub fn new(identity: Identity) -> Self {
        Self { identity, ..Self::default() }
    }

    pub fn compression(&self) -> Option<Compression> {
        *self.compression.get()?
    }

    pub fn wants(&self, topic: Topic) -> bool {
        self.topics.load(Ordering::Relaxed) & 1 << topic as u8 != 0
    }

    pub fn wants_events(&self) -> bool {
        self.topics.load(Ordering::Relaxed) != 0
    }

    /// The Java driver takes known nodes' new tokens only if it opens its connection for events,
    /// and finds that nodes have come or gone without its being told. It sends no application's
    /// request there, so closing that connection costs nothing.
    pub fn reloads_ring_on_reconnecting(&self) -> bool {
        self.is_java.load(Ordering::Relaxed)
    }

    pub fn start(&self, options: &[(&str, &str)]) -> Result<Response, Error> {
        let option =
            |wanted| options.iter().find(|(name, _)| *name == wanted).map(|(_, value)| *value);
        // Cassandra takes any from 3 on, and the Rust driver asks for 4.
        let major =
            option("CQL_VERSION").and_then(|version| version.split('.').next()?.parse().ok());
        if major < Some(3u32) {
            return Err(Error::Protocol(format!(
                "STARTUP needs a CQL_VERSION such as {CQL_VERSION}"
            )));
        }
        let compression = option("COMPRESSION").map(|name| {
            let known =
                Compression::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
            known.ok_or_else(|| Error::Protocol(format!("{name} compression is not supported")))
        });
        let is_java = option("DRIVER_NAME").is_some_and(|name| name.contains("Java "));
        self.is_java.store(is_java, Ordering::Relaxed);
        match self.compression.set(compression.transpose()?) {
            Ok(()) if self.identity.is_stranger() => Ok(Response::Authenticate),
            // Asking for credentials would turn away the clients that have none.
            Ok(()) => Ok(Response::Ready),
            Err(_) => Err(Error::Protocol("STARTUP may be sent only once".into())),
        }
    }

    pub fn register(&self, names: &[&str]) -> Result<Response, Error> {
        let mut topics = 0;
        for name in names {
            let topic =
                Topic::ALL.into_iter().find(|topic| topic.name().eq_ignore_ascii_case(name));
            topics |= 1
                << topic.ok_or_else(|| Error::Protocol(format!("{name} is not a kind of event")))?
                    as u8;
        }
        self.topics.fetch_or(topics, Ordering::Relaxed);
        Ok(Response::Ready)
    }

    pub fn has_started(&self) -> bool {
        self.compression.get().is_some()
    }
}
