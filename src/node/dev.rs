//! `quoit dev`: a local cluster in one process, with a shell on it.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use tokio::signal::unix::SignalKind;

use super::dev_cluster::{DevCluster, MOST_NODES, Ports};
use super::reporting::Reporting;
use super::{CLUSTER_PORT, CQL_PORT, HTTP_PORT, either_signal, resources};
use crate::shell;

#[derive(clap::Args)]
pub struct Args {
    /// How many nodes to run [default: as many as the data directory has, or else 3]
    #[arg(long, value_parser = clap::value_parser!(u8).range(1..=i64::from(MOST_NODES)))]
    nodes: Option<u8>,
    /// Where the nodes keep their data
    #[arg(long, value_name = "DIR", default_value = "quoit-data")]
    data_dir: PathBuf,
    /// Keep the data only until the cluster stops
    #[arg(long, conflicts_with = "data_dir")]
    temporary: bool,
    /// Only serve, until interrupted
    #[arg(long, conflicts_with_all = ["execute", "file"])]
    no_shell: bool,
    /// The TCP port for CQL clients
    #[arg(long, default_value_t = CQL_PORT, value_parser = clap::value_parser!(u16).range(1..=65_500))]
    port: u16,
    /// The TCP port for the HTTP API and the console, or 0 for none
    #[arg(long, default_value_t = HTTP_PORT, value_parser = clap::value_parser!(u16).range(0..=65_500))]
    http_port: u16,
    /// The UDP port between nodes
    #[arg(long, default_value_t = CLUSTER_PORT, value_parser = clap::value_parser!(u16).range(1..=65_500))]
    cluster_port: u16,
    /// For all nodes together [default: as for `quoit serve`]
    #[arg(long, value_name = "SIZE", value_parser = resources::parse_memory)]
    memory: Option<usize>,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    input: shell::Input,
}

pub fn run(args: Args) -> Result<()> {
    super::keep_new_files_private();
    let temporary = args
        .temporary
        .then(tempfile::tempdir)
        .transpose()
        .context("cannot make a temporary directory")?;
    let dir = temporary.as_ref().map_or(args.data_dir, |it| it.path().to_owned());
    if args.no_shell {
        args.reporting.log_to_stderr();
    } else {
        let log = std::fs::create_dir_all(&dir)
            .and_then(|()| File::options().create(true).append(true).open(dir.join("log")));
        args.reporting.log_to(
            Arc::new(log.with_context(|| {
                format!("cannot write to {}: choose another --data-dir", dir.display())
            })?),
            false,
        );
    }
    resources::raise_open_file_limit();

    let signals = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    // In the shell, Ctrl-C is the shell's.
    let other = if args.no_shell { SignalKind::interrupt() } else { SignalKind::hangup() };
    let stop = signals.block_on(async { either_signal([SignalKind::terminate(), other]) })?;

    let ports = Ports { cql: args.port, http: args.http_port, cluster: args.cluster_port };
    let memory = args.memory.map_or_else(resources::default_memory, Ok)?;
    let cluster = Arc::new(Mutex::new(DevCluster::start(
        &dir,
        args.nodes,
        ports,
        memory,
        args.reporting.monitor()?,
    )?));
    let contacts = lock(&cluster).cql_addresses();
    let addresses: Vec<_> = contacts.iter().map(ToString::to_string).collect();
    let http = lock(&cluster).http_address(0).map(|it| format!(", and for HTTP at http://{it}/"));
    let ready = format!(
        "Ready for CQL clients at {}{}. The data is in {}.",
        addresses.join(", "),
        http.unwrap_or_default(),
        dir.display()
    );

    let outcome = if args.no_shell {
        println!("{ready}");
        signals.block_on(stop);
        Ok(())
    } else {
        if io::stdin().is_terminal() {
            eprintln!("{ready}");
        }
        let mut controls = Controls(cluster.clone());
        let (done, outcome) = futures::channel::oneshot::channel();
        std::thread::spawn(move || {
            done.send(shell::open(contacts, args.input, Some(&mut controls)))
        });
        signals.block_on(async {
            tokio::select! {
                outcome = outcome => outcome?,
                () = stop => Ok(()),
            }
        })
    };
    lock(&cluster).stop_all();
    outcome
}

fn lock(cluster: &Mutex<DevCluster>) -> std::sync::MutexGuard<'_, DevCluster> {
    cluster.lock().expect("no panic while it was held")
}

struct Controls(Arc<Mutex<DevCluster>>);

impl shell::Extension for Controls {
    fn help(&self) -> &str {
        "NODES                 List the nodes of this cluster\n\
         JOIN                  Start one more node\n\
         STOP n, START n       Stop node n, or start it again\n\
         ISOLATE n, HEAL n     Cut node n off from the others, or let it back"
    }

    fn verbs(&self) -> &'static [&'static str] {
        &["HEAL", "ISOLATE", "JOIN", "NODES", "START", "STOP"]
    }

    fn run(&mut self, words: &[&str]) -> Result<String> {
        let (verb, cluster) = (words[0].to_ascii_uppercase(), &mut *lock(&self.0));
        let action: fn(&mut DevCluster, usize) -> Result<()> = match verb.as_str() {
            "STOP" => DevCluster::stop_node,
            "START" => DevCluster::start_node,
            "ISOLATE" => |cluster, node| cluster.set_isolated(node, true),
            "HEAL" => |cluster, node| cluster.set_isolated(node, false),
            "JOIN" if words.len() > 1 => bail!("JOIN takes nothing more"),
            "JOIN" => return cluster.add_node().map(|()| cluster.describe()),
            _ => return Ok(cluster.describe()),
        };
        match words.get(1).and_then(|word| word.parse().ok()) {
            Some(number) if words.len() == 2 && (1..=cluster.size()).contains(&number) => {
                action(cluster, number - 1).map(|()| cluster.describe())
            }
            _ => bail!("{verb} takes the number of a node, from 1 to {}", cluster.size()),
        }
    }
}
