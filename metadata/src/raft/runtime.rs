//! Tokio's runtime for openraft, but with its tasks and its election jitter from the [`Platform`].

use std::time::Duration;

use openraft::{AsyncRuntime, TokioRuntime};
use quoit_platform::{Aborted, Platform, Task};
use rand::SeedableRng;
use rand::rngs::SmallRng;

tokio::task_local! {
    /// openraft passes its runtime no context, so each task hands this down to those it spawns.
    static PLATFORM: Platform;
}

/// Whatever starts Raft, or has it spawn a task, must run inside this.
pub(crate) fn on<F: Future>(
    platform: &Platform,
    future: F,
) -> impl Future<Output = F::Output> + use<F> {
    PLATFORM.scope(platform.clone(), future)
}

#[derive(Debug)]
pub(crate) struct Runtime(TokioRuntime);

impl AsyncRuntime for Runtime {
    type JoinError = Aborted;
    type JoinHandle<T: Send + 'static> = Task<T>;
    type ThreadLocalRng = SmallRng;

    type Sleep = tokio::time::Sleep;
    type Instant = openraft::TokioInstant;
    type TimeoutError = tokio::time::error::Elapsed;
    type Timeout<R, T: Future<Output = R> + Send> = tokio::time::Timeout<T>;
    type Mpsc = <TokioRuntime as AsyncRuntime>::Mpsc;
    type Watch = <TokioRuntime as AsyncRuntime>::Watch;
    type Oneshot = <TokioRuntime as AsyncRuntime>::Oneshot;
    type Mutex<T: Send + 'static> = <TokioRuntime as AsyncRuntime>::Mutex<T>;

    fn spawn<T: Future<Output: Send> + Send + 'static>(future: T) -> Task<T::Output> {
        PLATFORM.with(|platform| platform.spawn(on(platform, future)))
    }

    fn thread_rng() -> SmallRng {
        let seed = PLATFORM.with(|platform| u128::from_le_bytes(platform.random.bytes16()));
        SmallRng::seed_from_u64(seed as u64)
    }

    /// Nothing aborts Raft's tasks, short of the node's end.
    fn is_panic(_: &Aborted) -> bool {
        true
    }

    fn sleep(duration: Duration) -> Self::Sleep {
        TokioRuntime::sleep(duration)
    }

    fn sleep_until(deadline: Self::Instant) -> Self::Sleep {
        TokioRuntime::sleep_until(deadline)
    }

    fn timeout<R, F: Future<Output = R> + Send>(limit: Duration, future: F) -> Self::Timeout<R, F> {
        TokioRuntime::timeout(limit, future)
    }

    fn timeout_at<R, F>(deadline: Self::Instant, future: F) -> Self::Timeout<R, F>
    where
        F: Future<Output = R> + Send,
    {
        TokioRuntime::timeout_at(deadline, future)
    }

    fn new(threads: usize) -> Self {
        Self(TokioRuntime::new(threads))
    }

    fn block_on<F: Future<Output = T>, T>(&mut self, future: F) -> T {
        self.0.block_on(future)
    }
}
