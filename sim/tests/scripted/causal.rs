//! Causal tables, when replicas forget and when deletes are purged.

use quoit_model::Chore;
use quoit_model::Consistency::{All, One};
use quoit_sim::{Cluster, Event, Layout, Setback, script};
use tokio::time::sleep;

use crate::SECOND;
use crate::cql::{held, lose_actor_file, select, write, write_around_a_lost_block};

fn with_carts(test: impl AsyncFnOnce(&Cluster)) {
    script(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        let table = "CREATE TABLE carts (id tinyint PRIMARY KEY, item int) \
                     WITH conflict_resolution = 'causal'";
        cluster.define(&[table]).await.unwrap();
        test(cluster).await;
    });
}

fn put(item: i32) -> String {
    format!("INSERT INTO carts (id, item) VALUES (0, {item})")
}

fn replace(context: &str, item: i32) -> String {
    format!("{} USING CONTEXT {context}", put(item))
}

fn delete(context: &str) -> String {
    format!("DELETE FROM carts USING CONTEXT {context} WHERE id = 0")
}

async fn context(cluster: &Cluster) -> String {
    select(cluster, 0, All, "SELECT context() AS it FROM carts WHERE id = 0").await.remove(0)
}

async fn assert_siblings(cluster: &Cluster, expected: &[i32]) {
    for node in cluster.everyone() {
        let text = "SELECT siblings(item) AS it FROM carts WHERE id = 0";
        let mut siblings = held::<Vec<i32>>(cluster, node, text).await.concat();
        siblings.sort();
        assert_eq!(siblings, expected, "node{node}");
    }
}

/// Writes the row and deletes it, and has these nodes purge it. Returns the delete's context.
async fn delete_and_purge(cluster: &Cluster, nodes: &[usize]) -> String {
    for node in cluster.everyone() {
        write(cluster, node, All, &put(node as i32)).await.unwrap();
    }
    let context = context(cluster).await;
    write(cluster, 0, All, &delete(&context)).await.unwrap();
    cluster.leap(30 * 86_400 * SECOND);
    sleep(15 * SECOND).await;
    for &node in nodes {
        cluster.maintain_one(node, Chore::Flush).await.unwrap();
        cluster.maintain_one(node, Chore::Compact).await.unwrap();
        assert!(cluster.report(node).activity.tombstones_purged > 0);
    }
    context
}

#[test]
fn c4_a_replica_that_lost_a_block_does_not_claim_to_have_seen_what_it_forgot() {
    with_carts(async |cluster| {
        write_around_a_lost_block(cluster, &put(1), &put(2)).await;
        assert_siblings(cluster, &[1, 2]).await;
        assert_eq!(cluster.tally().of(Event::ActorTaken), 1);
    });
}

/// With the row purged, nothing on the replica shows which dots it has used.
fn write_after(forgetting: impl AsyncFnOnce(&Cluster)) {
    with_carts(async |cluster| {
        let old = delete_and_purge(cluster, &[0, 1, 2]).await;
        forgetting(cluster).await;
        write(cluster, 0, All, &put(10)).await.unwrap();
        write(cluster, 1, All, &replace(&old, 11)).await.unwrap();
        assert_siblings(cluster, &[10, 11]).await;
    });
}

#[test]
fn c4_a_replica_that_lost_its_actor_file_repeats_no_dot() {
    write_after(async |cluster| lose_actor_file(cluster, 0).await);
}

#[test]
fn c4_a_replica_that_lost_power_repeats_no_dot() {
    write_after(async |cluster| {
        cluster.crash(&[0]);
        cluster.restart(&[0]).await;
    });
}

#[test]
fn c5_a_row_that_is_made_again_after_a_purge_outlives_the_old_delete() {
    with_carts(async |cluster| {
        let old = delete_and_purge(cluster, &[0]).await;
        assert_eq!(cluster.report(1).activity.tombstones_purged, 0);
        write(cluster, 0, All, &put(10)).await.unwrap();
        cluster.maintain(0, Chore::Repair).await.unwrap();
        assert_siblings(cluster, &[10]).await;

        write(cluster, 1, All, &delete(&old)).await.unwrap();
        assert_siblings(cluster, &[10]).await;
    });
}

#[test]
fn a_deleted_and_purged_row_leaves_nothing_on_disk() {
    with_carts(async |cluster| {
        delete_and_purge(cluster, &[0, 1, 2]).await;
        cluster.maintain(0, Chore::Repair).await.unwrap();
        cluster.maintain(0, Chore::Flush).await.unwrap();
        for node in cluster.everyone() {
            assert_eq!(cluster.sstables(node), 0, "node{node}");
        }
        assert_siblings(cluster, &[]).await;
    });
}

#[test]
fn c6_the_limit_on_siblings_binds_clients_and_not_repair() {
    with_carts(async |cluster| {
        cluster.isolate(&[0]);
        cluster.gossip();
        for item in 0..200 {
            write(cluster, item as usize % 2, One, &put(item)).await.unwrap();
        }
        let refusal = write(cluster, 0, One, &put(200)).await;
        assert!(
            matches!(&refusal, Err(Setback::Invalid(why)) if why.contains("100")),
            "{refusal:?}"
        );

        cluster.rejoin(&[0]);
        cluster.gossip();
        sleep(15 * SECOND).await;
        assert_siblings(cluster, &Vec::from_iter(0..200)).await;
        write(cluster, 2, All, &replace(&context(cluster).await, 201)).await.unwrap();
        assert_siblings(cluster, &[201]).await;
    });
}
