//! The requests that one connection is running.
//!
//! `FuturesUnordered` would allocate for each one. Here a request takes over the slot and the waker
//! of an earlier one, and one that finishes when first polled touches no shared state at all.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use parking_lot::Mutex;

pub(super) struct InFlight<F> {
    slots: Vec<Slot<F>>,
    free: Vec<usize>,
    /// The size of the running requests, added up.
    bytes: usize,
    alarms: Arc<Mutex<Alarms>>,
    /// The slots that have been woken, with the earliest last.
    due: Vec<usize>,
}

struct Slot<F> {
    request: Pin<Box<Option<F>>>,
    bytes: usize,
    waker: Waker,
}

#[derive(Default)]
struct Alarms {
    slots: Vec<usize>,
    connection: Option<Waker>,
}

struct SlotWaker {
    index: usize,
    alarms: Arc<Mutex<Alarms>>,
}

impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let mut alarms = self.alarms.lock();
        alarms.slots.push(self.index);
        let connection = alarms.connection.take();
        drop(alarms);
        if let Some(connection) = connection {
            connection.wake();
        }
    }
}

impl<F: Future> InFlight<F> {
    pub fn new() -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            bytes: 0,
            alarms: Arc::default(),
            due: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.slots.len() - self.free.len()
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Runs a request as far as it goes without waiting.
    #[inline]
    pub fn start(&mut self, request: F, bytes: usize) -> Option<F::Output> {
        let index = self.free.pop().unwrap_or_else(|| self.add_slot());
        let slot = &mut self.slots[index];
        slot.request.set(Some(request));
        slot.bytes = bytes;
        self.bytes += bytes;
        self.poll_slot(index)
    }

    /// Notes which requests can go on, and is ready if there are any.
    pub fn poll_woken(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if self.due.is_empty() {
            let mut alarms = self.alarms.lock();
            if alarms.slots.is_empty() {
                alarms.connection = Some(context.waker().clone());
                return Poll::Pending;
            }
            self.due.extend(alarms.slots.drain(..).rev());
        }
        Poll::Ready(())
    }

    pub fn has_woken(&self) -> bool {
        !self.due.is_empty()
    }

    /// Goes on with one of the requests that [`Self::poll_woken`] noted.
    #[inline]
    pub fn resume(&mut self) -> Option<F::Output> {
        let index = self.due.pop()?;
        self.poll_slot(index)
    }

    pub fn shrink(&mut self) {
        if self.count() == 0 && self.slots.len() > 1 {
            *self = Self::new();
        }
    }

    fn add_slot(&mut self) -> usize {
        let index = self.slots.len();
        let waker = Arc::new(SlotWaker { index, alarms: self.alarms.clone() }).into();
        self.slots.push(Slot { request: Box::pin(None), bytes: 0, waker });
        index
    }

    /// A waker may outlive its request, so the slot may be empty or have nothing to do.
    #[inline]
    fn poll_slot(&mut self, index: usize) -> Option<F::Output> {
        let slot = &mut self.slots[index];
        let request = slot.request.as_mut().as_pin_mut()?;
        let Poll::Ready(output) = request.poll(&mut Context::from_waker(&slot.waker)) else {
            return None;
        };
        slot.request.set(None);
        self.bytes -= slot.bytes;
        self.free.push(index);
        Some(output)
    }
}
