//! Logged batches whose coordinator dies.

use quoit_model::Consistency::Quorum;
use quoit_sim::{Cluster, Event, Layout, script};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::cql::{held, write};
use crate::{BULK, NEVER, SECOND};

/// Node 0 sends a batch for two partitions, and dies for good. Of its bulky messages, which carry
/// the second partition, only those for `service` arrive.
fn abandon_a_batch(service: Option<Service>, then: impl AsyncFnOnce(&Cluster)) {
    script(Layout::plain(3), async |cluster| {
        cluster.define(&["CREATE TABLE notes (id tinyint PRIMARY KEY, body text)"]).await.unwrap();
        cluster.intercept(move |it| {
            (it.bytes.len() > BULK && Some(it.service) != service).then_some(NEVER)
        });
        let insert = |id, body| format!("INSERT INTO notes (id, body) VALUES ({id}, '{body}');");
        let inserts = insert(1, String::new()) + &insert(2, "~".repeat(BULK));
        let batch = format!("BEGIN BATCH {inserts} APPLY BATCH");
        let death = async {
            sleep(SECOND / 10).await;
            cluster.crash(&[0]);
        };
        futures::join!(write(cluster, 0, Quorum, &batch), death).0.unwrap_err();
        cluster.intercept(|_| None);
        cluster.gossip();
        then(cluster).await;
    });
}

async fn assert_notes(cluster: &Cluster, nodes: &[usize], expected: &[u8]) {
    for &node in nodes {
        let text = "SELECT id AS it FROM notes WHERE id IN (1, 2)";
        assert_eq!(held::<u8>(cluster, node, text).await, expected, "node{node}");
    }
}

#[test]
fn a_batch_that_is_half_written_is_finished_though_its_coordinator_stays_dead() {
    abandon_a_batch(Some(Service::BatchLog), async |cluster| {
        assert_notes(cluster, &[1, 2], &[1]).await;
        sleep(10 * SECOND).await;
        assert_notes(cluster, &[1, 2], &[1, 2]).await;
        assert_eq!(cluster.tally().of(Event::BatchReplayed), 1);
    });
}

#[test]
fn a_batch_that_is_half_written_is_finished_after_every_node_has_lost_power() {
    abandon_a_batch(Some(Service::BatchLog), async |cluster| {
        cluster.crash(&[1, 2]);
        cluster.restart(&[1, 2]).await;
        sleep(10 * SECOND).await;
        assert_notes(cluster, &[1, 2], &[1, 2]).await;
    });
}

#[test]
fn no_part_of_a_batch_is_written_until_another_node_has_logged_it() {
    abandon_a_batch(None, async |cluster| {
        sleep(10 * SECOND).await;
        assert_notes(cluster, &[1, 2], &[]).await;
        cluster.restart(&[0]).await;
        sleep(10 * SECOND).await;
        assert_notes(cluster, &[0, 1, 2], &[1, 2]).await;
    });
}
