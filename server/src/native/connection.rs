//! One connection's loop: read many frames, run them all, and write many replies.
//!
//! All of it happens in one task. Wake-ups and system calls cost more than most requests do.

use std::future::{poll_fn, ready};
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{broadcast, watch};
use tokio::task::coop;
use tokio::time::{self, Instant, MissedTickBehavior};

use super::backlog::Backlog;
use super::error::Error;
use super::events::Event;
use super::frame::Frame;
use super::in_flight::InFlight;
use super::inbox::{Allowance, Inbox, Refusal};
use super::ledger::Ledger;
use super::outbox::{Outbox, Reply};
use super::request::opcode::{BATCH, EXECUTE, QUERY};
use super::response::Response;
use super::terms::Terms;
use crate::connections;

/// How long a client may read nothing of a full outbox, while others may need the memory.
pub(super) const DEAFNESS: Duration = Duration::from_secs(2);

/// At either of these limits, the connection starts no more requests until some finish.
pub(super) const MAX_REQUESTS: usize = 2048;
const MAX_REQUEST_BYTES: usize = 32 << 20;

/// A connection that has been quiet for this long gives its buffers back.
const IDLE: Duration = Duration::from_secs(5);

/// A client may keep large buffers tied up, with no byte moving, for this long.
pub(super) const STALL: Duration = Duration::from_secs(60);

/// A client has this long to log in.
pub(super) const LOGIN_TIME: Duration = Duration::from_secs(15);

/// What all of a node's connections have in common.
#[derive(Clone)]
pub(super) struct Commons {
    pub allowance: Allowance,
    /// The bytes of running requests and unsent replies.
    pub ledger: Ledger,
    /// The number of running requests.
    pub running: Ledger,
    /// The bytes of requests that wait to start.
    pub waiting: Ledger,
    /// Is told how many requests were refused for having waited.
    pub count_overdue: Arc<dyn Fn(u64) + Send + Sync>,
    pub events: broadcast::Sender<Arc<[Event]>>,
    pub stop: watch::Receiver<bool>,
}

/// Serves a client until it leaves or the node stops, and every request that was read has ended.
pub(super) async fn run<F: Future<Output = Reply>>(
    stream: impl AsyncRead + AsyncWrite,
    terms: &Terms,
    commons: Commons,
    answer: impl Fn(Frame) -> F,
) -> io::Result<()> {
    let (mut reader, mut writer) = tokio::io::split(stream);
    let mut connection = Connection {
        terms,
        answer,
        inbox: Inbox::new(commons.allowance.clone()),
        backlog: Backlog::new(commons.waiting.clone()),
        in_flight: InFlight::new(),
        outbox: Outbox::default(),
        ledger: commons.ledger.clone(),
        running: commons.running.clone(),
        overdue: 0,
        needs_bytes: true,
        is_reading: true,
        has_paid: false,
        has_moved_bytes: false,
        quiet_for: Duration::ZERO,
        age: Duration::ZERO,
    };
    if let Err(error) = connection.exchange(&mut reader, &mut writer, commons).await {
        connection.abandon().await;
        return Err(error);
    }
    connections::hang_up(reader, writer).await
}

async fn sleep_until(deadline: Option<Instant>) -> Option<()> {
    time::sleep_until(deadline?).await;
    Some(())
}

async fn receive(
    socket: &mut (impl AsyncRead + Unpin),
    inbox: &mut Inbox,
    backlog: &mut Backlog,
    is_ahead: bool,
) -> io::Result<usize> {
    if is_ahead {
        return backlog.fill(socket).await;
    }
    backlog.note_caught_up();
    inbox.fill(socket).await
}

