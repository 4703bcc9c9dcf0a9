//! How the node that was asked has every node do its part.
//!
//! It asks again and again until a step is done. That carries progress, and bears with lost
//! messages. A node that is no longer asked gives its part up, and lets go of what it has pinned.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared, join_all};
use parking_lot::Mutex;
use quoit_model::{Epoch, NodeId};
use quoit_platform::Task;
use quoit_transport::{Destination, Service, encode};
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep, timeout};
use uuid::Uuid;

use crate::Backups;
use crate::error::{Error, Result, fail};
use crate::part::{Done, Part, Step};

/// A node answers when it is done, or after this long.
const LONGEST_ANSWER: Duration = Duration::from_millis(500);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// How long either side bears with silence.
const PATIENCE: Duration = Duration::from_secs(60);
const MAX_JOBS: usize = 8;

#[derive(Clone, Serialize, Deserialize)]
enum Request {
    /// Starts the step of this number, once the node has the epoch, unless it has been started.
    Do {
        job: Uuid,
        number: u32,
        epoch: Epoch,
        step: Step,
    },
    /// Others are still at work.
    Wait(Uuid),
    End(Uuid),
}

#[derive(Default, Serialize, Deserialize)]
struct Reply {
    outcome: Option<Result<Done>>,
    bytes_done: u64,
    bytes_total: u64,
}

/// This node's parts in jobs, whoever leads them.
#[derive(Default)]
pub struct Parts(Mutex<BTreeMap<Uuid, Working>>);

struct Working {
    part: Arc<Part>,
    heard: Instant,
    number: u32,
    outcome: Shared<BoxFuture<'static, Result<Done>>>,
    task: Task<()>,
}

impl Drop for Working {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[derive(Default)]
pub struct Meter {
    pub done: AtomicU64,
    pub total: AtomicU64,
}

impl Parts {
    pub fn forget_unheard(&self) {
        self.0.lock().retain(|_, it| it.heard.elapsed() < 2 * PATIENCE);
    }

    pub fn forget_all(&self) {
        self.0.lock().clear();
    }
}

/// A job that this node leads.
#[derive(Clone)]
pub struct Progress {
    /// `snapshot`, `check`, `restore` or `undrop`.
    pub operation: &'static str,
    pub subject: String,
    pub stage: &'static str,
    pub bytes_done: u64,
    pub bytes_total: u64,
}

pub struct Job<'a> {
    backups: &'a Backups,
    pub id: Uuid,
    steps: u32,
}

impl<'a> Job<'a> {
    pub fn start(backups: &'a Backups, operation: &'static str, subject: String) -> Result<Self> {
        let (id, mut led) = (backups.new_id(), backups.led.lock());
        if led.len() == MAX_JOBS {
            fail!("this node already leads {MAX_JOBS} snapshots and restores");
        }
        let stage = "preparing";
        led.insert(id, Progress { operation, subject, stage, bytes_done: 0, bytes_total: 0 });
        Ok(Self { backups, id, steps: 0 })
    }

