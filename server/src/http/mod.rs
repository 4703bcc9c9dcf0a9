//! The HTTP door. Every request becomes CQL, and goes through `query` as a driver's does.
//!
//! ```text
//! connection  one task for each, on hyper; `socket` gives up on clients that stall
//! guard       turns away what a web page may have sent
//! login       finds out who is asking
//! routes      the one table, from which `dispatch` picks a handler and `openapi` is written
//! call        what a handler is given; `reply` and `problem` are what it gives back
//! statement   binds JSON to a cached plan; `render` writes the rows that result
//! ```

mod access;
mod admin;
mod budget;
mod call;
mod cluster;
mod connection;
mod console;
mod cql;
mod dispatch;
mod guard;
mod json;
mod keyspaces;
mod level;
mod login;
mod metrics;
mod openapi;
mod parameter;
mod problem;
mod render;
mod reply;
mod routes;
mod rows;
mod socket;
mod statement;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use quoit_monitor::Monitor;
use quoit_query::Engine;
use tokio::net::TcpListener;
use tokio::sync::{Semaphore, watch};
use tokio::task::JoinHandle;

use crate::doors::Porch;
use crate::login::Logins;
use budget::Budget;
use guard::Guard;
use problem::{Code, Problem};

/// A wait keeps its connection even if its client has gone, so waits must not take them all.
const MAX_WAITS: usize = 64;

pub struct HttpConfig {
    pub port: u16,
    /// Names that clients may reach the node by, besides those that are always safe.
    pub hosts: Vec<String>,
}

/// What all connections share.
struct Commons {
    /// Set once the node serves data.
    engine: OnceLock<Arc<Engine>>,
    monitor: OnceLock<Arc<Monitor>>,
    is_ready: AtomicBool,
    porch: Arc<Porch>,
    guard: Guard,
    budget: Budget,
    waits: Semaphore,
}

impl Commons {
    /// `None` if the node has no accounts.
    #[inline]
    fn logins(&self) -> Result<Option<&Logins>, Problem> {
        let logins = self.porch.logins.get().map(Option::as_deref);
        logins.ok_or_else(|| Code::Starting.because("this node is starting"))
    }
}

/// It opens before the node has started, so that a probe can tell a slow start from a dead node.
/// Dropping it closes it.
pub(crate) struct Door {
    commons: Arc<Commons>,
    stop: watch::Sender<bool>,
    task: tokio::sync::Mutex<JoinHandle<()>>,
}

impl Door {
    /// Large bodies take about `memory_bytes` at most, and connections as much again.
    pub fn open(
        listener: TcpListener,
        hosts: Vec<String>,
        memory_bytes: usize,
        porch: Arc<Porch>,
    ) -> Self {
        let is_loopback = listener.local_addr().map_or(true, |it| it.ip().is_loopback());
        let commons = Arc::new(Commons {
            engine: OnceLock::new(),
            monitor: OnceLock::new(),
            is_ready: AtomicBool::new(false),
            guard: Guard {
                is_loopback,
                is_secured: porch.tls.is_some() && porch.has_accounts,
                hosts,
            },
            porch,
            budget: Budget::new(memory_bytes),
            waits: Semaphore::new(MAX_WAITS),
        });
        let stop = watch::Sender::new(false);
        let serve = connection::serve(listener, commons.clone(), memory_bytes, stop.subscribe());
        Self { commons, stop, task: tokio::spawn(serve).into() }
    }

    pub fn show(&self, monitor: Arc<Monitor>) {
        _ = self.commons.monitor.set(monitor);
    }

    pub fn start_serving(&self, engine: Arc<Engine>) {
        _ = self.commons.engine.set(engine);
    }

    pub fn declare_ready(&self) {
        self.commons.is_ready.store(true, Ordering::Relaxed);
    }

    /// Answers the requests that it has begun.
    pub async fn close(&self) {
        if !self.stop.send_replace(true) {
            _ = (&mut *self.task.lock().await).await;
        }
    }
}
