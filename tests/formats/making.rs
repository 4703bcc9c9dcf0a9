//! Makes this release's archive, from the scripts in its folder.

use std::fs;
use std::path::Path;

use scylla::statement::Consistency::{All, Any, Quorum};

use crate::cluster::rows;
use crate::nodes::{ALL_NODES, Nodes};
use crate::sample::{Sample, files_under, last_of_each_kind};

/// The nodes of a sample call at their old addresses. No test listens on this port there.
const CLUSTER_PORT: u16 = 17042;

/// Every kind of file that a node or a backup writes, in order.
const MAGICS: [&str; 17] = [
    "QUOITACT", "QUOITARR", "QUOITCHA", "QUOITHNT", "QUOITIDN", "QUOITIDX", "QUOITINI", "QUOITLOG",
    "QUOITMAN", "QUOITMRK", "QUOITPRG", "QUOITRLG", "QUOITRSN", "QUOITSNP", "QUOITSST", "QUOITSTA",
    "QUOITWRT",
];

#[tokio::test]
#[ignore = "it writes into the repository, once for each release"]
async fn make_the_sample() {
    let (sample, mut nodes) = (Sample::of_this_release(), Nodes::new());
    assert!(!sample.archive().exists(), "{:?} exists, and is never replaced", sample.archive());
    nodes.cluster_port = CLUSTER_PORT;
    nodes.init = Some(sample.path("init.cql"));
    nodes.start(&ALL_NODES).await;

    fill_sstables_and_backup(&sample, &mut nodes).await;
    fill_logs_and_hints(&sample, &nodes).await;
    nodes.kill(&[0, 1]).await;

    let root = nodes.root();
    let mut files = files_under(&root);
    files.retain(|path| !path.ends_with("ballast") && !path.ends_with("lock"));
    // A node may have been killed while it was replacing a file.
    files.retain(|path| path.extension().is_none_or(|ending| ending != "new"));
    assert_eq!(Vec::from_iter(last_of_each_kind(&files).into_keys()), MAGICS);
    for file in &files {
        assert!(!mentions(file, &root), "{file:?} says where it was made");
    }
    sample.pack(&root, &files);
}

/// Leaves node 2 down.
async fn fill_sstables_and_backup(sample: &Sample, nodes: &mut Nodes) {
    let mut server = nodes.server(0, "flushed", All).await;
    sample.run(&mut server, &["plain/fill", "special/fill"]).await;

    // A node that has missed a change saves the state that it fetches.
    nodes.kill(&[2]).await;
    sample.run(&mut server, &["roles/fill"]).await;
    nodes.start(&[2]).await;

    // Node 2 stops soon after, so its Raft log keeps the steps of this move.
    nodes.execute(0, "ALTER NODE 'node1' WITH weight = 2").await;
    nodes.wait_for(0, "SELECT at_rest FROM system_views.cluster", &[(true,)]).await;
    sample.run(&mut server, &["dropped/fill"]).await;
    nodes.wait_for_indexes().await;
    nodes.execute(0, "FLUSH").await;

    nodes.kill(&[2]).await;
    let mut server = nodes.server(1, "flushed", Quorum).await;
    sample.run(&mut server, &["plain/change", "special/change"]).await;
    // This flushes the changes, and saves their hints in a file of writes.
    let url = format!("file://{}/backup", nodes.root().display());
    nodes.execute(0, &format!("SNAPSHOT TO '{url}' NAMED 'sample' ALLOW MISSING NODES")).await;
}

async fn fill_logs_and_hints(sample: &Sample, nodes: &Nodes) {
    // It comes after the snapshot, which refuses a keyspace that has no replica up.
    let replication = "{'class': 'NetworkTopologyStrategy', 'far': 1}";
    nodes.execute(0, &format!("CREATE KEYSPACE hinted WITH replication = {replication}")).await;
    for (node, plain, special) in
        [(0, "plain/fill", "special/fill"), (1, "plain/change", "special/change")]
    {
        sample.run(&mut nodes.server(node, "logged", Quorum).await, &[plain, special]).await;
        sample.run(&mut nodes.server(node, "hinted", Any).await, &[plain]).await;
    }

    let query = "SELECT keyspace_name, files FROM system_views.tables";
    let tables = rows::<(String, i32)>(nodes.cluster.client(0).await.execute(query).await.unwrap());
    for (keyspace, files) in tables {
        assert_eq!(files > 0, keyspace == "flushed", "a table of {keyspace} has {files} files");
    }
}

fn mentions(file: &Path, path: &Path) -> bool {
    String::from_utf8_lossy(&fs::read(file).unwrap()).contains(path.to_str().unwrap())
}
