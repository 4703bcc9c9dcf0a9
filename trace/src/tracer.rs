//! Decides which requests are traced, and holds their spans.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;
use quoit_platform::Platform;
use uuid::Uuid;

use crate::sessions::Sessions;
use crate::{Context, Record, Role, Span, Wish};

const MAX_QUEUED_SPANS: usize = 4096;
/// The bits at the end of a trace's id that W3C Trace Context expects to be random.
const RANDOM_BITS: u32 = 56;

/// Which requests' spans are exported.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampling {
    pub ratio: f64,
    /// Whether a caller's own choice takes the place of the ratio.
    pub follows_parent: bool,
}

pub struct Tracer {
    platform: Platform,
    sampling: Sampling,
    is_exporting: AtomicBool,
    queue: Mutex<Vec<Record>>,
    dropped: AtomicU64,
    sessions: Mutex<Sessions>,
}

impl Tracer {
    /// It samples nothing until [`Self::set_exporting`].
    pub fn new(platform: Platform, sampling: Sampling) -> Arc<Self> {
        let (is_exporting, queue, dropped, sessions) = Default::default();
        Arc::new(Self { platform, sampling, is_exporting, queue, dropped, sessions })
    }

    pub fn set_exporting(&self, is_exporting: bool) {
        self.is_exporting.store(is_exporting, Relaxed);
    }

    pub fn new_session(&self) -> Uuid {
        uuid::Builder::from_random_bytes(self.platform.random.bytes16()).into_uuid()
    }

    /// The span of a client's request.
    #[inline]
    pub fn begin(self: &Arc<Self>, wish: &Wish) -> Span {
        match wish.session.is_some() || self.is_exporting.load(Relaxed) {
            true => self.consider(wish),
            false => Span::default(),
        }
    }

    fn consider(self: &Arc<Self>, &Wish { parent, session }: &Wish) -> Span {
        let trace = parent.map_or_else(|| self.random(), |it| u128::from_be_bytes(it.trace));
        let draw = (trace % (1 << RANDOM_BITS)) as u64;
        let is_exported = match parent.filter(|_| self.sampling.follows_parent) {
            Some(parent) => parent.is_sampled,
            None => draw < (self.sampling.ratio * (1u64 << RANDOM_BITS) as f64) as u64,
        };
        if !is_exported && session.is_none() {
            return Span::default();
        }
        let span = parent.map_or(0, |it| u64::from_be_bytes(it.span));
        Span::open(self, Context { trace, span, session, is_exported }, Role::Request, "request")
    }

    /// This node's spans of some sessions, or of all.
    pub fn spans(&self, sessions: Option<&[Uuid]>) -> Vec<Record> {
        self.sessions.lock().read(sessions, self.now())
    }

    /// The sampled spans that have ended since the last call.
    pub fn take_queued(&self) -> Vec<Record> {
        std::mem::take(&mut self.queue.lock())
    }

    /// How many sampled spans have found the queue full.
    pub fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }

    pub(crate) fn keep(&self, record: &Record) {
        if let Some(session) = record.context.session {
            self.sessions.lock().keep(session, record);
        }
    }

    pub(crate) fn export(&self, record: &Record) {
        if record.context.is_exported && self.is_exporting.load(Relaxed) {
            match &mut *self.queue.lock() {
                queue if queue.len() < MAX_QUEUED_SPANS => queue.push(record.clone()),
                _ => _ = self.dropped.fetch_add(1, Relaxed),
            }
        }
    }

    pub(crate) fn random(&self) -> u128 {
        u128::from_le_bytes(self.platform.random.bytes16())
    }

    pub(crate) fn now(&self) -> i64 {
        self.platform.clock.unix_micros()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Parent;

    /// How many spans are queued after a thousand requests, whose traces' ids are evenly spread.
    fn exported(ratio: f64, follows_parent: bool, is_sampled: bool) -> usize {
        let tracer = Tracer::new(Platform::real(), Sampling { ratio, follows_parent });
        tracer.set_exporting(true);
        for step in 1..=1000u128 {
            let trace = ((step << RANDOM_BITS) / 1000 - 1000).to_be_bytes();
            let parent = Some(Parent { trace, span: [1; 8], is_sampled });
            tracer.begin(&Wish { parent, session: None });
        }
        tracer.take_queued().len()
    }

    #[tokio::test]
    async fn sampling_follows_the_caller_or_the_ratio() {
        assert_eq!([exported(0.0, true, true), exported(1.0, true, false)], [1000, 0]);
        assert_eq!([0.0, 0.25, 1.0].map(|ratio| exported(ratio, false, true)), [0, 250, 1000]);
    }

    #[tokio::test]
    async fn spans_nest_and_their_queue_is_bounded() {
        let tracer = Tracer::new(Platform::real(), Sampling { ratio: 1.0, follows_parent: true });
        assert!(tracer.begin(&Wish::default()).record().is_none());
        tracer.set_exporting(true);
        let mut request = tracer.begin(&Wish::default());
        request.within(|| (0..MAX_QUEUED_SPANS + 5).for_each(|_| drop(Span::child("part"))));
        assert!(Span::child("outside").record().is_none());

        let (queued, parent) = (tracer.take_queued(), request.record().unwrap().context.span);
        assert_eq!((queued.len(), tracer.dropped()), (MAX_QUEUED_SPANS, 5));
        assert!(queued.iter().all(|span| span.parent == Some(parent)));
    }
}
