//! SSTables that rot.

use quoit_model::Chore;
use quoit_model::Consistency::{All, One, Quorum};
use quoit_sim::{Cluster, Event, Layout, PARTITIONS, ROWS, Read, Write, script};
use tokio::time::sleep;

use crate::SECOND;

async fn fill_and_flush(cluster: &Cluster) {
    for partition in 0..PARTITIONS {
        cluster.write(0, Write::put(partition, 0..ROWS), All).await.unwrap();
    }
    cluster.maintain(0, Chore::Flush).await.unwrap();
    sleep(5 * SECOND).await;
}

/// Spoils a block on each of these nodes, which no cache then holds.
async fn rot(cluster: &Cluster, nodes: &[usize]) {
    cluster.crash(nodes);
    nodes.iter().for_each(|&node| cluster.rot_newest(node));
    cluster.restart(nodes).await;
}

#[test]
fn d6_a_rotten_block_is_never_taken_for_absent_and_is_mended_from_the_others() {
    script(Layout::plain(3), async |cluster| {
        fill_and_flush(cluster).await;
        rot(cluster, &[0]).await;
        let whole = cluster.contents(1, 0).await.unwrap();
        cluster.isolate(&[0]);
        cluster.gossip();
        let error = cluster.read(0, Read::scan(0), One).await.unwrap_err();
        assert!(error.to_string().contains("damaged"), "{error}");

        cluster.rejoin(&[0]);
        cluster.gossip();
        for level in [One, Quorum] {
            let mut seen = cluster.read(0, Read::scan(0), level).await.unwrap();
            seen.sort();
            assert_eq!(seen, whole);
        }
        cluster.settle().await.unwrap();
        assert!(cluster.tally().of(Event::RangeMended) > 0);
        assert_eq!(cluster.contents(0, 0).await, Ok(whole));
        cluster.maintain(0, Chore::Verify).await.unwrap();
    });
}

#[test]
fn d6_the_scrub_finds_rot_that_no_read_meets() {
    script(Layout::plain(3), async |cluster| {
        fill_and_flush(cluster).await;
        rot(cluster, &[0]).await;
        cluster.leap(7 * 86_400 * SECOND);
        sleep(10 * SECOND).await;
        assert!(cluster.tally().of(Event::RangeMended) > 0);
        cluster.maintain(0, Chore::Verify).await.unwrap();
    });
}

#[test]
fn d6_two_replicas_that_have_lost_the_same_keys_are_mended_from_the_third() {
    script(Layout::plain(3), async |cluster| {
        fill_and_flush(cluster).await;
        let whole = cluster.contents(2, 0).await;
        rot(cluster, &[0, 1]).await;
        assert!(cluster.contents(0, 0).await.is_err() && cluster.contents(1, 0).await.is_err());

        cluster.settle().await.unwrap();
        for node in [0, 1] {
            assert!(cluster.report(node).activity.ranges_mended > 0);
            assert_eq!(cluster.contents(node, 0).await, whole);
        }
    });
}

#[test]
fn d6_a_row_does_not_return_when_its_last_tombstone_rots() {
    let mut layout = Layout::plain(3);
    layout.storage.memtable_bytes = 1 << 20;
    layout.storage.file_bytes = 1 << 20;
    script(layout, async |cluster| {
        fill_and_flush(cluster).await;
        cluster.write(0, Write::delete(0, 1..2), All).await.unwrap();
        cluster.maintain(0, Chore::Flush).await.unwrap();
        let rest = cluster.contents(0, 0).await;
        cluster.leap(86_400 * SECOND);
        sleep(15 * SECOND).await;
        for node in [1, 2] {
            cluster.maintain_one(node, Chore::Compact).await.unwrap();
            assert!(cluster.report(node).activity.tombstones_purged > 0);
        }
        let files = cluster.report(0).tables.into_values().map(|table| table.files);
        assert_eq!(files.sum::<u32>(), 2, "the row in one, and its tombstone in the other");
        rot(cluster, &[0]).await;

        cluster.settle().await.unwrap();
        assert!(cluster.tally().of(Event::RangeMended) > 0);
        cluster.maintain(0, Chore::Repair).await.unwrap();
        for node in cluster.everyone() {
            assert_eq!(cluster.contents(node, 0).await, rest);
        }
    });
}

#[test]
fn d6_a_write_that_a_damaged_replica_held_back_reaches_the_others_once_it_is_mended() {
    script(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        let backdated = |years: i64| Write { age_micros: years << 45, ..Write::put(0, 1..2) };
        cluster.write(0, backdated(2), All).await.unwrap();
        cluster.write(0, Write::delete(0, 2..3), All).await.unwrap();
        cluster.maintain(0, Chore::Flush).await.unwrap();
        sleep(15 * SECOND).await;
        // Mending has to wait for node 2, and meanwhile node 1 asks node 0 for the write.
        cluster.crash(&[0, 2]);
        cluster.rot_newest(0);
        cluster.restart(&[0]).await;
        cluster.advise(0, |_| false);
        cluster.write(0, backdated(1), One).await.unwrap();
        cluster.gossip();
        sleep(10 * SECOND).await;

        cluster.restart(&[2]).await;
        cluster.settle().await.unwrap();
        assert!(cluster.tally().of(Event::RangeMended) > 0);
    });
}
