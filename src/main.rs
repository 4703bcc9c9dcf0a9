use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use quoit::node::{dev, serve};
use quoit::{admin, bench, health, import, kubernetes, secrets, shell};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A leaderless wide-column database that stock Cassandra drivers use.
#[derive(Parser)]
#[command(name = "quoit", version)]
enum Command {
    /// Start a local cluster, and open a shell on it
    Dev(dev::Args),
    /// Run a node
    Serve(serve::Args),
    /// Open a CQL shell, or run a script
    Shell(shell::Args),
    /// Show a cluster, change its ring, or maintain its data
    Admin(admin::Args),
    /// Copy schema and rows from a running Cassandra, or compare the two
    Import(import::Args),
    /// Load-test any CQL server
    Bench(bench::Args),
    /// Make a cluster's secret, its admin password and its certificate authority
    Secrets(secrets::Args),
    /// Succeed if the node on this machine is ready, as a container's health check
    Health(health::Args),
    /// Do what the Helm chart's pods and Jobs do
    #[command(subcommand)]
    Kubernetes(kubernetes::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Dev(args) => dev::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Shell(args) => shell::run(args),
        Command::Admin(args) => admin::run(args),
        Command::Import(args) => import::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Secrets(args) => secrets::run(args),
        Command::Health(args) => health::run(args),
        Command::Kubernetes(args) => kubernetes::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if quoit::client::is_closed_output(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
