//! An increment counts once, however often it arrives and whatever a replica forgets.

use quoit_model::Consistency::{All, Quorum};
use quoit_sim::{Cluster, Event, Layout, Setback, script};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::cql::{held, lose_actor_file, write, write_around_a_lost_block};
use crate::{NEVER, SECOND};

fn with_counter(layout: Layout, test: impl AsyncFnOnce(&Cluster)) {
    script(layout, async |cluster| {
        cluster.define(&["CREATE TABLE hits (id tinyint PRIMARY KEY, n counter)"]).await.unwrap();
        test(cluster).await;
    });
}

fn add(amount: i64) -> String {
    format!("UPDATE hits SET n = n + {amount} WHERE id = 0")
}

async fn assert_total(cluster: &Cluster, total: i64) {
    for node in cluster.holders("hits", 0) {
        let held = held::<i64>(cluster, node, "SELECT n AS it FROM hits WHERE id = 0").await;
        assert_eq!(held, [total], "node{node}");
    }
}

#[test]
fn c4_a_replica_that_lost_a_block_does_not_overwrite_the_shard_that_it_forgot() {
    with_counter(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        write_around_a_lost_block(cluster, &add(1), &add(10)).await;
        assert_total(cluster, 11).await;
    });
}

#[test]
fn c4_a_replica_that_lost_its_actor_file_goes_on_counting() {
    with_counter(Layout::plain(3), async |cluster| {
        for amount in [1, 10, 100] {
            write(cluster, 0, All, &add(amount)).await.unwrap();
        }
        lose_actor_file(cluster, 0).await;
        write(cluster, 0, All, &add(1000)).await.unwrap();
        assert_total(cluster, 1111).await;
    });
}

#[test]
fn c7_an_increment_that_is_replayed_from_the_log_counts_once() {
    with_counter(Layout::plain(3), async |cluster| {
        for (node, amount, total) in [(0, 1, 1), (1, 10, 11), (0, 100, 111)] {
            write(cluster, node, All, &add(amount)).await.unwrap();
            cluster.crash(&cluster.everyone());
            cluster.restart(&cluster.everyone()).await;
            assert_total(cluster, total).await;
        }
    });
}

#[test]
fn c7_an_increment_that_comes_again_as_a_hint_counts_once() {
    with_counter(Layout::plain(3), async |cluster| {
        // Node 2 takes the increment, but its answer is lost.
        let link = (cluster.id(2), Service::Data);
        cluster.intercept(move |it| ((it.from, it.service) == link).then_some(NEVER));
        write(cluster, 0, Quorum, &add(1)).await.unwrap();
        sleep(SECOND).await;
        assert_total(cluster, 1).await;
        write(cluster, 1, Quorum, &add(10)).await.unwrap();
        sleep(3 * SECOND).await;

        cluster.intercept(|_| None);
        sleep(15 * SECOND).await;
        assert_eq!(cluster.tally().of(Event::HintDelivered), 2);
        assert_total(cluster, 11).await;
    });
}

#[test]
fn c7_an_increment_whose_messages_come_twice_counts_once() {
    with_counter(Layout::plain(4), async |cluster| {
        cluster.repeat_messages();
        for (node, amount) in [1, 10, 100, 1000].into_iter().enumerate() {
            write(cluster, node, All, &add(amount)).await.unwrap();
        }
        sleep(5 * SECOND).await;
        assert!(cluster.tally().of(Event::MessageDuplicated) >= 16);
        assert_total(cluster, 1111).await;
    });
}

#[test]
fn c7_an_increment_that_a_replica_took_in_silence_is_not_tried_on_another() {
    with_counter(Layout::plain(4), async |cluster| {
        let outsider = cluster.all_but(&cluster.holders("hits", 0))[0];
        let link = (cluster.id(outsider), Service::Update);
        cluster.intercept(move |it| ((it.to, it.service) == link).then_some(NEVER));
        let outcome = write(cluster, outsider, Quorum, &add(1)).await;
        assert!(matches!(outcome, Err(Setback::InDoubt(_))), "{outcome:?}");
        sleep(10 * SECOND).await;
        assert_total(cluster, 1).await;
    });
}
