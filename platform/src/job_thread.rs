//! Runs one job on the thread that it has to itself. Its timer is the thread's own sleep, which
//! costs no second thread, is finer than a millisecond, and ends early if the job is woken.

use std::cell::Cell;
use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use crate::Job;

thread_local! {
    /// The end of the shortest pause that the job was waiting for when it was last polled.
    static ALARM: Cell<Option<Instant>> = const { Cell::new(None) };
}

struct Sleeper {
    thread: Thread,
    /// The job's own code may park too, and use up the thread's token.
    is_woken: AtomicBool,
}

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
        self.thread.unpark();
    }
}

pub fn run(mut job: Job) {
    let sleeper = Arc::new(Sleeper { thread: thread::current(), is_woken: false.into() });
    let waker = Waker::from(sleeper.clone());
    while job.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
        let alarm = ALARM.take();
        while !sleeper.is_woken.swap(false, Ordering::Acquire) {
            match alarm.map(|it| it.saturating_duration_since(Instant::now())) {
                None => thread::park(),
                Some(Duration::ZERO) => break,
                Some(left) => thread::park_timeout(left),
            }
        }
    }
}

pub async fn pause(duration: Duration) {
    let end = Instant::now() + duration;
    poll_fn(|_| {
        if Instant::now() >= end {
            return Poll::Ready(());
        }
        ALARM.set(Some(ALARM.get().map_or(end, |other| other.min(end))));
        Poll::Pending
    })
    .await
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;
    use futures::channel::oneshot;
    use futures::future::{Either, select};

    use super::*;

    #[test]
    fn a_pause_lasts_its_time_unless_the_job_has_something_else_to_do() {
        let (short, endless) = (Duration::from_millis(2), Duration::from_secs(1 << 20));
        let job = async move {
            let started = Instant::now();
            select(pause(short).boxed(), pause(endless).boxed()).await;
            assert!(started.elapsed() >= short);

            let (sender, news) = oneshot::channel();
            thread::spawn(|| sender.send(()));
            assert!(matches!(select(pause(endless).boxed(), news).await, Either::Right(_)));
        };
        run(job.boxed());
    }
}
