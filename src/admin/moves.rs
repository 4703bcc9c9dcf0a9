//! The commands that change the ring, and then follow the move.

use std::io::{self, Write};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressFinish};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use super::overview::Overview;
use crate::client::{Client, printable, quote_text};
use crate::help::examples;

const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// A node that has not answered by now may be frozen, so another is tried.
const POLL_TIMEOUT: Duration = Duration::from_secs(10);
/// How long the command goes on while no node answers.
const PATIENCE: Duration = Duration::from_secs(300);
/// Without a terminal, the least time between lines of progress.
const LINE_INTERVAL: Duration = Duration::from_secs(5);

#[derive(clap::Subcommand)]
pub enum Operation {
    /// Have a running node hand over its data and leave the cluster
    #[command(after_help = examples(&["quoit admin decommission node3"]))]
    Decommission {
        /// Its name, id or address
        node: String,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Give up on a dead node, and copy its ranges again from the other replicas
    #[command(after_help = examples(&["quoit admin removenode node3"]))]
    Removenode {
        /// Its name, id or address
        node: String,
        /// Even if that leaves too few replicas, or loses data that no other node has
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Change a node's share of the data
    #[command(after_help = examples(&["quoit admin weight node3 2"]))]
    Weight {
        /// Its name, id or address
        node: String,
        /// Relative to other nodes', from 0.25 to 64
        #[arg(allow_negative_numbers = true)]
        weight: f64,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Take back every join, departure and change of weight or replication that is not yet in force
    #[command(after_help = examples(&["quoit admin cancel"]))]
    Cancel {
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Go on without nodes that are lost for good, when they were most of the voting ones
    #[command(after_help = examples(&["quoit admin recover node2 node3"]))]
    Recover {
        /// The name, id or address of each. They must never be started again
        #[arg(required = true, value_name = "NODE")]
        nodes: Vec<String>,
        #[command(flatten)]
        waiting: Waiting,
    },
    /// Have the cluster remove, by itself, a node that has been down for this long
    #[command(after_help = examples(&[
        "quoit admin autoremove 6h",
        "quoit admin autoremove never",
    ]))]
    Autoremove {
        /// Such as 30m, 6h or 2d, or `never`
        #[arg(value_name = "TIME")]
        after: String,
    },
    /// Switch on the formats of the release that every node now runs. It cannot be undone
    #[command(after_help = examples(&["quoit admin upgrade"]))]
    Upgrade,
    /// Show the progress of moves, and return when none is left
    #[command(after_help = examples(&["quoit admin wait"]))]
    Wait,
}

#[derive(clap::Args)]
pub struct Waiting {
    /// Return once the cluster has agreed, and leave the move to run
    #[arg(long)]
    no_wait: bool,
}

impl Operation {
    /// Its name, its statement, and whether to follow its move.
    fn parts(&self) -> (&'static str, Option<String>, bool) {
        let (name, statement, waiting) = match self {
            Self::Decommission { node, waiting } => {
                ("decommission", format!("DECOMMISSION NODE {}", quote_text(node)), Some(waiting))
            }
            Self::Removenode { node, force, waiting } => {
                let force = if *force { " FORCE" } else { "" };
                ("removenode", format!("REMOVE NODE {}{force}", quote_text(node)), Some(waiting))
            }
            Self::Weight { node, weight, waiting } => {
                let statement = format!("ALTER NODE {} WITH weight = {weight:?}", quote_text(node));
                ("weight", statement, Some(waiting))
            }
            Self::Cancel { waiting } => ("cancel", "CANCEL MOVE".into(), Some(waiting)),
            Self::Recover { nodes, waiting } => {
                let nodes = Vec::from_iter(nodes.iter().map(|node| quote_text(node))).join(", ");
                ("recover", format!("RECOVER WITHOUT {nodes}"), Some(waiting))
            }
            Self::Autoremove { after } => {
                let after = if after == "never" { "NULL".into() } else { quote_text(after) };
                ("autoremove", format!("ALTER CLUSTER WITH remove_dead_after = {after}"), None)
            }
            Self::Upgrade => ("upgrade", "UPGRADE CLUSTER".into(), None),
            Self::Wait => return ("wait", None, true),
        };
        (name, Some(statement), waiting.is_some_and(|it| !it.no_wait))
    }

