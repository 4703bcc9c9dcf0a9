//! The rows of `system_traces`, made from the spans that the nodes keep.
//!
//! A role sees the traces of its own requests, and a superuser all.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use quoit_cql_lite::plan::Select;
use quoit_model::NodeId;
use quoit_model::value::{serialize_map, timeuuid};
use quoit_monitor::{Monitor, attribute};
use quoit_trace::{Record, Role};
use uuid::Uuid;

use super::Topology;
use super::contents::{Contents, Datum};
use crate::binding::Bindings;
use crate::keys::values_of;
use crate::{Asker, Error};

/// The sessions that a query names, if it names any.
pub(super) fn wanted(plan: &Select, bindings: &Bindings) -> Result<Option<Vec<Uuid>>, Error> {
    let Some(choice) = plan.partitions.first() else { return Ok(None) };
    let ids = values_of(choice, &plan.table.columns[0], bindings)?;
    Ok(Some(ids.iter().filter_map(|id| Uuid::from_slice(id).ok()).collect()))
}

pub(super) async fn fill(
    contents: &mut Contents<'_>,
    monitor: &Monitor,
    topology: &Topology<'_>,
    wanted: Option<Vec<Uuid>>,
    asker: Asker,
) {
    let of_sessions = contents.table.name == "sessions";
    let mut spans =
        if of_sessions { monitor.requests(wanted).await } else { monitor.spans(wanted).await };
    if !asker.is_superuser(&topology.state.roles) {
        keep_own(&mut spans, asker);
    }
    match of_sessions {
        true => fill_sessions(contents, topology, &spans),
        false => fill_events(contents, topology, &spans),
    }
}

fn keep_own(spans: &mut Vec<(NodeId, Record)>, asker: Asker) {
    let id = asker.role().map(|id| id.0.to_string()).unwrap_or_default();
    let own = spans.iter().filter(|(_, span)| span.attribute(attribute::ROLE) == Some(&id));
    let sessions = BTreeSet::from_iter(own.map(|(_, span)| span.context.session));
    spans.retain(|(_, span)| sessions.contains(&span.context.session));
}

fn fill_sessions(contents: &mut Contents, topology: &Topology, requests: &[(NodeId, Record)]) {
    for (node, request) in requests {
        let Some(session) = request.context.session else { continue };
        let text = |name| request.attribute(name).unwrap_or_default();
        let (level, trace) = (
            text(attribute::CONSISTENCY).to_uppercase(),
            format!("{:032x}", request.context.trace),
        );
        // A map, and so in the order of its keys.
        let parameters = [
            ("consistency_level", &*level),
            ("query", text(attribute::QUERY)),
            ("trace_id", &trace),
        ];
        let mut values = vec![
            ("command", "QUERY".into()),
            ("parameters", Datum(serialize_map(parameters))),
            ("request", (&request.name).into()),
            ("started_at", (request.start / 1000).into()),
        ];
        values.extend(text(attribute::CLIENT).parse().map(|it: IpAddr| ("client", it.into())));
        values.extend(request.micros.map(|micros| ("duration", as_int(micros))));
        values.extend(address(topology, *node, ["coordinator", "coordinator_port"]));
        contents.add(&[session.into()], values);
    }
}

fn fill_events(contents: &mut Contents, topology: &Topology, spans: &[(NodeId, Record)]) {
    let name = |node| topology.state.members.get(&node).map_or("?", |member| &member.name);
    // Clocks differ, so each node counts from its own first span, which comes first.
    let mut origins = BTreeMap::new();
    for (node, span) in spans {
        let Some(session) = span.context.session else { continue };
        let origin = *origins.entry((session, node)).or_insert(span.start);
        let (begun, ended) = narrate(span, name);
        for (order, (time, words)) in
            [(Some(span.start), begun), (span.end(), ended)].iter().enumerate()
        {
            let (Some(time), Some(words)) = (time, words) else { continue };
            // Its first two bits say that it is a standard UUID.
            let tail = (span.context.span >> 2 | 1 << 63).to_be_bytes();
            let id = Uuid::from_bytes(timeuuid::at(10 * time + order as i64, tail));
            let mut values = vec![
                ("activity", words.into()),
                ("source_elapsed", as_int(time - origin)),
                ("thread", name(*node).into()),
            ];
            values.extend(address(topology, *node, ["source", "source_port"]));
            contents.add(&[session.into(), id.into()], values);
        }
    }
}

/// What to say at a span's start, and at its end.
fn narrate<'a>(
    span: &Record,
    name: impl Fn(NodeId) -> &'a str,
) -> (Option<String>, Option<String>) {
    let (what, micros) = (&span.name, span.micros.unwrap_or(0));
    let failed =
        |what: &str| Some(format!("Failed after {micros} us, {what}: {}", span.failure.as_ref()?));
    let (begun, ended) = match span.role {
        Role::Request => {
            let query = span.attribute(attribute::QUERY).unwrap_or_default();
            (Some(format!("Running {query}")), failed(what).unwrap_or("Answered the client".into()))
        }
        Role::Call(node) => (
            Some(format!("Sent {what} to {}", name(node))),
            failed(&format!("{what} to {}", name(node)))
                .unwrap_or(format!("Reply from {} after {micros} us", name(node))),
        ),
        Role::Answer(node) => (
            Some(format!("Received {what} from {}", name(node))),
            format!("Replied to {}", name(node)),
        ),
        Role::Work => (None, failed(what).unwrap_or(format!("Finished {what} in {micros} us"))),
    };
    (begun, Some(ended))
}

fn address(
    topology: &Topology,
    node: NodeId,
    names: [&'static str; 2],
) -> Vec<(&'static str, Datum)> {
    let Some(node) = topology.nodes.iter().find(|it| it.id == node) else { return Vec::new() };
    let address = node.cluster_address;
    names.into_iter().zip([address.ip().into(), address.port().into()]).collect()
}

fn as_int(micros: i64) -> Datum {
    (micros.clamp(0, i32::MAX.into()) as i32).into()
}
