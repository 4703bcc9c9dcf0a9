//! `quoit completions`: the script with which a Unix shell completes commands and flags.

use std::io::{self, Write};

use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that is to load it
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(args: Args, mut command: clap::Command) -> Result<()> {
    // The generator panics if a write fails, as it would on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "quoit", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
