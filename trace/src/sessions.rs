//! This node's spans of the latest requests whose clients asked for a trace.

use std::collections::{BTreeMap, VecDeque};

use uuid::Uuid;

use crate::{Record, Role};

const MAX_SESSIONS: usize = 1000;
const MAX_SPANS: usize = 10_000;
/// A session's later spans are not kept.
const MAX_SPANS_OF_ONE: usize = 500;
/// How long after its answer a request's slower replicas are waited for.
const SETTLING_MICROS: i64 = 500_000;

#[derive(Default)]
pub(crate) struct Sessions {
    spans: BTreeMap<Uuid, Vec<Record>>,
    oldest_first: VecDeque<Uuid>,
    span_count: usize,
}

impl Sessions {
    /// Adds a span, or brings it up to date.
    pub fn keep(&mut self, session: Uuid, record: &Record) {
        let spans = self.spans.entry(session).or_insert_with(|| {
            self.oldest_first.push_back(session);
            Vec::new()
        });
        if let Some(known) = spans.iter_mut().rfind(|it| it.context.span == record.context.span) {
            known.clone_from(record);
        } else if spans.len() < MAX_SPANS_OF_ONE {
            spans.push(record.clone());
            self.span_count += 1;
        }
        while self.spans.len() > MAX_SESSIONS || self.span_count > MAX_SPANS {
            let oldest = self.oldest_first.pop_front().and_then(|it| self.spans.remove(&it));
            self.span_count -= oldest.map_or(0, |spans| spans.len());
        }
    }

    /// Drivers read a session's events once it has a duration, so a request is said to have ended
    /// only when its replicas have answered, or have had time to.
    pub fn read(&self, wanted: Option<&[Uuid]>, now: i64) -> Vec<Record> {
        let mut records = Vec::new();
        let is_wanted = |session| wanted.is_none_or(|wanted| wanted.contains(session));
        for (_, spans) in self.spans.iter().filter(|(session, _)| is_wanted(*session)) {
            let is_busy = spans.iter().any(|span| span.micros.is_none());
            records.extend(spans.iter().cloned().map(|mut span| {
                let is_recent = span.end().is_some_and(|end| now - end < SETTLING_MICROS);
                span.micros.take_if(|_| span.role == Role::Request && is_busy && is_recent);
                span
            }));
        }
        records
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Context;

    fn record(span: u64, role: Role, micros: Option<i64>) -> Record {
        let context = Context { trace: 1, span, session: None, is_exported: false };
        let (name, attributes) = Default::default();
        Record { context, parent: None, role, name, start: 0, micros, attributes, failure: None }
    }

    #[test]
    fn a_request_ends_when_its_replicas_have_answered_or_had_time_to() {
        let (mut sessions, id) = (Sessions::default(), Uuid::nil());
        sessions.keep(id, &record(1, Role::Request, Some(7)));
        sessions.keep(id, &record(2, Role::Work, None));
        assert_eq!(sessions.read(None, 10)[0].micros, None);
        assert_eq!(sessions.read(None, 10 + SETTLING_MICROS)[0].micros, Some(7));
        sessions.keep(id, &record(2, Role::Work, Some(9)));
        assert_eq!(sessions.read(None, 10)[0].micros, Some(7));
    }

    #[test]
    fn the_oldest_sessions_make_room() {
        for (count, spans, kept) in [(1500, 1, MAX_SESSIONS), (30, 600, MAX_SPANS)] {
            let mut sessions = Sessions::default();
            for id in (0..count).map(Uuid::from_u128) {
                (0..spans).for_each(|span| sessions.keep(id, &record(span, Role::Work, None)));
            }
            assert_eq!(sessions.read(None, 0).len(), kept);
            assert!(sessions.read(Some(&[Uuid::nil()]), 0).is_empty());
        }
    }
}
