//! `quoit kubernetes`: what the chart's pods and Jobs run. `docs/kubernetes.md` has the rules.

mod api;
mod out;
mod pod;
mod set;
mod shrink;
mod volume;

use anyhow::Result;

use self::api::Api;
use crate::secrets::Secrets;

#[derive(clap::Subcommand)]
pub enum Args {
    /// Run a node as a pod of a StatefulSet. Its seeds are the set's pods
    Serve(Box<pod::Args>),
    /// Create a Secret as `quoit secrets` does, unless there is one of that name
    CreateSecret { name: String },
    /// Decommission the pods that Helm is about to take away
    Shrink(Box<shrink::Args>),
}

pub fn run(args: Args) -> Result<()> {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match args {
        Args::Serve(args) => pod::run(*args),
        Args::CreateSecret { name } => runtime()?.block_on(create_secret(&name)),
        Args::Shrink(args) => runtime()?.block_on(shrink::run(*args)),
    }
}

/// It needs no right to read or change a Secret.
async fn create_secret(name: &str) -> Result<()> {
    match Api::of_this_pod()?.create("secrets", &Secrets::new()?.manifest(name)).await? {
        true => println!("Created the Secret {name}."),
        false => println!("The Secret {name} is there already, and stays as it is."),
    }
    Ok(())
}