    /// Has each of `nodes` do a step, and fails as soon as one does.
    pub async fn run(&mut self, nodes: &[NodeId], step: Step) -> Result<Vec<Done>> {
        self.steps += 1;
        let (job, stage, epoch) = (self.id, step.stage(), self.backups.metadata().state().epoch);
        let (work, wait) =
            (Request::Do { job, number: self.steps, epoch, step }, Request::Wait(job));
        let mut known = Vec::from_iter(nodes.iter().map(|_| (Reply::default(), Instant::now())));
        while known.iter().any(|(reply, _)| reply.outcome.is_none()) {
            let calls = nodes.iter().zip(&known).map(|(&node, (reply, _))| {
                self.backups.call(node, if reply.outcome.is_none() { &work } else { &wait })
            });
            let replies = join_all(calls).await;
            for ((&node, (last, heard)), reply) in nodes.iter().zip(&mut known).zip(replies) {
                match reply {
                    _ if last.outcome.is_some() => {}
                    Ok(Reply { outcome: Some(Err(error)), .. }) => return self.blame(node, error),
                    Ok(reply) => (*last, *heard) = (reply, Instant::now()),
                    Err(_) if !self.backups.coordinator.is_up(node) => {
                        return self.blame(node, "it is down");
                    }
                    Err(error) if heard.elapsed() > PATIENCE => return self.blame(node, error),
                    Err(_) => {}
                }
            }
            self.backups.led.lock().entry(job).and_modify(|it| {
                it.stage = stage;
                it.bytes_done = known.iter().map(|(reply, _)| reply.bytes_done).sum();
                it.bytes_total = known.iter().map(|(reply, _)| reply.bytes_total).sum();
            });
        }
        known.into_iter().filter_map(|(reply, _)| reply.outcome).collect()
    }

    fn blame<T>(&self, node: NodeId, cause: impl std::fmt::Display) -> Result<T> {
        fail!("on {}: {cause}", self.backups.coordinator.name_of(node))
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let Backups { led, parts, network, .. } = self.backups;
        led.lock().remove(&self.id);
        parts.0.lock().remove(&self.id);
        let end = encode(Request::End(self.id));
        let state = self.backups.metadata().state();
        for &node in state.members.keys().filter(|it| **it != network.local_id()) {
            let node = Destination::Node(node);
            network.send(node, Service::Backup, &[&end], CALL_TIMEOUT, Box::new(drop));
        }
    }
}

impl Backups {
    async fn call(&self, node: NodeId, request: &Request) -> Result<Reply> {
        if node == self.network.local_id() {
            return Ok(self.answer(request.clone()).await);
        }
        match self
            .network
            .ask(Destination::Node(node), Service::Backup, request, CALL_TIMEOUT)
            .await
        {
            Ok(reply) => Ok(reply),
            Err(error) => {
                sleep(LONGEST_ANSWER).await;
                Err(Error::failed(error))
            }
        }
    }

    pub(crate) fn serve_jobs(self: &Arc<Self>) {
        let answer = |this: Arc<Self>, _: NodeId, request: Request| async move {
            encode(this.answer(request).await)
        };
        self.network.serve_in_tasks(Service::Backup, self.platform(), self, answer);
    }

    async fn answer(&self, request: Request) -> Reply {
        match request {
            Request::Do { job, number, epoch, step } => {
                let (part, outcome) = self.begin(job, number, epoch, step);
                let outcome = timeout(LONGEST_ANSWER, outcome).await.ok();
                let Meter { done, total } = &part.meter;
                return Reply {
                    outcome,
                    bytes_done: done.load(Relaxed),
                    bytes_total: total.load(Relaxed),
                };
            }
            Request::Wait(job) => {
                self.parts.0.lock().entry(job).and_modify(|it| it.heard = Instant::now());
            }
            Request::End(job) => drop(self.parts.0.lock().remove(&job)),
        }
        Reply::default()
    }

    fn begin(
        &self,
        job: Uuid,
        number: u32,
        epoch: Epoch,
        step: Step,
    ) -> (Arc<Part>, Shared<BoxFuture<'static, Result<Done>>>) {
        let mut parts = self.parts.0.lock();
        if let Some(working) = parts.get_mut(&job).filter(|it| it.number >= number) {
            working.heard = Instant::now();
            return (working.part.clone(), working.outcome.clone());
        }
        let part = parts.get(&job).map_or_else(|| Part::new(self, job), |it| it.part.clone());
        let outcome = part.clone().take_step(epoch, step).boxed().shared();
        let task = self.platform().spawn(outcome.clone().map(drop));
        let heard = Instant::now();
        parts.insert(
            job,
            Working { part: part.clone(), heard, number, outcome: outcome.clone(), task },
        );
        (part, outcome)
    }
}
