//! A node whose tables are put back to an earlier state, as from a snapshot of its volume.

use std::path::{Path, PathBuf};

use quoit_model::Consistency::All;
use quoit_model::data::{Change, Element, Operation, Run, Update, counter_total};
use quoit_model::key::Key;
use quoit_model::schema::ColumnId;
use quoit_model::testing::full_scan;
use quoit_platform::simulated::Machine;
use quoit_replica::{Marks, Replica};

use crate::cluster::Cluster;

type Snapshot = Vec<(PathBuf, Vec<u8>)>;

fn snapshot(machine: &Machine) -> Snapshot {
    let (files, paths) = (machine.platform().files, machine.disk.files_under(Path::new("/tables")));
    paths.iter().map(|path| (path.clone(), files.read(path).unwrap())).collect()
}

fn roll_back(machine: &Machine, snapshot: &Snapshot) {
    let files = machine.platform().files;
    for path in machine.disk.files_under(Path::new("/tables")) {
        files.remove(&path).unwrap();
    }
    for (path, bytes) in snapshot {
        files.create(path).unwrap().write_at(bytes, 0).unwrap();
    }
}

/// Node 0 applies it, and every replica has it.
async fn add(cluster: &Cluster, amount: i64) {
    let change = Change {
        row: Key::partition(b"key").rows(),
        spelling: Vec::new(),
        column: ColumnId::FIRST,
        operation: Operation::Increment(amount),
    };
    let update = Update { generation: cluster.table(0), changes: vec![change] };
    cluster.nodes[0].update(update, All).await.unwrap();
}

/// The counter's value, and how many actors have a share in it.
async fn counter(cluster: &Cluster) -> (Option<i64>, usize) {
    let answer = cluster.nodes[1].read(&full_scan(cluster.table(1)), All).await.unwrap();
    let shards = Vec::from_iter(answer.runs.iter().flat_map(Run::entries).filter_map(Element::of));
    (counter_total(shards.iter().copied()), shards.len())
}

async fn stop_cleanly(cluster: &Cluster) {
    cluster.replicas[0].shutdown().await;
    cluster.replicas[0].park_actor(&**cluster.nodes[0].network()).await;
}

#[tokio::test(start_paused = true)]
async fn a_node_that_is_rolled_back_does_not_overwrite_the_share_that_it_forgot() {
    for (was_stopped, is_stopped) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut cluster = Cluster::start(3, 0).await;
        add(&cluster, 1).await;
        if was_stopped {
            stop_cleanly(&cluster).await;
        }
        let earlier = snapshot(&cluster.machines[0]);
        if was_stopped {
            cluster.restart(0, |_| {}).await;
        }
        add(&cluster, 10).await;
        if is_stopped {
            stop_cleanly(&cluster).await;
        }
        cluster.restart(0, |machine| roll_back(machine, &earlier)).await;
        add(&cluster, 100).await;
        assert_eq!(counter(&cluster).await, (Some(111), 2), "{was_stopped}, {is_stopped}");
    }
}

#[tokio::test(start_paused = true)]
async fn clean_restarts_add_no_share_to_a_counter() {
    let mut cluster = Cluster::start(3, 0).await;
    for amount in [1, 10, 100] {
        add(&cluster, amount).await;
        // In the second of these lives, it writes nothing.
        for _ in 0..2 {
            stop_cleanly(&cluster).await;
            cluster.restart(0, |_| {}).await;
        }
    }
    assert_eq!(counter(&cluster).await, (Some(111), 1));
}

#[tokio::test(start_paused = true)]
async fn a_copy_from_before_a_purge_is_refused_and_a_node_that_was_only_away_is_not() {
    const YEAR: u32 = 365 * 86_400;
    let cluster = Cluster::start(3, 0).await;
    let (node, platform) = (&cluster.nodes[0], cluster.machines[0].platform());
    let years_ago = |years: u32| {
        let it = platform.clock.unix_seconds() - years * YEAR;
        Marks { opened: it, drained: it, sealed: it, complete: it, settled: it, horizon: it }
    };
    let check = || {
        Replica::refuse_old_copy(
            &platform,
            Path::new("/tables"),
            node.metadata(),
            &**node.network(),
        )
    };
    for replica in &cluster.replicas {
        replica.raise_marks(years_ago(2)).await.unwrap();
    }
    check().await.unwrap();

    cluster.replicas[1].raise_marks(years_ago(1)).await.unwrap();
    let error = check().await.unwrap_err().to_string();
    assert!(error.contains("old copy") && error.contains("/tables/marks"), "{error}");

    platform.files.remove(Path::new("/tables/marks")).unwrap();
    check().await.unwrap();
}
