use std::time::Duration;

use quoit_metadata::ChangeError;
use quoit_model::schema::SchemaError;
use quoit_model::{Epoch, Token};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::harness::*;

#[tokio::test(start_paused = true)]
async fn m5_two_clients_create_one_table_at_once_through_different_nodes() {
    let cluster = Cluster::with_table().await;
    for (a, b) in [(0, 1), (1, 2), (2, 0)] {
        let name = format!("t{a}");
        let create = |host: usize| cluster[host].change_schema(create_table(&name));
        let ((Ok(_), Err(error)) | (Err(error), Ok(_))) = tokio::join!(create(a), create(b)) else {
            panic!("exactly one must succeed");
        };
        assert!(matches!(error, ChangeError::Schema(SchemaError::TableExists { .. })));
        let table = |host: usize| cluster[host].state().schema.table("k", &name).unwrap().clone();
        assert_eq!(table(a), table(b));
    }
    cluster.assert_agreed().await;
    assert_eq!(cluster[0].state().schema.tables().count(), 4);
}

#[tokio::test(start_paused = true)]
async fn only_a_live_generation_has_a_placement() {
    let cluster = Cluster::with_table().await;
    let (before, old) = (cluster[1].state().clone(), generation(&cluster[1]));
    let epoch = cluster[1].change_schema(truncate()).await.unwrap();
    let after = cluster[1].state();
    assert_eq!((epoch.0, after.schema_epoch), (before.epoch.0 + 1, epoch));
    assert_ne!(before.schema_version(), after.schema_version());
    assert!(before.placement(old).is_some() && after.placement(old).is_none());
    assert_eq!(after.placement(generation(&cluster[1])).unwrap().replicas(Token(0)).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_change_applies_once_whenever_its_leader_dies_or_its_reply_is_lost() {
    for step in 0..24 {
        let mut cluster = Cluster::with_table().await;
        let [leader, follower, _] = cluster.by_role();
        let (node, before) = (cluster[follower].clone(), cluster[follower].state().epoch);
        let change = tokio::spawn(async move { node.change_schema(truncate()).await });
        sleep(Duration::from_millis(step / 2)).await;
        if step % 2 == 0 {
            cluster.kill(&[leader]);
        } else {
            cluster.hub.cut_one_way(cluster.id(leader), cluster.id(follower));
            sleep(Duration::from_secs(1)).await;
            cluster.hub.heal_all();
        }
        assert_eq!(change.await.unwrap(), Ok(Epoch(before.0 + 1)), "step {step}");
        cluster.assert_agreed().await;
        assert_eq!(cluster[follower].state().epoch.0, before.0 + 1);
    }
}

#[tokio::test(start_paused = true)]
async fn without_a_quorum_a_change_is_refused_and_never_made() {
    for role in 0..2 {
        let mut cluster = Cluster::with_table().await;
        let survivor = cluster.by_role()[role];
        let (others, before) = ([(survivor + 1) % 3, (survivor + 2) % 3], generation(&cluster[0]));
        cluster.kill(&others);
        assert_eq!(cluster[survivor].change_schema(truncate()).await, Err(ChangeError::NoQuorum));
        cluster.start(&others).await;
        cluster[survivor].change_schema(create_table("u")).await.unwrap();
        assert_eq!(generation(&cluster[survivor]), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_loses_its_quorum_midway_has_an_unknown_outcome() {
    let mut cluster = Cluster::with_table().await;
    let [leader, a, b] = cluster.by_role();
    for follower in [a, b] {
        cluster.hosts[follower].machine.disk.fail_next_sync();
    }
    assert_eq!(cluster[leader].change_schema(truncate()).await, Err(ChangeError::OutcomeUnknown));
    cluster.kill(&[a, b]);
    cluster.start(&[a, b]).await;
    cluster[a].change_schema(create_table("u")).await.unwrap();
    cluster.assert_agreed().await;
}

#[tokio::test(start_paused = true)]
async fn an_epoch_is_fetched_from_a_peer_when_there_is_no_leader_and_then_kept() {
    let mut cluster = Cluster::with_table().await;
    let [leader, current, behind] = cluster.by_role();
    cluster.hub.cut_service(cluster.id(leader), cluster.id(behind), Service::Metadata);
    let epoch = cluster[current].change_schema(truncate()).await.unwrap();
    cluster.kill(&[leader]);
    assert!(cluster[behind].state().epoch < epoch);

    cluster[behind].catch_up(epoch).await.unwrap();
    assert!(cluster[behind].state().placement(generation(&cluster[current])).is_some());
    cluster.kill(&[current, behind]);
    cluster.start(&[behind]).await;
    assert_eq!(cluster[behind].state().epoch, epoch);
    assert_eq!(cluster[behind].catch_up(Epoch(epoch.0 + 1)).await.unwrap_err().reached, epoch);
}

#[tokio::test(start_paused = true)]
async fn the_log_stays_short_and_a_snapshot_brings_back_a_node_that_missed_it() {
    let mut cluster = Cluster::with_table().await;
    let [leader, other, behind] = cluster.by_role();
    cluster.kill(&[behind]);
    for _ in 0..300 {
        cluster[leader].change_schema(truncate()).await.unwrap();
    }
    let files = cluster.hosts[leader].machine.platform().files;
    let log = files.read("/data/metadata/raft-log".as_ref()).unwrap();
    assert!(log.len() < 100 * 40, "{} bytes", log.len());

    cluster.kill(&[other]);
    cluster.start(&[behind]).await;
    cluster[behind].change_schema(create_table("u")).await.unwrap();
    cluster.kill(&[leader, behind]);
    cluster.start(&[0, 1, 2]).await;
    cluster.assert_agreed().await;
    assert_eq!(cluster[other].state().schema.tables().count(), 2);
}
