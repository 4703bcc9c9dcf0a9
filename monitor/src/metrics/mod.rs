//! This node's figures, in Prometheus's text format. No other node is asked.

mod node;
mod page;
mod process;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use quoit_model::schema::Schema;
use quoit_replica::{AdminRequest, NodeReport, TableStats};

use self::page::Page;
use crate::{Fault, Monitor, Operation};

impl Monitor {
    pub async fn metrics(self: &Arc<Self>) -> String {
        let report = self.replica.administer(AdminRequest::Report).await;
        let (this, report) = (self.clone(), report.expect("a report cannot fail"));
        // There may be thousands of tables, and the disk is asked for its free space.
        self.coordinator.platform().blocking(move || this.write_metrics(&report)).await
    }

    fn write_metrics(&self, report: &NodeReport) -> String {
        let (mut page, state) = (Page::default(), self.coordinator.metadata().state().clone());
        self.put_requests(&mut page);
        self.put_tables(&mut page, &state.schema, report);
        self.put_doors(&mut page);
        node::put_storage(&mut page, report, self.replica.storage().usage());
        node::put_activity(&mut page, &report.activity);
        node::put_healing(&mut page, &report.healing);
        node::put_cluster(&mut page, &self.coordinator, report);
        process::put(&mut page);
        page.into_text()
    }

    fn put_requests(&self, page: &mut Page) {
        let totals = self.shards.totals();
        let help = "Statements that this node coordinated, failed ones too.";
        let mut family = page.family("quoit_request_duration_seconds", help);
        for ((operation, level), durations) in &totals.latencies {
            let labels = [("operation", operation.name()), ("level", &level.name())];
            family.add_histogram(&labels, durations);
        }
        // Each starts at 0, so that an alert sees the first.
        let mut family = page.family("quoit_request_errors_total", "Statements that failed.");
        for &operation in Operation::ALL {
            for &fault in Fault::ALL {
                let count = totals.faults.get(&(operation, fault)).copied().unwrap_or(0);
                family
                    .add(&[("operation", operation.name()), ("kind", fault.name())], count as f64);
            }
        }
        let help = "Statements that took longer than --slow-request-ms.";
        page.put("quoit_slow_requests_total", help, self.slow.count() as f64);
    }

    fn put_tables(&self, page: &mut Page, schema: &Schema, report: &NodeReport) {
        let tables = BTreeMap::from_iter(schema.tables().map(|it| (it.id.as_u128(), it)));
        let help = "Statements that this node coordinated. Each in a batch counts.";
        let mut family = page.family("quoit_table_requests_total", help);
        for ((id, operation), count) in self.shards.tables() {
            let Some(table) = tables.get(&id) else { continue };
            let (keyspace, name) = (("keyspace", &*table.keyspace), ("table", &*table.name));
            family.add(&[keyspace, name, ("operation", operation.name())], count as f64);
        }
        let mut put = |name, help, figure: fn(TableStats) -> u64| {
            let mut family = page.family(name, help);
            for table in schema.tables() {
                let stats = report.tables.get(&table.generation).copied().unwrap_or_default();
                let labels = [("keyspace", &*table.keyspace), ("table", &*table.name)];
                family.add(&labels, figure(stats) as f64);
            }
        };
        put("quoit_table_bytes", "The size of its files, with its indexes'.", |it| it.bytes);
        put("quoit_table_files", "Its SSTables.", |it| it.files.into());
        let help = "Its files in which damage was met, and that are not yet mended.";
        put("quoit_table_damaged_files", help, |it| it.damaged_files.into());
        let help = "What its running compactions have yet to read.";
        put("quoit_table_compaction_backlog_bytes", help, |it| it.backlog_bytes);
    }

    fn put_doors(&self, page: &mut Page) {
        let mut family = page.family("quoit_connections", "Clients' open connections.");
        family.add(&[("door", "native")], self.doors.native_connections.load(Relaxed) as f64);
        family.add(&[("door", "http")], self.doors.http_connections.load(Relaxed) as f64);
        if let Some(expiry) = &self.doors.certificate_expiry {
            let help =
                "When the certificate for clients expires, or an issuer's if that is sooner.";
            page.put("quoit_certificate_expiry_timestamp_seconds", help, expiry() as f64);
        }

        let lost = self.spans_lost.load(Relaxed) + self.tracer.dropped();
        let help = "Spans that the OTLP receiver took.";
        page.put("quoit_spans_exported_total", help, self.spans_sent.load(Relaxed) as f64);
        let help = "Spans that found the queue full, or that the OTLP receiver did not take.";
        page.put("quoit_spans_dropped_total", help, lost as f64);
    }
}
