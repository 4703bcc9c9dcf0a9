//! One node of `quoit dev`. It has its own runtime, so that stopping it leaves nothing.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures::executor::block_on;
use quoit_server::Node;
use tokio::runtime::Runtime;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

const PATIENCE: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Joining,
    Serving,
    /// It was told to stop, or has left the cluster.
    Ended,
}

pub struct DevNode {
    node: Arc<Node>,
    phase: watch::Receiver<Phase>,
    stop: watch::Sender<bool>,
    pub is_isolated: bool,
    runtime: Runtime,
}

impl DevNode {
    /// `node` was started on `runtime`.
    pub fn run(node: Node, runtime: Runtime) -> Self {
        let (node, stop) = (Arc::new(node), watch::Sender::new(false));
        let (phases, phase) = watch::channel(Phase::Joining);
        let (living, mut stopped) = (node.clone(), stop.subscribe());
        runtime.spawn(async move {
            tokio::select! {
                outcome = living.serve(|| _ = phases.send(Phase::Serving)) => {
                    _ = outcome.inspect_err(|error| tracing::error!("{error}"))
                }
                _ = stopped.changed() => {}
            }
            living.shutdown().await;
            phases.send_replace(Phase::Ended);
        });
        Self { node, phase, stop, is_isolated: false, runtime }
    }

    pub fn phase(&self) -> Phase {
        *self.phase.borrow()
    }

    /// A join that takes longer goes on by itself.
    pub fn wait_until_joined(&self) {
        let mut phase = self.phase.clone();
        let joined = phase.wait_for(|phase| *phase != Phase::Joining);
        self.runtime.block_on(async { _ = timeout(PATIENCE, joined).await });
    }

    /// Waits for so many peers to count it as up, so that the next statement may rely on it.
    pub fn wait_until_seen_by(&self, peers: usize) -> Result<()> {
        let seen = async {
            while self.phase() == Phase::Serving && self.node.roll_call().await < peers {
                sleep(RETRY).await;
            }
        };
        let outcome = self.runtime.block_on(async { timeout(PATIENCE, seen).await });
        outcome.context("it is running, but the other nodes do not yet see it")
    }

    pub fn set_isolated(&mut self, isolated: bool) {
        self.runtime.block_on(async { self.node.set_isolated(isolated) });
        self.is_isolated = isolated;
    }

    /// Stops them all at the same time.
    pub fn stop(nodes: Vec<Self>) {
        nodes.iter().for_each(|node| _ = node.stop.send_replace(true));
        for mut node in nodes {
            _ = block_on(node.phase.wait_for(|phase| *phase == Phase::Ended));
        }
    }
}
