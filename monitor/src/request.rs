//! Notes a request. Most cost two readings of the clock, and some additions.

use std::net::IpAddr;
use std::time::Duration;

use quoit_model::Consistency;
use quoit_model::access::RoleId;
use quoit_model::key::{Key, token_of};
use quoit_model::schema::Table;
use quoit_trace::{Record, Span, Wish};
use tokio::time::Instant;

use crate::{Fault, Monitor, Operation, Partition};

/// How many of a sampled request's partitions count.
pub const MAX_PARTITIONS: usize = 32;

/// Those of a request's span, as OpenTelemetry's conventions name them.
pub mod attribute {
    pub const CLIENT: &str = "client.address";
    pub const CONSISTENCY: &str = "cassandra.consistency.level";
    pub const QUERY: &str = "db.query.text";
    pub const ROLE: &str = "user.id";
}

/// A request that is under way.
pub struct Watch {
    pub span: Span,
    started: Instant,
}

pub struct Ending {
    pub operation: Operation,
    pub consistency: Consistency,
    pub client: IpAddr,
    pub role: Option<RoleId>,
    pub fault: Option<Fault>,
}

/// What a request was about. Only its tables are asked of every one.
pub trait Subject {
    /// One for each of its statements.
    fn tables(&self) -> impl Iterator<Item = &Table>;

    fn partitions(&self) -> impl Iterator<Item = (&Table, Key)>;

    /// Its start, with no value in it.
    fn text(&self) -> String;
}

impl Monitor {
    #[inline]
    pub fn begin(&self, wish: &Wish) -> Watch {
        Watch { span: self.tracer.begin(wish), started: Instant::now() }
    }

    #[inline]
    pub fn end(&self, mut watch: Watch, ending: &Ending, subject: &impl Subject) {
        let elapsed = watch.started.elapsed();
        let tables = subject.tables().map(|table| table.id.as_u128());
        if let Some(weight) = self.shards.count(ending, elapsed, tables) {
            self.sample(ending, subject, weight as f64);
        }
        if elapsed >= self.slow.threshold && ending.operation != Operation::Admin {
            self.log(ending, subject, elapsed, watch.span.record());
        }
        if let Some(record) = watch.span.record() {
            describe(record, ending, subject);
        }
    }

    /// Counts requests that an overloaded node refused without looking at them.
    pub fn count_unread(&self, count: u64) {
        self.shards.count_faults(Operation::System, Fault::Overloaded, count);
    }

    #[cold]
    fn sample(&self, ending: &Ending, subject: &impl Subject, weight: f64) {
        let is_read = ending.operation.is_read();
        self.clients.lock().add(ending.client, is_read, weight);
        for (table, key) in subject.partitions().take(MAX_PARTITIONS) {
            let partition = Partition::new(table.generation, token_of(&key), key);
            self.partitions.lock().add(partition, is_read, weight);
        }
    }

    #[cold]
    fn log(
        &self,
        ending: &Ending,
        subject: &impl Subject,
        elapsed: Duration,
        span: Option<&mut Record>,
    ) {
        let Some(unlogged) = self.slow.admit(Instant::now()) else { return };
        tracing::warn!(
            millis = elapsed.as_millis() as u64,
            operation = ending.operation.name(),
            table = table_name(subject),
            consistency = %ending.consistency,
            client = %ending.client,
            error = ending.fault.map(Fault::name),
            trace = span.map(|it| format!("{:032x}", it.context.trace)),
            unlogged = (unlogged > 0).then_some(unlogged),
            query = subject.text(),
            "slow request"
        );
    }
}

#[cold]
fn describe(record: &mut Record, ending: &Ending, subject: &impl Subject) {
    let (operation, table) = (ending.operation.name(), subject.tables().next());
    record.name = table_name(subject).map_or(operation.into(), |it| format!("{operation} {it}"));
    record.failure = ending.fault.map(|fault| fault.name().into());
    let attributes = [
        ("db.system.name", Some("quoit".into())),
        ("db.operation.name", Some(operation.into())),
        ("db.namespace", table.map(|table| table.keyspace.clone())),
        ("db.collection.name", table.map(|table| table.name.clone())),
        (attribute::QUERY, Some(subject.text())),
        (attribute::CONSISTENCY, Some(ending.consistency.to_string().to_lowercase())),
        (attribute::CLIENT, Some(ending.client.to_string())),
        (attribute::ROLE, ending.role.map(|role| role.0.to_string())),
        ("error.type", record.failure.clone()),
    ];
    record.attributes.extend(attributes.into_iter().filter_map(|it| Some((it.0.into(), it.1?))));
}

fn table_name(subject: &impl Subject) -> Option<String> {
    subject.tables().next().map(|table| format!("{}.{}", table.keyspace, table.name))
}
