//! `--init` runs each statement once for a cluster, before any client is served.

use std::fs;

use futures::future::join_all;

use crate::cluster::{Cluster, create_keyspace};
use crate::support::Process;

const TABLE: &str =
    "USE test;\r\nCREATE TABLE hits (id int PRIMARY KEY, n counter); -- a ; comment";
const HIT: &str = "UPDATE hits SET n = n + 1 WHERE id = 0;\n";

fn spawn(cluster: &Cluster, node: usize) -> Process {
    Process::spawn(cluster.command(node).arg("--init").arg(cluster.path("init")))
}

fn write(cluster: &Cluster, name: &str, text: &str) {
    fs::create_dir_all(cluster.path("init")).unwrap();
    fs::write(cluster.path("init").join(name), text).unwrap();
}

/// Starts every node, and reads the counter through each as soon as it is ready.
async fn hits(cluster: &Cluster, nodes: usize) -> Vec<i64> {
    let read = async |node| {
        let mut process = spawn(cluster, node);
        process.ready().await;
        let select = "SELECT CAST(n AS bigint) FROM test.hits";
        let rows = cluster.client(node).await.rows::<(i64,)>(select).await;
        (rows.unwrap()[0].0, process)
    };
    join_all((0..nodes).map(read)).await.into_iter().map(|(hits, _)| hits).collect()
}

#[tokio::test]
async fn one_of_several_nodes_runs_it() {
    let cluster = Cluster::new(2);
    write(&cluster, "1.cql", &format!("\u{feff}{};\n{TABLE}", create_keyspace(2)));
    write(&cluster, "2.CQL", &HIT.repeat(3));
    write(&cluster, "README.md", "Not CQL");
    assert_eq!(hits(&cluster, 2).await, [3, 3]);
}

#[tokio::test]
async fn it_goes_on_from_a_failure_and_never_runs_again() {
    let cluster = Cluster::new(1);
    spawn(&cluster, 0).fails_saying(&["--init", "cannot read"]).await;
    write(&cluster, "1.cql", "\nSELECT 'open");
    spawn(&cluster, 0).fails_saying(&["1.cql, line 2", "never closed"]).await;

    write(&cluster, "1.cql", &format!("{};\n{TABLE}", create_keyspace(1)));
    write(&cluster, "2.cql", &format!("{HIT}UPDATE misses SET n = n + 1 WHERE id = 0"));
    spawn(&cluster, 0).fails_saying(&["2.cql, line 2", "misses"]).await;
    write(&cluster, "2.cql", "DELETE FROM hits WHERE id = 0");
    spawn(&cluster, 0).fails_saying(&["first 4 statements", "changed"]).await;

    write(&cluster, "2.cql", &HIT.repeat(2));
    assert_eq!(hits(&cluster, 1).await, [2]);
    write(&cluster, "2.cql", &HIT.repeat(5));
    assert_eq!(hits(&cluster, 1).await, [2]);
}

#[tokio::test]
async fn a_restart_does_not_pass_over_a_table_that_was_already_there() {
    let cluster = Cluster::new(1);
    write(&cluster, "1.cql", &format!("{};\n{TABLE}", create_keyspace(1)));
    write(&cluster, "2.cql", "CREATE TABLE hits (other text PRIMARY KEY); NOT REACHED");
    for _ in 0..2 {
        spawn(&cluster, 0).fails_saying(&["2.cql, line 1", "hits", "exist"]).await;
    }
}
