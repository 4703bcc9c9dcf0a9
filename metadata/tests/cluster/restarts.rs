use std::time::Duration;

use quoit_metadata::StartError;
use tokio::runtime::Handle;
use tokio::time::{Instant, sleep};

use crate::harness::*;

#[tokio::test(start_paused = true)]
async fn a_node_alone_restarts_promptly_with_all_that_it_published() {
    for steps in 0..30 {
        let mut cluster = Cluster::with_table().await;
        let victim = cluster.by_role()[steps as usize % 2];
        cluster.hosts[victim].machine.disk.cut_power_after(steps);
        for _ in 0..3 {
            cluster[(victim + 1) % 3].change_schema(truncate()).await.unwrap();
        }
        let published = cluster[victim].state().epoch;
        cluster.kill(&[0, 1, 2]);
        let started = Instant::now();
        cluster.start(&[victim]).await;
        assert!(started.elapsed() < Duration::from_millis(400));
        assert!(cluster[victim].state().epoch >= published, "after {steps} steps");
        assert!(cluster[victim].state().placement(generation(&cluster[victim])).is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_learns_of_a_truncation_before_it_starts_even_with_no_leader() {
    let mut cluster = Cluster::new(0, 5, 0);
    cluster.start(&[0, 1, 2, 3, 4]).await;
    for change in [create_keyspace("k"), create_table("t")] {
        cluster[0].change_schema(change).await.unwrap();
    }
    cluster.kill(&[0]);
    cluster[1].change_schema(truncate()).await.unwrap();
    cluster.kill(&[1, 2, 3, 4]);
    cluster.start(&[0, 1]).await;
    assert_eq!(generation(&cluster[0]), generation(&cluster[1]));
}

#[tokio::test(start_paused = true)]
async fn a_restarted_follower_does_not_unseat_the_leader() {
    let mut cluster = Cluster::with_table().await;
    let roles = cluster.by_role();
    cluster.kill(&[roles[1]]);
    sleep(Duration::from_secs(60)).await;
    cluster.start(&[roles[1]]).await;
    cluster.assert_agreed().await;
    assert_eq!(cluster.by_role(), roles);
}

#[tokio::test(start_paused = true)]
async fn a_follower_whose_volume_was_rolled_back_gets_the_log_again() {
    let mut cluster = Cluster::with_table().await;
    let [leader, follower, other] = cluster.by_role();
    let log = std::path::Path::new("/data/metadata/raft-log");
    let old_log = cluster.hosts[follower].machine.platform().files.read(log).unwrap();
    cluster[leader].change_schema(truncate()).await.unwrap();
    cluster.assert_agreed().await;

    cluster.kill(&[follower]);
    let files = cluster.hosts[follower].machine.platform().files;
    files.create(log).unwrap().write_at(&old_log, 0).unwrap();
    cluster.start(&[follower]).await;
    cluster.kill(&[other]);
    cluster[leader].change_schema(truncate()).await.unwrap();
    cluster.assert_agreed().await;
}

#[tokio::test(start_paused = true)]
async fn restarted_followers_do_not_wait_for_their_old_leader() {
    let mut cluster = Cluster::with_table().await;
    let [_, a, b] = cluster.by_role();
    cluster.kill(&[0, 1, 2]);
    let started = Instant::now();
    cluster.start(&[a, b]).await;
    cluster[a].change_schema(truncate()).await.unwrap();
    assert!(started.elapsed() < Duration::from_millis(500), "{:?}", started.elapsed());
}

#[tokio::test(start_paused = true)]
async fn m4_nodes_come_back_with_swapped_or_new_addresses() {
    let mut cluster = Cluster::with_table().await;
    for hosts in [[1, 2, 0], [10, 11, 12]] {
        cluster.kill(&[0, 1, 2]);
        for (host, new) in cluster.hosts.iter_mut().zip(hosts) {
            host.config.cluster_address = address(new);
            host.config.seeds = hosts.map(address).into_iter().collect();
        }
        cluster.start(&[0, 1, 2]).await;
        cluster[0].change_schema(truncate()).await.unwrap();
        cluster.assert_agreed().await;
        let agreed = |host| cluster[0].state().members[&cluster.id(host)].cluster_address;
        assert_eq!([0, 1, 2].map(agreed), hosts.map(address));
    }
}

#[tokio::test(start_paused = true)]
async fn a_changed_place_on_the_ring_is_refused() {
    let mut cluster = Cluster::with_table().await;
    cluster.kill(&[0]);
    cluster.hosts[0].config.weight = 2.0;
    assert!(cluster.refusal(0).await.to_string().contains("--weight 1,"));
    cluster.hosts[0].config.rack = "another".into();
    assert!(cluster.refusal(0).await.to_string().ends_with("--rack rack"));
    cluster.hosts[0].config.datacenter = "another".into();
    assert!(cluster.refusal(0).await.to_string().ends_with("--datacenter dc"));
}

#[tokio::test(start_paused = true)]
async fn another_clusters_directory_is_refused() {
    let mut cluster = Cluster::with_table().await;
    let seeds = std::mem::take(&mut cluster.hosts[3].config.seeds);
    cluster.start(&[3]).await;
    cluster.kill(&[3]);
    cluster.hosts[3].config.seeds = seeds;
    assert!(matches!(cluster.refusal(3).await, StartError::OtherCluster { .. }));
}

#[tokio::test(start_paused = true)]
async fn a_voter_that_lost_its_log_or_its_identity_is_refused() {
    let mut cluster = Cluster::with_table().await;
    for (host, file) in ["/data/metadata/raft-log", "/data/metadata/identity"].iter().enumerate() {
        cluster.kill(&[host]);
        cluster.hosts[host].machine.platform().files.remove(file.as_ref()).unwrap();
        assert!(
            matches!(cluster.refusal(host).await, StartError::MissingFile(path) if path == **file)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn shutdown_ends_every_task_and_frees_the_state() {
    let mut cluster = Cluster::with_table().await;
    let state = std::sync::Arc::downgrade(&cluster[0].state());
    for host in 0..3 {
        cluster[host].shutdown().await;
    }
    sleep(Duration::from_secs(3)).await;
    assert_eq!(Handle::current().metrics().num_alive_tasks(), 0);
    cluster.hosts.clear();
    assert!(state.upgrade().is_none());
}
