//! Seeds that are found late, and that change, as pods' do.

use std::time::Duration;

use quoit_metadata::{SeedList, Seeds, StartError};
use tokio::sync::watch;
use tokio::time::sleep;

use crate::harness::*;

fn list(hosts: &[usize], missing: usize) -> SeedList {
    let addresses = hosts.iter().copied().map(address).collect();
    SeedList { addresses, missing: vec!["a name".into(); missing] }
}

fn follow(host: &mut Host, first: SeedList) -> watch::Sender<SeedList> {
    let (lists, receiver) = watch::channel(first);
    host.config.seeds = Seeds::following(receiver);
    lists
}

#[tokio::test(start_paused = true)]
async fn founders_wait_until_their_seeds_agree() {
    let mut cluster = Cluster::new(0, 3, 0);
    let firsts = [list(&[], 3), list(&[0, 1], 1), list(&[1, 2, 9], 0)];
    let lists = Vec::from_iter(cluster.hosts.iter_mut().zip(firsts).map(|(a, b)| follow(a, b)));
    let resolve = async {
        for lists in &lists {
            sleep(Duration::from_secs(6)).await;
            lists.send_replace(list(&[0, 1, 2], 0));
        }
    };
    tokio::join!(cluster.start(&[0, 1, 2]), resolve);
    cluster.assert_agreed().await;
    assert_eq!(cluster[0].state().ring().nodes().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn m6_no_cluster_is_founded_while_a_seed_has_no_address() {
    let mut cluster = Cluster::new(0, 2, 0);
    for known in [&[][..], &[0], &[0, 1]] {
        let _lists = Vec::from_iter(cluster.hosts.iter_mut().map(|it| follow(it, list(known, 1))));
        assert!(cluster.try_start(&[0, 1]).await.iter().all(Option::is_none));
        cluster.kill(&[0, 1]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_member_that_was_removed_hears_of_it_from_a_seed_that_is_found_late() {
    let mut cluster = Cluster::with_table().await;
    cluster.kill(&[2]);
    let removal = quoit_metadata::RingChange::Remove { node: cluster.id(2), force: false };
    sleep(Duration::from_secs(10)).await;
    cluster[0].change_ring(removal).await.unwrap();
    cluster.come_to_rest(0).await;

    cluster.kill(&[0, 1]);
    for host in 0..2 {
        cluster.hosts[host].config.cluster_address = address(10 + host);
        cluster.hosts[host].config.seeds = (10..12).map(address).collect();
    }
    let lists = follow(&mut cluster.hosts[2], list(&[], 2));
    cluster.start(&[0, 1, 2]).await;
    lists.send_replace(list(&[10, 11], 0));
    tokio::time::timeout(Duration::from_secs(30), cluster[2].departure()).await.unwrap();
    cluster.kill(&[2]);
    assert!(matches!(cluster.refusal(2).await, StartError::Departed));
}
