use std::io;
use std::time::Duration;

use futures::future::BoxFuture;

/// A long-lived loop that calls the file system directly.
///
/// It may await `tokio::sync` primitives, [`Background::pause`] and [`Background::step`], but not
/// tokio's timers or sockets: on a real node it has a thread to itself.
pub type Job = BoxFuture<'static, ()>;

/// A share of a job's work, which may be done at the same time as the other shares.
pub type Lane<'a> = Box<dyn FnOnce() + Send + 'a>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// Clients are waiting for it.
    Urgent,
    /// It gives way to requests.
    Low,
}

pub trait Background: Send + Sync {
    /// Starts a job. The returned future only reports its end.
    fn spawn(&self, name: &str, priority: Priority, job: Job)
    -> io::Result<BoxFuture<'static, ()>>;

    /// Starts a task on the threads that serve requests. See [`Platform::spawn`](crate::Platform).
    fn run_task(&self, task: BoxFuture<'static, ()>);

    /// Runs one piece of work that may wait for the disk.
    fn run_blocking(&self, work: Box<dyn FnOnce() + Send>);

    /// How many lanes one job may keep busy, and still leave most of the machine to requests.
    fn lanes(&self) -> usize;

    /// Runs a job's lanes side by side, and returns when all have ended.
    fn run_lanes(&self, lanes: Vec<Lane<'_>>);

    /// Suspends the calling job. Unlike tokio's timers, it is finer than a millisecond.
    fn pause(&self, duration: Duration) -> BoxFuture<'static, ()>;

    /// Ends a bounded step of the calling job: a place where others may run, or the node die.
    fn step(&self) -> BoxFuture<'static, ()>;
}
