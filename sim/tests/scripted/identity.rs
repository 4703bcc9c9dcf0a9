//! A node is its disk, whatever its name and its address.

use futures::join;
use quoit_metadata::Step;
use quoit_model::Consistency::{All, One, Quorum};
use quoit_sim::{Layout, Read, Write, script};
use tokio::time::sleep;

use crate::ring::{assert_sound, decommission, fill};
use crate::{SECOND, rows};

#[test]
fn m3_a_wiped_node_answers_no_read_from_its_own_disk_until_it_is_refilled() {
    for step in [Step::WriteBoth, Step::Copy] {
        script(Layout::plain(3), async |cluster| {
            let put = cluster.write(1, Write::put(0, 1..2), All).await.unwrap();
            let lost = cluster.wipe(0);
            cluster.start_afresh(&[0]);
            join!(cluster.restart(&[0]), cluster.hold_move_at(step));
            assert_eq!(cluster.read(0, Read::scan(0), One).await, Ok(rows([1], put)));
            cluster.isolate(&[0]);
            cluster.gossip();
            cluster.read(0, Read::scan(0), One).await.unwrap_err();

            cluster.rejoin(&[0]);
            cluster.release_move();
            cluster.rest().await.unwrap();
            assert!(!cluster.state().members.contains_key(&lost));
            cluster.crash(&[1, 2]);
            cluster.gossip();
            assert_eq!(cluster.read(0, Read::scan(0), One).await, Ok(rows([1], put)));
        });
    }
}

#[test]
fn m4_all_nodes_restart_at_once_with_swapped_addresses_in_the_middle_of_a_move() {
    script(Layout::plain(5), async |cluster| {
        fill(cluster, 0, 1, Quorum).await;
        let address = |node| cluster.state().members[&cluster.id(node)].cluster_address;
        let before = [1, 2, 3, 4].map(address);
        join!(decommission(cluster, 4), cluster.reach(Step::Copy));
        cluster.crash(&cluster.everyone());
        cluster.swap_addresses(&cluster.everyone());
        cluster.restart(&cluster.everyone()).await;
        fill(cluster, 1, 2, Quorum).await;
        assert_sound(cluster).await;
        assert_eq!([0, 1, 2, 3].map(address), before);
    });
}

#[test]
fn m6_wiped_seeds_found_no_cluster_while_another_seed_may_be_a_member() {
    script(Layout::plain(3), async |cluster| {
        let put = cluster.write(0, Write::put(0, 1..2), All).await.unwrap();
        cluster.isolate(&[2]);
        _ = [0, 1].map(|node| cluster.wipe(node));
        cluster.start_afresh(&[0, 1]);
        sleep(30 * SECOND).await;
        cluster.rejoin(&[2]);
        sleep(30 * SECOND).await;
        assert!(cluster.state_of(0).is_none() && cluster.state_of(1).is_none());
        cluster.gossip();
        assert_eq!(cluster.read(2, Read::scan(0), One).await, Ok(rows([1], put)));
    });
}

#[test]
fn m6_a_second_cluster_on_the_same_addresses_never_mixes_with_the_first() {
    script(Layout::plain(3).with_spares(1), async |cluster| {
        fill(cluster, 0, 1, All).await;
        cluster.join(&[3]).await;
        cluster.settle().await.unwrap();
        let (first, held) = (cluster.state(), cluster.contents(3, 0).await.unwrap());
        cluster.isolate(&[3]);
        _ = [0, 1, 2].map(|node| cluster.wipe(node));
        cluster.start_afresh(&[0, 1, 2]);
        cluster.restart(&[0, 1, 2]).await;
        cluster.rejoin(&[3]);
        cluster.gossip();
        sleep(30 * SECOND).await;

        let (second, survivor) = (cluster.state_of(0).unwrap(), cluster.state_of(3).unwrap());
        assert_ne!(second.cluster_id, first.cluster_id);
        assert_eq!((second.members.len(), second.schema.tables().count()), (3, 0));
        assert_eq!((survivor.cluster_id, &survivor.members), (first.cluster_id, &first.members));
        cluster.read(3, Read::scan(0), Quorum).await.unwrap_err();
        assert_eq!(cluster.contents(3, 0).await, Ok(held));
    });
}
