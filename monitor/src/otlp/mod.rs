//! Sends sampled spans to a collector, by OTLP over HTTP in its JSON encoding.

mod settings;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use quoit_trace::{Record, Role};
use reqwest::Client;
use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::Monitor;
pub use settings::{Export, ExportError};

const INTERVAL: Duration = Duration::from_millis(500);
/// After a failure, nothing is sampled for this long.
const PAUSE: Duration = Duration::from_secs(5);
const SPANS_IN_A_POST: usize = 512;

// OTLP's numbers for the kinds of span, and for a failed one's status.
const INTERNAL: u8 = 1;
const SERVER: u8 = 2;
const CLIENT: u8 = 3;
const ERROR: u8 = 2;

impl Monitor {
    pub(crate) async fn export_spans(self: Arc<Self>, export: Export) {
        let client = match client(&export) {
            Ok(client) => client,
            Err(error) => return tracing::error!("no span can be exported: {}", explain(error)),
        };
        let (resource, mut is_failing) = (self.resource(&export), false);
        loop {
            self.tracer.set_exporting(true);
            sleep(INTERVAL).await;
            let spans = self.tracer.take_queued();
            let mut unsent = spans.len() as u64;
            for spans in spans.chunks(SPANS_IN_A_POST) {
                let post = client.post(export.url.clone()).header(CONTENT_TYPE, "application/json");
                let reply = post.body(self.encode(&resource, spans)).send().await;
                let failure = match reply.map_err(explain) {
                    Ok(reply) if reply.status().is_success() => None,
                    Ok(reply) => Some(format!("it answers {}", reply.status())),
                    Err(cause) => Some(cause),
                };
                let was_failing = std::mem::replace(&mut is_failing, failure.is_some());
                if let Some(cause) = failure {
                    if !was_failing {
                        tracing::warn!(
                            "dropping spans until the OTLP receiver takes them: {cause}"
                        );
                    }
                    self.spans_lost.fetch_add(unsent, Relaxed);
                    self.tracer.set_exporting(false);
                    sleep(PAUSE).await;
                    break;
                }
                unsent -= spans.len() as u64;
                self.spans_sent.fetch_add(spans.len() as u64, Relaxed);
            }
        }
    }

    fn resource(&self, export: &Export) -> Value {
        let name = self.coordinator.name_of(self.coordinator.metadata().local_id());
        let mut pairs = BTreeMap::from([
            ("service.name", "quoit"),
            ("service.instance.id", &name),
            ("service.version", env!("CARGO_PKG_VERSION")),
        ]);
        pairs.extend(export.resource.iter().map(|(name, value)| (&name[..], &value[..])));
        json!({ "attributes": attributes(pairs) })
    }

    fn encode(&self, resource: &Value, spans: &[Record]) -> String {
        let spans = Value::from_iter(spans.iter().map(|span| self.encode_span(span)));
        let scope = json!({ "scope": { "name": "quoit" }, "spans": spans });
        json!({ "resourceSpans": [{ "resource": resource, "scopeSpans": [scope] }] }).to_string()
    }

    fn encode_span(&self, span: &Record) -> Value {
        let (kind, peer) = match span.role {
            Role::Request => (SERVER, None),
            Role::Call(node) => (CLIENT, Some(self.coordinator.name_of(node))),
            Role::Answer(node) => (SERVER, Some(self.coordinator.name_of(node))),
            Role::Work => (INTERNAL, None),
        };
        let pairs = span.attributes.iter().map(|(name, value)| (&name[..], &value[..]));
        let nanos = |micros: i64| micros.max(0).saturating_mul(1000).to_string();
        let mut json = json!({
            "traceId": format!("{:032x}", span.context.trace),
            "spanId": format!("{:016x}", span.context.span),
            "parentSpanId": span.parent.map(|id| format!("{id:016x}")).unwrap_or_default(),
            "name": span.name,
            "kind": kind,
            "startTimeUnixNano": nanos(span.start),
            "endTimeUnixNano": nanos(span.end().unwrap_or(span.start)),
            "attributes": attributes(pairs.chain(peer.as_deref().map(|it| ("quoit.peer", it)))),
        });
        if let Some(cause) = &span.failure {
            json["status"] = json!({ "code": ERROR, "message": cause });
        }
        json
    }
}

fn attributes<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let attribute = |(key, value)| json!({ "key": key, "value": { "stringValue": value } });
    pairs.into_iter().map(attribute).collect()
}

/// Spans, and the headers' secrets, go to the endpoint and nowhere else.
fn client(export: &Export) -> reqwest::Result<Client> {
    let builder = Client::builder().no_proxy().redirect(Policy::none());
    let builder = builder.default_headers(export.headers.clone()).timeout(export.timeout);
    // A system with no certificates can still speak plain HTTP.
    if export.url.scheme() == "http" { builder.tls_certs_only([]) } else { builder }.build()
}

/// The first cause. The URL is left out, as it may hold a secret.
fn explain(error: reqwest::Error) -> String {
    let error: &dyn std::error::Error = &error.without_url();
    std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error).to_string()
}
