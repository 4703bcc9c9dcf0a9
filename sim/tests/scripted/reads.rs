//! Reads of replicas that disagree, or are slow.

use quoit_model::Consistency::{All, One, Quorum};
use quoit_model::data::Direction::{Backward, Forward};
use quoit_sim::{Cluster, Event, Layout, PARTITIONS, ROWS, Read, Write, WriteId, script};
use quoit_transport::Service;
use tokio::time::Instant;

use crate::{NEVER, SECOND, rows};

/// Runs a test in which only reads repair: there are no hints, and there is no anti-entropy.
fn unhealed(test: impl AsyncFnOnce(&Cluster)) {
    script(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        cluster.intercept(|message| (message.service == Service::Healing).then_some(NEVER));
        test(cluster).await;
    });
}

/// Afterwards the node's quorum is nodes 0 and 1.
async fn write_only_to(cluster: &Cluster, node: usize, write: Write) -> WriteId {
    cluster.advise(node, |_| false);
    let id = cluster.write(node, write, One).await.unwrap();
    cluster.advise(node, |peer| peer != 2);
    id
}

#[test]
fn r1_a_limit_is_filled_although_each_replica_offers_rows_that_the_other_has_deleted() {
    for (direction, deleted, left) in [(Forward, 1..5, [5, 6]), (Backward, 3..7, [2, 1])] {
        for page_rows in [1, 2] {
            unhealed(async |cluster| {
                let put = cluster.write(0, Write::put(0, 1..ROWS), All).await.unwrap();
                for row in deleted.clone() {
                    write_only_to(cluster, usize::from(row % 2), Write::delete(0, row..row + 1))
                        .await;
                }
                let read = Read { page_rows, limit: 2, ..Read::slice(0, 1..ROWS, direction) };
                assert_eq!(cluster.read(0, read, Quorum).await, Ok(rows(left, put)));
            });
        }
    }
}

#[test]
fn r1_a_scan_goes_past_partitions_that_each_replica_alone_has_deleted() {
    unhealed(async |cluster| {
        let put = cluster.write(0, Write::put(0, 1..2), All).await.unwrap();
        for partition in 1..PARTITIONS {
            cluster.gossip();
            cluster.write(0, Write::put(partition, 1..ROWS), All).await.unwrap();
            write_only_to(cluster, usize::from(partition % 2), Write::delete(partition, 0..ROWS))
                .await;
        }
        let scan = Read { page_rows: 1, ..Read::scan(0) };
        assert_eq!(cluster.read(0, scan, Quorum).await, Ok(rows([1], put)));
    });
}

#[test]
fn r4_a_read_repairs_the_whole_row() {
    unhealed(async |cluster| {
        cluster.write(0, Write::put(0, 1..2), All).await.unwrap();
        let new = write_only_to(cluster, 0, Write::put(0, 1..2)).await;
        cluster.read(0, Read::slice(0, 1..2, Forward), Quorum).await.unwrap();
        assert_eq!(cluster.contents(1, 0).await, Ok(rows([1], new)));

        cluster.crash(&[0]);
        cluster.gossip();
        assert_eq!(cluster.read(2, Read::scan(0), Quorum).await, Ok(rows([1], new)));
    });
}

#[test]
fn r5_a_reversed_read_keeps_each_replicas_range_tombstones() {
    for (direction, order) in [(Forward, [1, 4]), (Backward, [4, 1])] {
        for page_rows in [1, 1000] {
            unhealed(async |cluster| {
                let put = cluster.write(0, Write::put(0, 1..ROWS), All).await.unwrap();
                write_only_to(cluster, 1, Write::delete(0, 2..4)).await;
                write_only_to(cluster, 0, Write::delete(0, 5..7)).await;
                let read = Read { page_rows, ..Read::slice(0, 1..ROWS, direction) };
                assert_eq!(cluster.read(0, read, Quorum).await, Ok(rows(order, put)));
                for node in [0, 1] {
                    assert_eq!(cluster.contents(node, 0).await, Ok(rows([1, 4], put)));
                }
            });
        }
    }
}

#[test]
fn reads_hedge_round_a_frozen_replica_and_then_avoid_it() {
    script(Layout::plain(3), async |cluster| {
        let put = cluster.write(0, Write::put(0, 1..2), All).await.unwrap();
        // Gossip never notices. One of the two is node 0's first choice.
        for frozen in [1, 2] {
            cluster.freeze(frozen);
            for _ in 0..50 {
                let started = Instant::now();
                let seen = cluster.read(0, Read::slice(0, 1..2, Forward), Quorum).await;
                assert_eq!(seen, Ok(rows([1], put)));
                assert!(started.elapsed() < SECOND / 10, "{:?}", started.elapsed());
            }
            cluster.write(0, Write::put(1, 1..2), Quorum).await.unwrap();
            cluster.thaw(frozen);
        }
        assert!((1..=4).contains(&cluster.tally().of(Event::Hedge)), "{}", cluster.tally());
    });
}
