//! What was deleted stays deleted.

use std::time::Duration;

use quoit_model::Chore;
use quoit_model::Consistency::{All, One, Quorum};
use quoit_model::schema::SchemaChange;
use quoit_sim::{Cluster, Event, Layout, Read, Write, script};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::{BULK, NEVER, SECOND, bulky, rows};

const MONTH: Duration = Duration::from_secs(30 * 86_400);

/// Lets a month pass, compacts, and says whether any node has ever purged a tombstone.
async fn purges(cluster: &Cluster, through: usize) -> bool {
    cluster.leap(MONTH);
    sleep(15 * SECOND).await;
    _ = cluster.maintain(through, Chore::Compact).await;
    cluster.tally().of(Event::TombstonePurged) > 0
}

async fn assert_all_empty(cluster: &Cluster) {
    cluster.settle().await.unwrap();
    for node in cluster.everyone() {
        assert_eq!(cluster.contents(node, 0).await, Ok(vec![]), "node{node}");
    }
}

#[test]
fn t1_a_tombstone_waits_for_a_replica_that_is_away_past_the_grace_period() {
    script(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        cluster.write(0, Write::put(0, 1..2), All).await.unwrap();
        cluster.crash(&[2]);
        cluster.gossip();
        cluster.write(0, Write::delete(0, 1..2), Quorum).await.unwrap();
        assert!(!purges(cluster, 0).await);
        assert_eq!(cluster.report(0).healing.held_back_by.unwrap(), "node2 does not answer");

        cluster.restart(&[2]).await;
        assert_eq!(cluster.read(2, Read::scan(0), Quorum).await, Ok(vec![]));
        assert!(purges(cluster, 0).await);
        assert_all_empty(cluster).await;
    });
}

#[test]
fn t2_a_tombstone_waits_for_an_older_hint() {
    script(Layout::plain(3), async |cluster| {
        let link = (cluster.id(0), cluster.id(2), Service::Data);
        cluster.intercept(move |it| ((it.from, it.to, it.service) == link).then_some(NEVER));
        cluster.write(0, Write::put(0, 1..2), Quorum).await.unwrap();
        cluster.write(1, Write::delete(0, 1..2), All).await.unwrap();
        sleep(3 * SECOND).await;
        assert!(!purges(cluster, 0).await);
        assert_eq!(cluster.report(1).healing.held_back_by.unwrap(), "node0 holds hints");

        cluster.intercept(|_| None);
        assert!(purges(cluster, 0).await);
        assert_eq!(cluster.tally().of(Event::HintDelivered), 1);
        assert_all_empty(cluster).await;
    });
}

/// Holds back for a minute each bulky message of a service.
fn delay_bulk(cluster: &Cluster, service: Service) {
    let is_bulk = move |it: &quoit_transport::simulated::Message| {
        it.service == service && it.bytes.len() > BULK
    };
    cluster.intercept(move |message| is_bulk(message).then_some(60 * SECOND));
}

async fn purge_before_the_bulk_arrives(cluster: &Cluster) {
    cluster.intercept(|_| None);
    cluster.gossip();
    cluster.write(0, Write::delete(0, 1..2), All).await.unwrap();
    assert!(purges(cluster, 0).await);
    sleep(60 * SECOND).await;
    assert_all_empty(cluster).await;
}

#[test]
fn t2_a_write_that_arrives_after_the_purge_is_refused() {
    script(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        delay_bulk(cluster, Service::Data);
        cluster.write(0, bulky(), One).await.unwrap();
        purge_before_the_bulk_arrives(cluster).await;
    });
}

#[test]
fn t2_a_read_repair_that_arrives_after_the_purge_is_refused() {
    script(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        cluster.advise(0, |_| false);
        cluster.write(0, bulky(), One).await.unwrap();
        cluster.gossip();
        delay_bulk(cluster, Service::Data);
        // What it returns depends on whether anti-entropy is quicker than its second try.
        _ = cluster.read(0, Read::scan(0), Quorum).await;
        assert!(cluster.tally().of(Event::ReadRepair) > 0);
        purge_before_the_bulk_arrives(cluster).await;
    });
}

/// Node 2 is off while a table is emptied, with one write in its log and another in a hint.
fn empty_while_one_is_off(empty: impl AsyncFnOnce(&Cluster)) {
    script(Layout::plain(3), async |cluster| {
        cluster.write(0, Write::put(0, 1..2), All).await.unwrap();
        cluster.crash(&[2]);
        cluster.gossip();
        cluster.write(0, Write::put(0, 2..3), Quorum).await.unwrap();
        empty(cluster).await;
        let kept = cluster.write(0, Write::put(0, 3..4), Quorum).await.unwrap();
        sleep(SECOND).await;
        assert_eq!(cluster.tally().of(Event::HintStored), 2);

        cluster.crash(&[0, 1]);
        cluster.restart(&[0, 1, 2]).await;
        cluster.settle().await.unwrap();
        sleep(2 * SECOND).await;
        for node in cluster.everyone() {
            assert_eq!(cluster.contents(node, 0).await, Ok(rows([3], kept)));
            assert_eq!(cluster.report(node).healing.hint_bytes, 0);
        }
    });
}

#[test]
fn d5_neither_the_log_nor_a_hint_undoes_a_truncation() {
    empty_while_one_is_off(async |cluster| cluster.truncate(0, 0).await.unwrap());
}

#[test]
fn d5_a_table_that_is_created_again_under_its_old_name_is_empty() {
    empty_while_one_is_off(async |cluster| {
        let drop = SchemaChange::DropKeyspace { name: "space0".into() };
        for change in [drop].into_iter().chain(cluster.layout.schema()) {
            cluster.change_schema(0, change).await.unwrap();
        }
    });
}
