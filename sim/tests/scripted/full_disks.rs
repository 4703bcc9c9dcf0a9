//! Moves that relieve a node whose disk is full, and which has therefore missed writes.

use quoit_metadata::{RingChange, Step};
use quoit_model::Consistency::{All, Quorum};
use quoit_model::schema::Replication;
use quoit_sim::{Cluster, Keyspace, Layout, PARTITIONS, script};
use tokio::time::sleep;

use crate::SECOND;
use crate::ring::{assert_sound, decommission, fill};

/// Storage takes no write, but leaves this much for small files and for compaction.
const RESERVE: usize = 16 << 20;

fn without_hints(nodes: usize, spares: usize) -> Layout {
    Layout { hint_bytes: 0, ..Layout::plain(nodes).with_spares(spares) }
}

async fn fill_up(cluster: &Cluster, node: usize) {
    fill(cluster, 1, 1, All).await;
    cluster.fill_disk(node, RESERVE);
    fill(cluster, 1, 2, Quorum).await;
}

/// Once the move is over, all but node 0 have both rows of each of their partitions.
async fn assert_relieved(cluster: &Cluster) {
    cluster.rest().await.unwrap();
    for partition in 0..PARTITIONS {
        for node in cluster.replicas(0, partition).into_iter().filter(|&node| node != 0) {
            let held = cluster.contents(node, 0).await.unwrap();
            let has = |row| held.iter().any(|(it, _)| (it.partition, it.row) == (partition, row));
            assert!(has(1) && has(2), "node{node}, partition {partition}");
        }
    }
    cluster.free_disk(0);
    assert_sound(cluster).await;
}

#[test]
fn d7_a_full_node_can_be_decommissioned() {
    script(without_hints(4, 0), async |cluster| {
        fill_up(cluster, 0).await;
        decommission(cluster, 0).await;
        assert_relieved(cluster).await;
    });
}

#[test]
fn d7_a_full_node_can_be_given_less_weight() {
    script(without_hints(4, 0), async |cluster| {
        fill_up(cluster, 0).await;
        cluster.change_ring(1, RingChange::Weight(cluster.id(0), 0.25)).await.unwrap();
        assert_relieved(cluster).await;
    });
}

#[test]
fn d7_nodes_can_join_beside_a_full_one() {
    for joiners in [&[3][..], &[3, 4, 5]] {
        script(without_hints(3, joiners.len()), async |cluster| {
            fill_up(cluster, 0).await;
            cluster.join(joiners).await;
            assert_relieved(cluster).await;
        });
    }
}

#[test]
fn d7_a_range_loses_no_replica_while_one_that_it_keeps_is_behind() {
    script(without_hints(3, 0), async |cluster| {
        fill_up(cluster, 0).await;
        cluster.replicate(1, Keyspace::Of(0), Replication::Simple(1)).await.unwrap();
        sleep(30 * SECOND).await;
        assert_eq!(cluster.step(), Some(Step::CatchUp));
        cluster.free_disk(0);
        assert_relieved(cluster).await;
    });
}
