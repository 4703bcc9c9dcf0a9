//! Keeps a connection's long requests from filling every thread's queue.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use tokio::sync::Semaphore;

/// Takes each step of `work` in a turn. A thread that has tasks to run seldom looks at its sockets
/// and timers, so hundreds of long steps in its queue would make the node look dead.
pub(super) async fn in_turns<T>(turns: Arc<Semaphore>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    loop {
        let turn = turns.acquire().await;
        tokio::task::yield_now().await;
        if let Poll::Ready(output) = futures::poll!(&mut work) {
            return output;
        }
        drop(turn);
        futures::pending!();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[tokio::test]
    async fn requests_that_run_apart_leave_room_for_other_tasks() {
        let (turns, steps) = (Arc::new(Semaphore::new(1)), Arc::new(AtomicUsize::new(0)));
        let tasks = Vec::from_iter((0..50).map(|_| {
            let steps = steps.clone();
            tokio::spawn(in_turns(turns.clone(), async move {
                steps.fetch_add(1, Ordering::Relaxed);
                tokio::task::yield_now().await;
            }))
        }));
        assert!(tokio::spawn(async move { steps.load(Ordering::Relaxed) }).await.unwrap() <= 1);
        futures::future::try_join_all(tasks).await.unwrap();
    }
}
