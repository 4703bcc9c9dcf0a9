//! Clusters whose nodes run different releases.

use std::time::Duration;

use quoit_metadata::{
    ChangeError, JoinRefusal, RingChange, RingRefusal, StartError, Versions, WrongVersion,
};
use quoit_transport::Service;
use tokio::time::{sleep, timeout};

use crate::harness::*;

const OLD: Versions = Versions::new(1, 1);
const NEW: Versions = Versions::new(1, 2);
const NEWER: Versions = Versions::new(2, 3);
const OUTGROWN: WrongVersion = WrongVersion { cluster: 2, release: OLD };

/// Three founders, and a host that has not started.
async fn founded_by(releases: [Versions; 3]) -> Cluster {
    let mut cluster = Cluster::new(0, 3, 1);
    for (host, versions) in cluster.hosts.iter_mut().zip(releases) {
        host.config.versions = versions;
    }
    cluster.start(&[0, 1, 2]).await;
    cluster.assert_agreed().await;
    cluster
}

fn install(cluster: &mut Cluster, host: usize, versions: Versions) {
    cluster.kill(&[host]);
    cluster.hosts[host].config.versions = versions;
}

/// Restarts hosts in turn with a release, and checks that the cluster takes note.
async fn roll(cluster: &mut Cluster, hosts: &[usize], versions: Versions) {
    for &host in hosts {
        install(cluster, host, versions);
        cluster.start(&[host]).await;
        cluster[host].change_ring(RingChange::RemoveDeadAfter(None)).await.unwrap();
        cluster.assert_agreed().await;
        assert_eq!(cluster[0].state().members[&cluster.id(host)].versions, versions);
    }
}

fn old_release(node: &str) -> ChangeError {
    RingRefusal::OldRelease { node: node.into(), versions: OLD, wanted: 2 }.into()
}

#[tokio::test(start_paused = true)]
async fn a_cluster_is_founded_at_the_highest_version_that_all_founders_speak() {
    assert_eq!(founded_by([NEW, OLD, NEW]).await[0].state().version, 1);
    assert_eq!(founded_by([NEW, NEWER, NEW]).await[0].state().version, 2);

    let mut cluster = Cluster::new(0, 3, 0);
    for (host, versions) in cluster.hosts.iter_mut().zip([NEW, OLD, NEWER]) {
        host.config.versions = versions;
    }
    let results = cluster.try_start(&[0, 1, 2]).await;
    assert!(matches!(results[..], [Some(Err(StartError::FoundersDiffer { .. })), None, None]));
}

#[tokio::test(start_paused = true)]
async fn a_release_rolls_in_and_may_back_out_until_the_version_is_raised() {
    let mut cluster = founded_by([OLD; 3]).await;
    roll(&mut cluster, &[0, 1], NEW).await;
    for asked in [0, 2] {
        assert_eq!(cluster[asked].upgrade().await, Err(old_release("node2")));
    }
    roll(&mut cluster, &[2], NEW).await;
    assert_eq!(cluster[0].state().version, 1);

    roll(&mut cluster, &[1], OLD).await;
    assert_eq!(cluster[0].upgrade().await, Err(old_release("node1")));
    roll(&mut cluster, &[1], NEW).await;
    let epoch = cluster[0].upgrade().await.unwrap();
    cluster.assert_agreed().await;
    assert_eq!(cluster[1].state().version, 2);
    assert_eq!(cluster[1].upgrade().await, Ok(epoch));

    // With no other node up, its own disk tells it.
    cluster.kill(&[0, 2]);
    install(&mut cluster, 1, OLD);
    assert!(matches!(cluster.refusal(1).await, StartError::Version(OUTGROWN)));
    install(&mut cluster, 1, NEW);
    cluster.start(&[0, 1, 2]).await;
    cluster.assert_agreed().await;
    assert_eq!(cluster[1].state().epoch, epoch);
}

#[tokio::test(start_paused = true)]
async fn a_member_that_is_down_holds_the_version_back_until_it_is_removed() {
    let mut cluster = founded_by([NEW, NEW, OLD]).await;
    cluster.kill(&[2]);
    let unknown = RingRefusal::UnknownRelease("node2".into());
    assert_eq!(cluster[0].upgrade().await, Err(unknown.into()));
    cluster[0].change_ring(RingChange::Remove { node: cluster.id(2), force: false }).await.unwrap();
    cluster[0].upgrade().await.unwrap();
    assert_eq!(cluster[0].state().version, 2);

    // Its disk still says 1, so the others tell it.
    assert!(matches!(cluster.refusal(2).await, StartError::Version(OUTGROWN)));
}

#[tokio::test(start_paused = true)]
async fn a_running_node_learns_that_it_is_outgrown_even_without_the_log() {
    let cluster = founded_by([NEW, NEW, OLD]).await;
    for other in [0, 1] {
        cluster.hub.cut_service(cluster.id(2), cluster.id(other), Service::Metadata);
    }
    // Time for another leader, if that was the one.
    sleep(Duration::from_secs(15)).await;
    cluster[0].change_ring(RingChange::Remove { node: cluster.id(2), force: false }).await.unwrap();
    cluster[0].upgrade().await.unwrap();
    let outgrown = timeout(Duration::from_secs(30), cluster[2].outgrown()).await;
    assert!(matches!(outgrown, Ok(StartError::Version(OUTGROWN))));
}

#[tokio::test(start_paused = true)]
async fn only_a_node_that_speaks_the_clusters_version_joins() {
    let mut cluster = founded_by([NEW; 3]).await;
    cluster.hosts[3].config.versions = OLD;
    assert!(matches!(cluster.refusal(3).await, StartError::Version(OUTGROWN)));
    install(&mut cluster, 3, Versions::new(3, 4));
    let refusal = cluster.refusal(3).await;
    assert!(matches!(refusal, StartError::Join(JoinRefusal::Version(_))), "{refusal}");
    assert_eq!(cluster[0].state().members.len(), 3);

    install(&mut cluster, 3, NEWER);
    cluster.start(&[3]).await;
    assert_eq!(cluster[3].state().members[&cluster.id(3)].versions, NEWER);
}
