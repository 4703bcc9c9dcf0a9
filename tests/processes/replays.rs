//! Writes that must happen exactly once, when logs and hints are replayed after `kill -9`.

use scylla::statement::Consistency;

use crate::cluster::{Cluster, numbers, rows};

#[tokio::test]
async fn c7_each_increment_append_and_sibling_is_kept_once() {
    let tables = [
        "hits (id int PRIMARY KEY, total counter)",
        "turns (id int PRIMARY KEY, taken list<int>)",
        "carts (id int PRIMARY KEY, item int) WITH conflict_resolution = 'causal'",
    ];
    let mut cluster = Cluster::with_tables(3, 3, &tables).await;
    cluster.client(0).await.execute("INSERT INTO test.turns (id) VALUES (0)").await.unwrap();

    for node in 0..3 {
        cluster.kill(&[(node + 1) % 3]);
        cluster.settle().await;
        let mut client = cluster.client(node).await;
        for cql in [
            "UPDATE test.hits SET total = total + 1 WHERE id = 0",
            &format!("UPDATE test.turns SET taken = taken + [{node}] WHERE id = 0 IF EXISTS"),
            &format!("UPDATE test.carts SET item = {node} WHERE id = 0"),
        ] {
            client.execute(cql).await.unwrap();
        }
        cluster.kill(&[node, (node + 2) % 3]);
        cluster.start_all().await;
    }

    let client = &mut cluster.client(0).await;
    client.consistency = Consistency::All;
    assert_eq!(numbers(client, "SELECT CAST(total AS int) FROM test.hits").await, [3]);
    for (select, expected) in [
        ("SELECT taken FROM test.turns", [0, 1, 2]),
        ("SELECT siblings(item) FROM test.carts", [2, 1, 0]),
    ] {
        let found = rows::<(Vec<i32>,)>(client.execute(select).await.unwrap());
        assert_eq!(found, [(expected.to_vec(),)], "{select}");
    }
}
