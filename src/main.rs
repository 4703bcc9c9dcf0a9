use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use quoit::node::{dev, serve};
use quoit::{admin, bench, shell};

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
    /// Load-test any CQL server
    Bench(bench::Args),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Dev(args) => dev::run(args),
        Command::Serve(args) => serve::run(args),
        Command::Shell(args) => shell::run(args),
        Command::Admin(args) => admin::run(args),
        Command::Bench(args) => bench::run(args),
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
