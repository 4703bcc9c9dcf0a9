//! `quoit kubernetes serve`: a node, from its pod's start to its pod's end.
//!
//! A member starts from its volume even if the Kubernetes API does not answer.

use std::net::{Ipv6Addr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::pin::pin;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::FutureExt;
use quoit_server::{Config, SeedList, Seeds, StartError, Tls};
use tokio::sync::watch;
use tokio::time::sleep;

use super::api::Api;
use super::out;
use super::set::Set;
use super::volume::Volume;
use crate::misuse::Misuse;
use crate::node::{seeds, serve, stop_signal};

const RETRY: Duration = Duration::from_millis(250);
const LOOK_AT_SET_EVERY: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[group(skip)]
#[command(mut_arg("node_name", |arg| arg.required(true).help("The pod's name")))]
#[command(mut_arg("seeds", |arg| arg.hide(true)))]
pub struct Args {
    /// Have a new node take the zone of its host as its rack
    #[arg(long)]
    zone_as_rack: bool,
    #[command(flatten)]
    node: serve::Args,
}

struct Pod {
    set: Set,
    ordinal: u32,
    volume: Volume,
}

pub fn run(Args { zone_as_rack, node }: Args) -> Result<()> {
    let (mut config, runtime) = node.prepare()?;
    ensure!(
        config.node.seeds == Seeds::default(),
        Misuse::new("a pod takes no --seeds: it has its set's pods")
    );
    runtime.block_on(async {
        let stop = stop_signal()?.shared();
        let pod = Pod::of(&config)?;
        if config.listen.is_unspecified() && config.node.cluster_address.is_ipv6() {
            config.listen = Ipv6Addr::UNSPECIFIED.into();
        }
        let probes = config.http.as_ref().context("a pod needs an HTTP port, for its probes")?;
        let probes = SocketAddr::new(config.listen, probes.port);

        if !pod.volume.has_departed() {
            tokio::select! {
                outcome = pod.complete(&mut config, zone_as_rack) => outcome?,
                () = stop.clone() => return Ok(()),
            }
            let note = |how| pod.volume.note_departure(how).context("cannot write to the volume");
            match serve::until(config, stop.clone(), note).await {
                Ok(()) if pod.volume.has_departed() => {}
                Ok(()) => return Ok(()),
                Err(error) if error.downcast_ref().is_some_and(StartError::is_departure) => {
                    return pod.start_afresh();
                }
                Err(error) => return Err(error),
            }
        }
        pod.stay_out(probes, stop).await
    })
}

impl Pod {
    fn of(config: &Config) -> Result<Self> {
        let name = &config.node.name;
        let parts = name.rsplit_once('-').and_then(|(set, end)| Some((set, end.parse().ok()?)));
        let (set, ordinal) = parts.with_context(|| format!("{name} is no StatefulSet's pod"))?;
        let set = Set { api: Api::of_this_pod()?, name: set.into() };
        let volume = Volume::open(&config.data_dir)
            .with_context(|| format!("cannot use the volume at {}", config.data_dir.display()))?;
        Ok(Self { set, ordinal, volume })
    }

    /// Adds what only Kubernetes knows.
    async fn complete(&self, config: &mut Config, zone_as_rack: bool) -> Result<()> {
        config.data_dir = self.volume.node.clone();
        match self.volume.rack().context("cannot read the file `rack` in the volume")? {
            Some(rack) => config.node.rack = rack,
            None => {
                if zone_as_rack {
                    config.node.rack = self.zone().await?;
                }
                self.volume.set_rack(&config.node.rack)?;
            }
        }
        let seeds = follow_seeds(self.set.clone(), config.node.cluster_address);
        let service;
        (config.node.seeds, service) = tokio::join!(seeds, self.set.service_addresses());
        if let Some(Tls::Authority { names, .. }) = &mut config.security.tls {
            match service {
                Ok(addresses) => names.extend(addresses.iter().map(ToString::to_string)),
                Err(error) => tracing::warn!("the certificate omits the service: {error:#}"),
            }
        }
        Ok(())
    }

    async fn zone(&self) -> Result<String> {
        loop {
            let mut endpoints = self.set.endpoints(&self.set.fetch().await?).await?.into_iter();
            if let Some((_, own)) = endpoints.find(|(ordinal, _)| *ordinal == self.ordinal) {
                return own.zone.context(
                    "this pod's host has no label topology.kubernetes.io/zone: give it one, or \
                     turn zoneAsRack off",
                );
            }
            sleep(RETRY).await;
        }
    }

    /// The node left while no pod ran it, and now the set wants one again.
    fn start_afresh(&self) -> Result<()> {
        tracing::info!("the node on this volume has left the cluster: a new one takes its place");
        self.volume.discard_node()?;
        // A start that has failed still holds its ports.
        let arguments = std::env::args_os().skip(1);
        Err(Command::new(std::env::current_exe()?).args(arguments).exec().into())
    }

    /// Once the set has been lowered past this pod, the next to have the volume joins.
    async fn stay_out(&self, probes: SocketAddr, stop: impl Future<Output = ()>) -> Result<()> {
        let other_way = match self.volume.is_handed_over() {
            true => ", or delete the pod and its claim",
            false => ". Its claim may have the only copy of some data",
        };
        tracing::info!(
            "this pod is out of the cluster. To have it join again, lower `replicas` below {} and \
             raise it{other_way}",
            self.ordinal + 1
        );
        let mut stop = pin!(async {
            tokio::select! {
                outcome = out::answer_probes(probes) => outcome,
                () = stop => Ok(()),
            }
        });
        loop {
            // A set is lowered before its pods are stopped, so the last look cannot miss that.
            let stopped = tokio::time::timeout(LOOK_AT_SET_EVERY, &mut stop).await.ok();
            if self.set.fetch().await.is_ok_and(|set| set.replicas() <= self.ordinal) {
                tracing::info!("the set was lowered: making way for a new node");
                self.volume.discard_node()?;
                self.volume.empty_rubbish()?;
                return match stopped {
                    Some(outcome) => outcome,
                    None => stop.await,
                };
            }
            if let Some(outcome) = stopped {
                return outcome;
            }
        }
    }
}

/// Returns after the first look.
async fn follow_seeds(set: Set, local: SocketAddr) -> Seeds {
    let look = async move || {
        set.seeds(local).await.unwrap_or_else(|error| SeedList {
            missing: vec![format!("the list of pods ({error:#})")],
            ..SeedList::default()
        })
    };
    let (started, (lists, receiver)) = (Instant::now(), watch::channel(look().await));
    tokio::spawn(async move {
        while !lists.is_closed() {
            sleep(seeds::pause_after(started)).await;
            seeds::publish(&lists, look().await);
        }
    });
    Seeds::following(receiver)
}