    /// Whether it is done for these nodes. Fails if someone has taken it back.
    fn is_done(&self, nodes: &[Uuid], overview: &Overview) -> Result<bool> {
        let mut remaining = overview.nodes.iter().filter(|node| nodes.contains(&node.id));
        match self {
            Self::Decommission { .. } | Self::Removenode { .. } | Self::Recover { .. } => {
                if let Some(node) = remaining.clone().find(|node| node.state == "normal") {
                    bail!("the move was cancelled: {} stays", printable(&node.name));
                }
                return Ok(remaining.next().is_none());
            }
            Self::Weight { weight, .. } => {
                let now = remaining.next().context("the node has left the cluster")?.weight;
                ensure!(now == *weight, "the change was cancelled: the node's weight is {now}");
            }
            Self::Cancel { .. } | Self::Autoremove { .. } | Self::Upgrade | Self::Wait => {}
        }
        Ok(overview.cluster.at_rest)
    }
}

pub async fn run(client: &mut Client, operation: Operation, json: bool) -> Result<String> {
    let (started, (name, statement, waits)) = (Instant::now(), operation.parts());
    // The node that was asked may be gone before it can be asked for the others again.
    let before = Overview::fetch(client).await?;
    let (epoch, nodes) = match statement {
        Some(statement) => {
            let receipts = client.rows::<(i64, Vec<Uuid>)>(&statement).await?;
            receipts.into_iter().next().context("the node gave no answer")?
        }
        None => (before.cluster.epoch, Vec::new()),
    };
    if waits {
        let is_done =
            |it: &Overview| Ok(it.cluster.epoch >= epoch && operation.is_done(&nodes, it)?);
        let mut screen = Screen::new();
        // Until the recovery takes effect, the node goes on advising one.
        if matches!(operation, Operation::Recover { .. }) {
            screen.problems.clone_from(&before.cluster.problems);
        }
        follow(client, screen, before, is_done).await?;
    }
    let is_done = waits || matches!(operation, Operation::Autoremove { .. } | Operation::Upgrade);
    let seconds = started.elapsed().as_secs_f64();
    Ok(match (json, is_done) {
        (true, _) => serde_json::json!({
            "operation": name, "seconds": seconds, "nodes": nodes, "done": is_done,
        })
        .to_string(),
        (false, true) => format!("Done in {seconds:.2} s."),
        (false, false) => "Agreed. `quoit admin wait` follows the move.".into(),
    })
}

/// Asks any node that answers, until `is_done`. It changes nothing, so it may be interrupted.
async fn follow(
    client: &mut Client,
    mut screen: Screen,
    mut overview: Overview,
    is_done: impl Fn(&Overview) -> Result<bool>,
) -> Result<()> {
    let mut answered = Instant::now();
    loop {
        let serving = overview.nodes.iter().filter(|node| node.state != "dead");
        client.add_contacts(serving.map(|it| SocketAddr::new(it.address, it.cql_port as u16)));
        let cause = match timeout(POLL_TIMEOUT, Overview::fetch(client)).await {
            Ok(Ok(new)) if new.cluster.name != overview.cluster.name => {
                Some(format!("{} is now in another cluster", client.address()))
            }
            Ok(Ok(new)) if is_done(&new)? => return Ok(()),
            Ok(Ok(new)) => {
                (overview, answered) = (new, Instant::now());
                screen.show(&overview.cluster.progress(), &overview.cluster.problems);
                // A node that is cut off would never hear that the move has ended.
                if overview.cluster.leader.is_none() {
                    client.move_on();
                }
                None
            }
            Ok(Err(error)) => Some(format!("{error:#}")),
            Err(_) => Some(format!("{} does not answer", client.address())),
        };
        if let Some(cause) = cause {
            ensure!(
                answered.elapsed() < PATIENCE,
                "no node answers, but the move goes on when they are back: {cause}"
            );
            screen.show("looking for a node that answers", &[]);
            client.move_on();
        }
        sleep(POLL_INTERVAL).await;
    }
}

/// Standard error: one line that changes on a terminal, and otherwise a line now and then.
struct Screen {
    spinner: ProgressBar,
    last_line: (String, Instant),
    problems: Vec<String>,
}

impl Screen {
    fn new() -> Self {
        let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
        Self { spinner, last_line: (String::new(), Instant::now()), problems: Vec::new() }
    }

    fn show(&mut self, progress: &str, problems: &[String]) {
        let say = |line: &str| self.spinner.suspend(|| _ = writeln!(io::stderr(), "{line}"));
        for problem in problems.iter().filter(|it| !self.problems.contains(it)) {
            say(&printable(problem));
        }
        let (last, when) = &self.last_line;
        if self.spinner.is_hidden() && last != progress && when.elapsed() >= LINE_INTERVAL {
            say(progress);
            self.last_line = (progress.into(), Instant::now());
        }
        self.spinner.set_message(progress.to_owned());
        self.spinner.tick();
        self.problems = problems.into();
    }
}
