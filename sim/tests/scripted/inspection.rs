//! INSPECT, on replicas that differ.

use quoit_model::Consistency::{All, One};
use quoit_sim::{Cluster, Layout, script};
use quoit_transport::Service;

use crate::NEVER;
use crate::cql::{select, write};

/// Each replica's body, or none, in order.
async fn bodies(cluster: &Cluster) -> Vec<Option<String>> {
    let inspect = "INSPECT SELECT body AS it FROM notes WHERE id = 1";
    let mut bodies = select(cluster, 2, All, inspect).await;
    bodies.sort();
    bodies
}

#[test]
fn it_shows_what_each_replica_has_and_repairs_nothing() {
    script(Layout { hint_bytes: 0, ..Layout::plain(3) }, async |cluster| {
        cluster.define(&["CREATE TABLE notes (id tinyint PRIMARY KEY, body text)"]).await.unwrap();
        cluster.intercept(|message| (message.service == Service::Healing).then_some(NEVER));
        for (node, body) in [(0, "a"), (1, "b")] {
            let text =
                format!("UPDATE notes USING TIMESTAMP {node} SET body = '{body}' WHERE id = 1");
            cluster.alone(node, write(cluster, node, One, &text)).await.unwrap();
        }
        for _ in 0..2 {
            assert_eq!(bodies(cluster).await, [None, Some("a".into()), Some("b".into())]);
        }
        select::<String>(cluster, 2, All, "SELECT body AS it FROM notes WHERE id = 1").await;
        assert_eq!(bodies(cluster).await, vec![Some("b".into()); 3]);
    });
}
