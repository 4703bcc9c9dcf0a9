//! Writes that must happen exactly once, when logs and hints are replayed after `kill -9`.

use std::path::PathBuf;
use std::process::Command;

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

#[tokio::test]
async fn c4_a_node_that_is_restored_in_place_discards_no_sibling() {
    let carts = "carts (id int PRIMARY KEY, item int) WITH conflict_resolution = 'causal'";
    let mut cluster = Cluster::with_tables(3, 3, &[carts]).await;
    let put = async |cluster: &Cluster, consistency, id: i32, item: i32| {
        let mut client = cluster.client(0).await;
        client.consistency = consistency;
        client
            .execute(&format!("UPDATE test.carts SET item = {item} WHERE id = {id}"))
            .await
            .unwrap();
    };
    let copy = |from: PathBuf, to: PathBuf| {
        assert!(
            Command::new("cp").arg("-R").args([from.join("."), to]).status().unwrap().success()
        );
    };

    put(&cluster, Consistency::All, 0, 0).await;
    cluster.kill(&[0]);
    copy(cluster.data_dir(0), cluster.path("backup"));
    cluster.start(&[0]).await;
    put(&cluster, Consistency::All, 1, 1).await;

    cluster.kill(&[0, 1, 2]);
    let files = std::fs::read_dir(cluster.data_dir(0).join("tables")).unwrap();
    let logs =
        files.map(|it| it.unwrap().path()).filter(|it| it.extension() == Some("log".as_ref()));
    logs.for_each(|log| std::fs::remove_file(log).unwrap());
    copy(cluster.path("backup"), cluster.data_dir(0));
    cluster.start(&[0]).await;
    put(&cluster, Consistency::One, 1, 2).await;

    cluster.start(&[1, 2]).await;
    let client = &mut cluster.client(0).await;
    client.consistency = Consistency::All;
    let found = client.execute("SELECT siblings(item) FROM test.carts WHERE id = 1").await;
    assert_eq!(rows::<(Vec<i32>,)>(found.unwrap()), [(vec![2, 1],)]);
}
