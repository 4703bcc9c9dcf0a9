//! What the tests of moves have in common.

use quoit_metadata::{RingChange, Step};
use quoit_model::Consistency::{self, All};
use quoit_model::schema::Replication;
use quoit_sim::{Cluster, Keyspace, PARTITIONS, Read, Write};

pub const STEPS: [Step; 6] =
    [Step::WriteBoth, Step::Copy, Step::ReadBoth, Step::CatchUp, Step::Switch, Step::Drop];

/// Writes one row of each partition.
pub async fn fill(cluster: &Cluster, through: usize, row: u8, level: Consistency) {
    for partition in 0..PARTITIONS {
        cluster.write(through, Write::put(partition, row..row + 1), level).await.unwrap();
    }
}

pub async fn decommission(cluster: &Cluster, node: usize) {
    cluster.change_ring(node, RingChange::Decommission(cluster.id(node))).await.unwrap();
}

/// Returns once the move has ended.
pub async fn set_replicas(cluster: &Cluster, keyspace: Keyspace, count: u16) {
    cluster.replicate(0, keyspace, Replication::Simple(count)).await.unwrap();
    cluster.rest().await.unwrap();
}

/// In the end, each node has all of its own and nothing else.
pub async fn assert_sound(cluster: &Cluster) {
    cluster.settle().await.unwrap();
    cluster.eventually(async || cluster.check_no_strays()).await.unwrap();
    cluster.read(cluster.everyone()[0], Read::scan(0), All).await.unwrap();
}
