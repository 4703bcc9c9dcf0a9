//! Nodes that die for good, and the hints that are held by or for those that go.

use quoit_metadata::RingChange;
use quoit_model::Consistency::{All, Any, Quorum};
use quoit_model::NodeId;
use quoit_sim::{Cluster, Layout, TableSpec, Write, script};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::ring::{assert_sound, decommission, fill};
use crate::{NEVER, SECOND, rows};

async fn remove(cluster: &Cluster, through: usize, node: NodeId, force: bool) {
    cluster.gossip();
    cluster.change_ring(through, RingChange::Remove { node, force }).await.unwrap();
}

#[test]
fn m2_a_removal_waits_for_a_replica_that_is_down_and_names_it() {
    script(Layout { hint_bytes: 0, ..Layout::plain(5) }, async |cluster| {
        let [dead, down, stale] = cluster.replicas(0, 0)[..] else { panic!() };
        cluster.crash(&[stale]);
        let put = cluster.write(down, Write::put(0, 1..2), Quorum).await.unwrap();
        let lost = cluster.wipe(dead);
        cluster.crash(&[down]);
        cluster.restart(&[stale]).await;
        sleep(3 * SECOND).await;
        remove(cluster, stale, lost, false).await;

        sleep(60 * SECOND).await;
        assert!(cluster.state().is_on_ring(lost));
        let reports = cluster.all_but(&[down]).into_iter().map(|node| cluster.report(node));
        let awaited = Vec::from_iter(reports.flat_map(|it| it.healing.moving.awaited.into_keys()));
        assert_eq!(awaited, [cluster.id(down)]);

        cluster.restart(&[down]).await;
        cluster.rest().await.unwrap();
        for node in cluster.replicas(0, 0) {
            assert_eq!(cluster.contents(node, 0).await, Ok(rows([1], put)));
        }
    });
}

#[test]
fn a_cluster_may_remove_a_node_that_stays_dead_unless_it_cannot_spare_it() {
    script(Layout::plain(4), async |cluster| {
        fill(cluster, 0, 1, All).await;
        cluster.change_ring(0, RingChange::RemoveDeadAfter(Some(60))).await.unwrap();
        for (node, members) in [(3, 3), (2, 3)] {
            cluster.crash(&[node]);
            cluster.gossip();
            sleep(50 * SECOND).await;
            assert!(cluster.state().is_at_rest() && cluster.state().is_on_ring(cluster.id(node)));
            sleep(50 * SECOND).await;
            assert_eq!(cluster.state().members.len(), members);
            // The one that was removed comes back with its disk, learns of it, and stops.
            let excuses = [0, 1].map(|it| cluster.report(it).healing.moving.not_removed);
            assert_eq!(excuses.iter().flatten().any(|it| it.contains("replicas")), node == 2);
            cluster.restart(&[node]).await;
            assert_sound(cluster).await;
            assert_eq!(cluster.everyone(), [0, 1, 2]);
        }
    });
}

fn one_replica() -> Layout {
    Layout { tables: vec![TableSpec::strict([1, 0])], ..Layout::plain(4) }
}

#[test]
fn a_counted_hint_outlasts_the_decommission_of_its_holder() {
    script(one_replica(), async |cluster| {
        let replica = cluster.replicas(0, 0)[0];
        let (holder, target) = (cluster.all_but(&[replica])[0], cluster.id(replica));
        cluster
            .intercept(move |it| (it.service == Service::Data && it.to == target).then_some(NEVER));
        cluster.advise(holder, |node| node != replica);
        let put = cluster.write(holder, Write::put(0, 1..2), Any).await.unwrap();
        decommission(cluster, holder).await;
        cluster.rest().await.unwrap();
        assert_eq!(cluster.contents(replica, 0).await, Ok(vec![]));

        cluster.intercept(|_| None);
        assert_sound(cluster).await;
        assert_eq!(cluster.contents(cluster.replicas(0, 0)[0], 0).await, Ok(rows([1], put)));
    });
}

#[test]
fn a_counted_hint_outlasts_the_removal_of_its_target() {
    script(one_replica(), async |cluster| {
        let lost = cluster.wipe(cluster.replicas(0, 0)[0]);
        cluster.gossip();
        let holder = cluster.everyone()[0];
        let put = cluster.write(holder, Write::put(0, 1..2), Any).await.unwrap();
        remove(cluster, holder, lost, true).await;
        assert_sound(cluster).await;
        assert_eq!(cluster.contents(cluster.replicas(0, 0)[0], 0).await, Ok(rows([1], put)));
    });
}