struct Connection<'a, A, F> {
    terms: &'a Terms,
    answer: A,
    inbox: Inbox,
    backlog: Backlog,
    in_flight: InFlight<F>,
    outbox: Outbox,
    ledger: Ledger,
    running: Ledger,
    /// Refusals that have not been counted yet.
    overdue: u64,
    /// The inbox is known to have no whole frame.
    needs_bytes: bool,
    is_reading: bool,
    has_paid: bool,
    /// Since the last look at whether the connection is idle.
    has_moved_bytes: bool,
    quiet_for: Duration,
    age: Duration,
}

impl<A: Fn(Frame) -> F, F: Future<Output = Reply>> Connection<'_, A, F> {
    async fn exchange(
        &mut self,
        reader: &mut (impl AsyncRead + Unpin),
        writer: &mut (impl AsyncWrite + Unpin),
        mut commons: Commons,
    ) -> io::Result<()> {
        let mut stopped = pin!(connections::stopped(&mut commons.stop));
        let mut events = None;
        let mut deaf_at = None;
        let mut idle_checks = time::interval_at(Instant::now() + IDLE, IDLE);
        idle_checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.resume_requests().await;
            self.ledger.settle(self.held_bytes());
            self.outbox.overflow_taken = self.ledger.overdraft();
            self.running.settle(self.in_flight.count());
            self.start_requests().await;
            self.ledger.report(self.held_bytes());
            self.running.report(self.in_flight.count());
            if self.overdue > 0 {
                (commons.count_overdue)(std::mem::take(&mut self.overdue));
            }
            let (has_backlog, reads_ahead) = (!self.backlog.is_empty(), self.reads_ahead());
            if events.is_none() && self.terms.wants_events() {
                events = Some(commons.events.subscribe());
            }
            let (has_room, has_output) = (self.has_room(), self.outbox.held_bytes() > 0);
            if !self.is_reading && !has_output && !has_backlog && self.in_flight.count() == 0 {
                return Ok(());
            }
            deaf_at = self.outbox.is_full().then(|| deaf_at.unwrap_or(Instant::now() + DEAFNESS));
            let reads = self.is_reading && (reads_ahead || has_room && !has_backlog);

            tokio::select! {
                biased;
                () = &mut stopped, if self.is_reading => self.is_reading = false,
                _ = idle_checks.tick() => self.check_idle()?,
                Some(news) = async { Some(events.as_mut()?.recv().await) }, if !self.outbox.is_full() => {
                    // A driver that has missed events learns everything afresh when it reconnects.
                    self.announce(&news.map_err(io::Error::other)?);
                }
                sent = poll_fn(|it| self.outbox.poll_send(writer, it)), if has_output => {
                    sent?;
                    self.has_moved_bytes = true;
                    deaf_at = None;
                }
                Some(()) = sleep_until(deaf_at) => {
                    if self.ledger.is_half_spent() {
                        return Err(io::ErrorKind::TimedOut.into());
                    }
                    deaf_at = None;
                }
                count = receive(reader, &mut self.inbox, &mut self.backlog, reads_ahead), if reads => {
                    self.is_reading = count? > 0;
                    self.needs_bytes &= reads_ahead;
                    self.has_moved_bytes = true;
                }
                () = ready(()), if has_backlog && self.needs_bytes => {
                    self.inbox.extend(&self.backlog.take().unwrap_or_default());
                    self.needs_bytes = false;
                }
                () = poll_fn(|context| self.in_flight.poll_woken(context)) => {}
            }
        }
    }

    async fn start_requests(&mut self) {
        while self.has_room() || self.backlog.is_overdue() && !self.outbox.is_full() {
            self.inbox.set_rationed(self.terms.identity.is_stranger());
            let reply = match self.inbox.next(self.terms.compression()) {
                None => {
                    self.needs_bytes = true;
                    return;
                }
                // A driver that is refused a heartbeat or a login drops the connection.
                Some(Ok(Frame { header, .. }))
                    if self.backlog.is_overdue()
                        && matches!(header.opcode, QUERY | EXECUTE | BATCH) =>
                {
                    self.overdue += 1;
                    Some(Reply::to(header, Err(Error::Overdue)))
                }
                Some(Ok(frame)) => {
                    let size = frame.body.len();
                    self.in_flight.start((self.answer)(frame), size)
                }
                Some(Err(Refusal { header, error })) => {
                    self.is_reading &= !error.is_final();
                    Some(Reply::to(header, Err(error)))
                }
            };
            self.send(reply);
            if self.owes_budget() {
                coop::consume_budget().await;
            }
        }
    }

    /// Requests go on even when the client is not reading: others may be waiting on what they hold.
    async fn resume_requests(&mut self) {
        let _ = poll_fn(|context| Poll::Ready(self.in_flight.poll_woken(context))).await;
        while self.in_flight.has_woken() {
            let reply = self.in_flight.resume();
            self.send(reply);
            if self.owes_budget() {
                coop::consume_budget().await;
            }
        }
    }

    /// Lets requests run to their end, with nobody to tell: a write is not cut off halfway.
    async fn abandon(mut self) {
        self.outbox = Outbox::default();
        self.ledger.report(self.held_bytes());
        let Self { mut in_flight, inbox, backlog, .. } = self;
        drop((inbox, backlog));
        while in_flight.count() > 0 {
            poll_fn(|context| in_flight.poll_woken(context)).await;
            in_flight.resume();
            coop::consume_budget().await;
        }
    }

    /// Requests cost tokio's budget, so that a busy connection lets other tasks run. Only every
    /// second one does: giving way wakes another thread, which a driver's usual batch need not.
    fn owes_budget(&mut self) -> bool {
        self.has_paid = !self.has_paid;
        self.has_paid
    }

    fn has_room(&self) -> bool {
        self.in_flight.count() < MAX_REQUESTS
            && self.in_flight.bytes() < MAX_REQUEST_BYTES
            && !self.outbox.is_full()
            && self.ledger.allows(self.held_bytes())
            && self.running.allows(self.in_flight.count())
    }

    /// Large frames stay in the socket, and so do those of a client that is not reading,
    /// or has not logged in.
    fn reads_ahead(&mut self) -> bool {
        let is_behind = !self.has_room() || self.inbox.is_brimming() || !self.backlog.is_empty();
        is_behind
            && !self.terms.identity.is_stranger()
            && !self.outbox.is_full()
            && !self.inbox.is_bulky()
            && self.backlog.has_room()
    }

    /// A write is held as it arrived, and again as a mutation.
    fn held_bytes(&self) -> usize {
        2 * self.in_flight.bytes()
            + self.in_flight.count() * size_of::<F>()
            + self.outbox.held_bytes()
    }

    #[inline]
    fn send(&mut self, reply: Option<Reply>) {
        if let Some(reply) = reply {
            self.outbox.push(reply, self.terms.compression());
        }
    }

    fn announce(&mut self, events: &[Event]) {
        let terms = self.terms;
        if !terms.identity.is_admitted() {
            return;
        }
        let events = events.iter().filter(|event| terms.wants(event.topic()));
        if terms.reloads_ring_on_reconnecting()
            && events.clone().any(|event| matches!(event, Event::Moved(_)))
        {
            self.is_reading = false;
            return;
        }
        for event in events {
            self.send(Some(Reply::unasked(Response::Event(event.clone()))));
        }
    }

    fn check_idle(&mut self) -> io::Result<()> {
        self.age += IDLE;
        if self.age >= LOGIN_TIME && self.terms.identity.is_stranger() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        if std::mem::take(&mut self.has_moved_bytes) {
            self.quiet_for = Duration::ZERO;
            return Ok(());
        }
        self.quiet_for += IDLE;
        let owes_bytes = self.inbox.holds_large_frame() && self.has_room();
        if self.quiet_for >= STALL && (owes_bytes || self.outbox.is_full()) {
            return Err(io::ErrorKind::TimedOut.into());
        }
        self.inbox.shrink();
        self.in_flight.shrink();
        self.outbox.shrink();
        Ok(())
    }
}
