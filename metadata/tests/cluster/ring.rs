//! Wishes and moves, with their steps taken by hand.

use std::collections::BTreeSet;
use std::time::Duration;

use quoit_metadata::{ChangeError, JoinRefusal, RingChange, RingRefusal, StartError, Step};
use quoit_model::schema::{Replication, SchemaChange};
use tokio::time::{sleep, timeout};

use crate::harness::*;

fn replicate(copies: u16) -> SchemaChange {
    SchemaChange::AlterKeyspace {
        name: "k".into(),
        replication: Some(Replication::Simple(copies)),
        sloppy_quorum: None,
        durable_writes: None,
    }
}

fn refusal<T: std::fmt::Debug>(outcome: Result<T, ChangeError>) -> RingRefusal {
    match outcome {
        Err(ChangeError::Ring(refusal)) => refusal,
        other => panic!("{other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn the_voters_follow_the_ring_out_and_back_whoever_leads() {
    let mut cluster = Cluster::new(0, 3, 3);
    cluster.start(&[0, 1, 2, 3, 4, 5]).await;
    cluster.assert_agreed().await;
    assert_eq!(cluster[0].voters().len(), 3);
    cluster.come_to_rest(0).await;
    assert_eq!(cluster[0].voters().len(), 5);

    for host in 0..4 {
        cluster[5].change_ring(RingChange::Decommission(cluster.id(host))).await.unwrap();
    }
    cluster.come_to_rest(5).await;
    for host in 0..4 {
        timeout(Duration::from_secs(5), cluster[host].departure()).await.unwrap();
    }
    cluster.kill(&[0, 1, 2, 3]);
    timeout(Duration::from_secs(1), cluster[4].change_schema(create_keyspace("k")))
        .await
        .unwrap()
        .unwrap();
    assert_eq!(cluster[4].voters(), BTreeSet::from([4, 5].map(|host| cluster.id(host))));
    assert!(matches!(cluster.refusal(0).await, StartError::Departed));
}

#[tokio::test(start_paused = true)]
async fn m3_a_wiped_node_replaces_its_namesake_under_a_new_id_and_a_running_one_is_not_replaced() {
    let mut cluster = Cluster::with_table().await;
    cluster.hosts[3].config.name = "node2".into();
    assert!(matches!(cluster.refusal(3).await, StartError::Join(JoinRefusal::NameTaken(_))));

    let (old, before) = (cluster.id(2), cluster[0].state().clone());
    for _ in 0..2 {
        cluster.wipe(2);
        cluster.start(&[2]).await;
        assert!(!cluster[2].state().is_on_ring(cluster.id(2)));
    }
    cluster.come_to_rest(0).await;
    let after = cluster[0].state();
    assert_eq!(*after.ring(), before.ring().with_replacement(old, cluster.id(2)));
    assert_eq!((after.members.len(), after.members[&cluster.id(2)].origin.0), (3, 5));
    assert!(cluster[0].voters().contains(&cluster.id(2)));
}

#[tokio::test(start_paused = true)]
async fn a_replacement_keeps_the_place_and_the_weight_of_its_namesake() {
    let mut cluster = Cluster::with_table().await;
    cluster[0].change_ring(RingChange::Weight(cluster.id(2), 2.0)).await.unwrap();
    cluster.come_to_rest(0).await;

    cluster.wipe(2);
    let rack = std::mem::replace(&mut cluster.hosts[2].config.rack, "another".into());
    assert!(matches!(cluster.refusal(2).await, StartError::Join(JoinRefusal::Misplaced { .. })));

    cluster.wipe(2);
    cluster.hosts[2].config.rack = rack;
    cluster.start(&[2]).await;
    assert_eq!(cluster[2].state().members[&cluster.id(2)].weight, 2.0);
}

#[tokio::test(start_paused = true)]
async fn a_change_that_would_leave_too_few_replicas_or_lose_data_is_refused() {
    let mut cluster = Cluster::with_table().await;
    let node = cluster.id(2);
    let remove = |force| RingChange::Remove { node, force };
    assert_eq!(
        refusal(cluster[0].change_ring(remove(true)).await),
        RingRefusal::Running("node2".into())
    );
    cluster[0].change_schema(replicate(3)).await.unwrap();
    let too_few = refusal(cluster[0].change_ring(RingChange::Decommission(node)).await);
    assert!(too_few.to_string().contains("keyspace k would have 2 of its 3 replicas"));

    cluster[0].change_schema(replicate(1)).await.unwrap();
    cluster.come_to_rest(0).await;
    cluster.kill(&[2]);
    assert!(matches!(
        refusal(cluster[0].change_ring(remove(false)).await),
        RingRefusal::OnlyCopy { .. }
    ));
    cluster.wipe(2);
    cluster.start(&[2]).await;
    assert!(matches!(refusal(cluster[2].begin_move().await), RingRefusal::OnlyCopy { .. }));
    cluster[0].change_ring(remove(true)).await.unwrap();
    cluster.come_to_rest(0).await;
}

#[tokio::test(start_paused = true)]
async fn cancelling_takes_back_every_wish_until_the_switch() {
    for steps in 0..5 {
        let mut cluster = Cluster::with_table().await;
        let before = cluster[0].state().clone();
        cluster.start(&[3]).await;
        cluster[0].change_schema(replicate(3)).await.unwrap();
        cluster[0].change_ring(RingChange::Weight(cluster.id(0), 2.0)).await.unwrap();
        cluster[0].change_ring(RingChange::Decommission(cluster.id(1))).await.unwrap();
        let began = cluster[0].begin_move().await.unwrap();
        for step in &[Step::WriteBoth, Step::Copy, Step::ReadBoth, Step::CatchUp][..steps] {
            cluster[0].finish_step(began, *step).await.unwrap();
        }
        let cancelled = cluster[0].change_ring(RingChange::Cancel).await;
        cluster.come_to_rest(0).await;
        let after = cluster[0].state();
        if steps < 4 {
            assert_eq!((&after.layout, &after.members), (&before.layout, &before.members));
            assert_eq!(after.schema, before.schema);
        } else {
            assert_eq!(refusal(cancelled), RingRefusal::NothingToCancel);
            assert!(after.is_on_ring(cluster.id(3)) && !after.is_on_ring(cluster.id(1)));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn cancelling_twice_does_not_bring_back_the_replication_that_was_cancelled() {
    let cluster = Cluster::with_table().await;
    cluster[0].change_schema(replicate(1)).await.unwrap();
    cluster[0].change_schema(create_table("newer")).await.unwrap();
    for _ in 0..2 {
        cluster[0].change_ring(RingChange::Cancel).await.unwrap();
        assert_eq!(cluster[0].state().schema.keyspaces["k"].replication, Replication::Simple(2));
    }
}

#[tokio::test(start_paused = true)]
async fn a_node_that_was_removed_while_cut_off_finds_out() {
    let mut cluster = Cluster::with_table().await;
    cluster.kill(&[2]);
    let node = cluster.id(2);
    cluster[0].change_ring(RingChange::Remove { node, force: false }).await.unwrap();
    cluster.come_to_rest(0).await;
    assert!(matches!(cluster.refusal(2).await, StartError::Departed));
}

#[tokio::test(start_paused = true)]
async fn a_cluster_recovers_from_the_loss_of_most_voters_through_any_power_cut() {
    for steps in 0..30 {
        let mut cluster = Cluster::new(steps, 5, 1);
        cluster.start(&[0, 1, 2, 3, 4]).await;
        cluster.kill(&[0]);
        cluster[1].change_schema(create_keyspace("missed")).await.unwrap();
        let ids = |hosts: &[usize]| BTreeSet::from_iter(hosts.iter().map(|it| cluster.id(*it)));
        let (two, lost) = (ids(&[3, 4]), ids(&[2, 3, 4]));
        cluster.kill(&[1, 3, 4]);
        cluster.kill(&[2]);
        cluster.start(&[0]).await;
        cluster.start(&[1]).await;
        assert_eq!(refusal(cluster[0].recover(two).await), RingRefusal::Silent("node2".into()));

        cluster.hosts[steps as usize % 2].machine.disk.cut_power_after(steps / 2);
        let outcome = cluster[0].recover(lost.clone()).await;
        sleep(Duration::from_secs(8)).await;
        cluster.kill(&[0, 1]);
        cluster.start(&[0, 1]).await;
        if outcome.is_err() && !cluster[0].state().members[lost.first().unwrap()].is_dead() {
            cluster[0].recover(lost.clone()).await.unwrap();
        }
        cluster[1].change_schema(create_keyspace("after")).await.unwrap();
        cluster.start(&[5]).await;
        cluster.come_to_rest(1).await;
        assert_eq!(Vec::from_iter(cluster[5].state().schema.keyspaces.keys()), ["after", "missed"]);
        assert_eq!(cluster[5].voters().len(), 3);
        assert_eq!(refusal(cluster[0].recover(BTreeSet::new()).await), RingRefusal::HasQuorum);
        assert!(matches!(cluster.refusal(3).await, StartError::Departed));
    }
}

#[tokio::test(start_paused = true)]
async fn a_table_that_is_truncated_keeps_no_wish_that_is_cancelled() {
    let cluster = Cluster::with_table().await;
    cluster[0].change_schema(create_table("u")).await.unwrap();
    cluster[0].change_schema(replicate(3)).await.unwrap();
    cluster[0].change_schema(truncate()).await.unwrap();
    cluster[0].change_ring(RingChange::Cancel).await.unwrap();
    cluster.come_to_rest(0).await;
    assert!(
        cluster[0].state().layout.replications.values().all(|it| *it == Replication::Simple(2))
    );
}
