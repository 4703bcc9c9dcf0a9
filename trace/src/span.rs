use std::fmt::Display;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;

use crate::{Context, Record, Role, Tracer};

tokio::task_local! {
    static CURRENT: (Arc<Tracer>, Context);
}

/// A stretch of work, which ends when this is dropped. For a request that is not traced it is
/// empty, and does nothing.
#[derive(Default)]
pub struct Span(Option<Box<Open>>);

struct Open {
    tracer: Arc<Tracer>,
    record: Record,
}

impl Span {
    /// A part of the span that the caller runs within.
    #[inline]
    pub fn child(name: &'static str) -> Self {
        Self::child_as(Role::Work, name)
    }

    #[inline]
    pub(crate) fn child_as(role: Role, name: &'static str) -> Self {
        CURRENT
            .try_with(|(tracer, parent)| Self::open(tracer, *parent, role, name))
            .unwrap_or_default()
    }

    /// A parent whose span is 0 stands for none.
    #[cold]
    pub(crate) fn open(tracer: &Arc<Tracer>, parent: Context, role: Role, name: &str) -> Self {
        let record = Record {
            context: Context { span: (tracer.random() as u64).max(1), ..parent },
            parent: Some(parent.span).filter(|&span| span != 0),
            role,
            name: name.into(),
            start: tracer.now(),
            micros: None,
            attributes: Vec::new(),
            failure: None,
        };
        tracer.keep(&record);
        Self(Some(Box::new(Open { tracer: tracer.clone(), record })))
    }

    #[inline]
    pub fn record(&mut self) -> Option<&mut Record> {
        self.0.as_mut().map(|open| &mut open.record)
    }

    /// Ends it, as a failure if there is a cause.
    #[inline]
    pub fn end(mut self, failure: Option<impl Display>) {
        if let Some(record) = self.record() {
            record.failure = failure.map(|cause| cause.to_string());
        }
    }

    #[inline]
    pub fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        match &self.0 {
            None => work(),
            Some(open) => CURRENT.sync_scope(open.scope(), work),
        }
    }

    /// As [`Self::within`], for work that ends the span itself.
    pub(crate) fn lend(self, work: impl FnOnce(Self)) {
        match &self.0 {
            None => work(self),
            Some(open) => CURRENT.sync_scope(open.scope(), || work(self)),
        }
    }

    /// Polls `work` within the span. It is pinned so that a large future is not copied.
    #[inline]
    pub fn around<F: Future>(&self, mut work: Pin<&mut F>) -> impl Future<Output = F::Output> {
        poll_fn(move |context| self.within(|| work.as_mut().poll(context)))
    }
}

impl Open {
    fn scope(&self) -> (Arc<Tracer>, Context) {
        (self.tracer.clone(), self.record.context)
    }
}

impl Drop for Open {
    #[cold]
    fn drop(&mut self) {
        // By the clock that its start is by, so that one node's events are in order.
        self.record.micros = Some((self.tracer.now() - self.record.start).max(0));
        self.tracer.keep(&self.record);
        self.tracer.export(&self.record);
    }
}
