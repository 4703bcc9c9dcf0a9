use std::pin::Pin;
use std::task::{Context, Poll};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{AbortHandle, abortable};

use crate::Platform;

/// A task that [`Platform::spawn`] started. Dropping this leaves it running.
pub struct Task<T> {
    output: oneshot::Receiver<T>,
    abort: AbortHandle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the task was ended before it finished")]
pub struct Aborted;

impl Platform {
    /// Takes the place of `tokio::spawn`, so that a simulated machine can freeze or end its tasks.
    pub fn spawn<F>(&self, future: F) -> Task<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let ((sender, output), (future, abort)) = (oneshot::channel(), abortable(future));
        let task = future.map(|output| drop(output.map(|output| sender.send(output))));
        self.background.run_task(task.boxed());
        Task { output, abort }
    }
}

impl<T> Task<T> {
    /// Ends the task where it next waits. Await it to know when that has happened.
    pub fn abort(&self) {
        self.abort.abort();
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T, Aborted>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.output.poll_unpin(context).map_err(|_| Aborted)
    }
}
