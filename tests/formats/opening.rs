//! Today's binary on each sample, at other addresses than it was made on.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use scylla::statement::Consistency::{self, All, One};

use crate::nodes::{ALL_NODES, Nodes, for_scripts};
use crate::sample::{Sample, files_under, last_of_each_kind};

const NEWER_VERSION: u32 = 1000;

fn unpacked(sample: &Sample) -> Nodes {
    let nodes = Nodes::new();
    sample.unpack(&nodes.root());
    nodes
}

/// Checks all that the backup holds too.
async fn check_flushed(sample: &Sample, nodes: &Nodes, node: usize, level: Consistency) {
    let mut admin = nodes.server(node, "flushed", level).await;
    sample.run(&mut admin, &["plain/read", "special/read", "dropped/read", "roles/read"]).await;
    let crawler = nodes.cluster.client_as(node, "crawler", "correct horse").await.unwrap();
    sample.run(&mut for_scripts(crawler, "flushed", level).await, &["roles/as-crawler"]).await;
}

/// With no peer, nothing can mend what the node fails to read.
#[tokio::test]
async fn a_node_alone_has_every_row_of_its_sstables_and_its_log() {
    for sample in Sample::all() {
        let mut nodes = unpacked(&sample);
        nodes.start(&[1]).await;
        nodes.wait_for_indexes().await;
        check_flushed(&sample, &nodes, 1, One).await;
        let mut logged = nodes.server(1, "logged", One).await;
        sample.run(&mut logged, &["plain/read", "special/read"]).await;
        sample.run(&mut nodes.server(1, "flushed", One).await, &["alone"]).await;
    }
}

#[tokio::test]
async fn the_cluster_delivers_its_hints_compacts_and_takes_writes() {
    for sample in Sample::all() {
        let mut nodes = unpacked(&sample);
        // Its statements would fail if they ran again.
        nodes.init = Some(sample.path("init.cql"));
        nodes.start(&ALL_NODES).await;
        nodes.wait_for(2, "SELECT hint_bytes FROM system_views.nodes", &[(Some(0_i64),); 3]).await;
        nodes.wait_for_indexes().await;
        sample.run(&mut nodes.server(2, "hinted", All).await, &["plain/read"]).await;

        nodes.execute(2, "VERIFY").await;
        nodes.execute(2, "COMPACT flushed").await;
        check_flushed(&sample, &nodes, 2, All).await;
        for (node, keyspace) in [(0, "flushed"), (2, "logged")] {
            sample.run(&mut nodes.server(node, keyspace, All).await, &["later"]).await;
        }
    }
}

#[tokio::test]
async fn the_backup_restores_into_a_new_cluster() {
    for sample in Sample::all() {
        let mut nodes = unpacked(&sample);
        for node in ALL_NODES {
            fs::remove_dir_all(nodes.data_dir(node)).unwrap();
        }
        nodes.start(&ALL_NODES).await;
        let restore = format!("RESTORE FROM 'file://{}/backup'", nodes.root().display());
        nodes.execute(0, &restore).await;
        nodes.wait_for_indexes().await;
        check_flushed(&sample, &nodes, 2, All).await;
        sample.run(&mut nodes.server(2, "flushed", All).await, &["later"]).await;

        let manifest = "sample.quoit-snapshot";
        make_newer(&nodes.root().join("backup/snapshots").join(manifest));
        let again = format!("{restore} NAMED 'sample' OVERWRITE");
        let refusal = nodes.cluster.client(0).await.execute(&again).await.unwrap_err().to_string();
        let version = format!("version {NEWER_VERSION}");
        assert!(refusal.contains(manifest) && refusal.contains(&version), "{refusal}");
    }
}

#[tokio::test]
async fn a_file_of_a_newer_version_is_refused_by_name() {
    // Arrivals that cannot be read are a gap. The record of `--init` is read only until that is done.
    let mut kinds_seen = vec!["QUOITARR".to_owned(), "QUOITINI".to_owned()];
    let sample = Sample::all().pop().unwrap();
    for node in ALL_NODES {
        let nodes = unpacked(&sample);
        for (magic, path) in last_of_each_kind(&files_under(&nodes.data_dir(node))) {
            if kinds_seen.contains(&magic) {
                continue;
            }
            kinds_seen.push(magic);
            make_newer(&path);
            let newer = fs::read(&path).unwrap();
            let version = format!("version {NEWER_VERSION}");
            nodes.spawn(node).fails_saying(&[path.to_str().unwrap(), version.as_str()]).await;
            assert!(fs::read(&path).unwrap() == newer, "{path:?} has changed");
            fs::remove_dir_all(nodes.root()).unwrap();
            sample.unpack(&nodes.root());
        }
    }
}

fn make_newer(path: &Path) {
    let file = File::options().write(true).open(path).unwrap();
    file.write_all_at(&NEWER_VERSION.to_le_bytes(), 8).unwrap();
}
