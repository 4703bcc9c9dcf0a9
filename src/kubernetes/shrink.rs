//! The hook that runs before Helm changes a set. If it fails, so does the upgrade.

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};

use super::api::Api;
use super::set::Set;
use crate::admin::moves::{self, Operation};
use crate::admin::overview::{Node, Overview};
use crate::client::{Client, Target, printable};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// The StatefulSet's name
    #[arg(long, value_name = "NAME")]
    set: String,
    /// How many pods it is about to have
    #[arg(long)]
    replicas: u32,
    #[command(flatten)]
    target: Target,
}

pub async fn run(Args { set, replicas, target }: Args) -> Result<()> {
    let set = Set { api: Api::of_this_pod()?, name: set };
    // Any other upgrade must go ahead even if the cluster is down, which it may be meant to mend.
    if !set.fetch().await?.is_lowered_by_helm_to(replicas) {
        println!("Helm is not lowering {}, so no node is decommissioned.", set.name);
        return Ok(());
    }
    let unreached = "only a running cluster can be made smaller";
    let contacts = target.resolve().context(unreached)?;
    let access = target.access(&contacts)?;
    let client = &mut Client::log_in(contacts, access).await.context(unreached)?;
    loop {
        let Overview { cluster, mut nodes } = Overview::fetch(client).await?;
        nodes.retain(|node| set.ordinal_of(&node.name).is_some_and(|it| it >= replicas));
        nodes.sort_by_key(|node| Reverse(set.ordinal_of(&node.name)));
        if nodes.is_empty() {
            println!("No pod beyond the first {replicas} is in the cluster.");
            return Ok(());
        }
        for node in &nodes {
            ensure!(
                node.up || node.state == "dead",
                "{} is down, and cannot hand over its data: start it, or use `quoit admin removenode`",
                printable(&node.name)
            );
        }
        // Only then can a refusal be taken back without anyone else's wishes.
        if cluster.at_rest {
            decommission(client, &nodes).await?;
        }
        moves::run(client, Operation::Wait, false).await?;
    }
}

/// All of them, in one move, or none.
async fn decommission(client: &mut Client, nodes: &[Node]) -> Result<()> {
    for (index, node) in nodes.iter().enumerate() {
        let name = printable(&node.name);
        println!("Decommissioning {name}.");
        if let Err(refusal) = client.execute(&format!("DECOMMISSION NODE '{}'", node.id)).await {
            if index > 0 {
                match client.execute("CANCEL MOVE").await {
                    Ok(_) => println!("The others stay too."),
                    Err(error) => println!("The others may leave all the same: {error}"),
                }
            }
            return Err(refusal).with_context(|| format!("cannot decommission {name}"));
        }
    }
    Ok(())
}
