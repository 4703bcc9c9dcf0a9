//! What a node tells of its work.
//!
//! ```text
//! request  notes each statement that ends: in `counts`, in a `sketch` if it is sampled, in the
//!          log if it is `slow`, and in its span
//! survey   asks every node for its `load`, its hot spots and its spans
//! audit    logs who logged in, was refused, or changed something
//! metrics  writes Prometheus's text
//! otlp     sends sampled spans to a collector
//! ```

mod audit;
mod counts;
mod histogram;
mod kinds;
mod load;
mod metrics;
mod otlp;
mod request;
mod sketch;
mod slow;
mod survey;

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use quoit_coordinator::Coordinator;
use quoit_metadata::Metadata;
use quoit_platform::Task;
use quoit_replica::Replica;
use quoit_trace::Tracer;

use crate::counts::Shards;
use crate::load::History;
use crate::sketch::Sketch;
use crate::slow::SlowLog;

pub use audit::{Audit, Event};
pub use kinds::{Fault, Operation};
pub use load::Load;
pub use otlp::{Export, ExportError};
pub use request::{Ending, MAX_PARTITIONS, Subject, Watch, attribute};
pub use sketch::Rates;
pub use survey::Partition;

#[derive(Clone, Debug, Default)]
pub struct MonitorConfig {
    /// Requests that take this long are logged.
    pub slow: Option<Duration>,
    pub export: Option<Export>,
}

/// The doors keep them.
#[derive(Default)]
pub struct DoorFigures {
    pub native_connections: AtomicUsize,
    pub http_connections: AtomicUsize,
    /// Gives it in Unix seconds, if they speak TLS.
    pub certificate_expiry: Option<Box<dyn Fn() -> i64 + Send + Sync>>,
}

pub struct Monitor {
    coordinator: Arc<Coordinator>,
    replica: Arc<Replica>,
    tracer: Arc<Tracer>,
    doors: Arc<DoorFigures>,
    shards: Shards,
    history: Mutex<History>,
    partitions: Mutex<Sketch<Partition>>,
    clients: Mutex<Sketch<IpAddr>>,
    slow: SlowLog,
    audit: Audit,
    spans_sent: AtomicU64,
    spans_lost: AtomicU64,
    tasks: Mutex<Vec<Task<()>>>,
}

impl Monitor {
    pub fn start(
        coordinator: Arc<Coordinator>,
        replica: Arc<Replica>,
        tracer: Arc<Tracer>,
        doors: Arc<DoorFigures>,
        config: MonitorConfig,
    ) -> Arc<Self> {
        let this = Arc::new(Self {
            coordinator,
            replica,
            tracer,
            doors,
            shards: Shards::default(),
            history: Mutex::default(),
            partitions: Mutex::default(),
            clients: Mutex::default(),
            slow: SlowLog::new(config.slow),
            audit: Audit::default(),
            spans_sent: AtomicU64::new(0),
            spans_lost: AtomicU64::new(0),
            tasks: Mutex::default(),
        });
        let platform = this.coordinator.platform();
        this.tasks.lock().push(platform.spawn(this.clone().keep_time()));
        if let Some(export) = config.export {
            this.tasks.lock().push(platform.spawn(this.clone().export_spans(export)));
        }
        this.serve_surveys();
        this
    }

    pub fn tracer(&self) -> &Tracer {
        &self.tracer
    }

    /// For a door. Unlike the engine, a monitor is there while the node joins.
    #[inline]
    pub fn metadata(&self) -> &Metadata {
        self.coordinator.metadata()
    }

    pub fn audit(&self) -> &Audit {
        &self.audit
    }

    /// Spans that are still queued are lost.
    pub fn shutdown(&self) {
        self.tasks.lock().iter().for_each(Task::abort);
    }

    async fn keep_time(self: Arc<Self>) {
        let mut states = self.coordinator.metadata().subscribe();
        let mut tables = BTreeSet::new();
        states.mark_changed();
        loop {
            if states.has_changed().unwrap_or(false) {
                let state = states.borrow_and_update();
                tables = state.schema.tables().map(|table| table.id.as_u128()).collect();
            }
            self.shards.start_second(&tables);
            self.history.lock().push(&self.shards.totals());
            self.partitions.lock().age_by_a_second();
            self.clients.lock().age_by_a_second();
            self.audit.close_windows(tokio::time::Instant::now());
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}
