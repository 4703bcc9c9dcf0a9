//! Joins and leaves, with something happening at each of their steps.

use futures::join;
use quoit_metadata::{ChangeError, RingChange, RingRefusal, Step};
use quoit_model::Chore;
use quoit_model::Consistency::{All, One, Quorum};
use quoit_sim::{
    Keyspace, Layout, PARTITIONS, Read, Site, TableSpec, Write, by_datacenter, script,
};
use quoit_transport::Service;
use tokio::time::sleep;

use crate::ring::{STEPS, assert_sound, decommission, fill, set_replicas};
use crate::{NEVER, SECOND, rows};

#[test]
fn m1_a_write_at_any_step_of_a_join_is_on_the_new_replicas_when_it_is_acknowledged() {
    script(Layout::plain(3).with_spares(3), async |cluster| {
        let mut copies = Vec::new();
        join!(cluster.join(&[3, 4, 5]), cluster.hold_move_at(Step::WriteBoth));
        for (step, row) in STEPS.into_iter().zip(1..) {
            cluster.hold_move_at(step).await;
            fill(cluster, usize::from(row) % 3, row, All).await;
            for node in cluster.everyone() {
                let spots = cluster.contents(node, 0).await.unwrap().into_iter().map(|it| it.0);
                copies.extend(spots.filter(|it| it.row == row).map(|it| (node, it.partition, row)));
            }
            for node in cluster.everyone() {
                cluster.read(node, Read::scan(0), One).await.unwrap();
            }
            assert_eq!(cluster.step(), Some(step));
            cluster.release_move();
        }
        assert_sound(cluster).await;

        let owners = |it| cluster.replicas(0, it).into_iter().map(move |node| (node, it));
        let owners = Vec::from_iter((0..PARTITIONS).flat_map(owners));
        assert!(owners.iter().any(|(node, _)| *node >= 3));
        for (node, partition) in owners {
            assert!((1..=6).all(|row| copies.contains(&(node, partition, row))), "node{node}");
        }
    });
}

/// Nodes 0 to 2 are in one datacentre and have the table. Nodes 3 to 5 are in the other.
fn two_datacentres() -> Layout {
    let sites = (0..6).map(|node| Site { datacenter: node / 3, rack: 0 }).collect();
    Layout { sites, tables: vec![TableSpec::strict([3, 0])], hint_bytes: 0, ..Layout::plain(6) }
}

#[test]
fn m1_r3_what_only_old_replicas_took_is_not_acknowledged_and_once_read_outlasts_the_switch() {
    for step in STEPS.into_iter().filter(|step| *step < Step::Switch) {
        script(two_datacentres(), async |cluster| {
            let wish = cluster.replicate(0, Keyspace::Of(0), by_datacenter([0, 3]));
            join!(wish, cluster.hold_move_at(step)).0.unwrap();
            sleep(5 * SECOND).await;
            let new = [3, 4, 5].map(|node| cluster.id(node));
            cluster.intercept(move |it| {
                let is_write = matches!(it.service, Service::Data | Service::Errand);
                (is_write && new.contains(&it.to)).then_some(NEVER)
            });
            cluster.write(0, Write::put(0, 1..2), Quorum).await.unwrap_err();
            cluster.intercept(|_| None);
            let seen = cluster.read(1, Read::scan(0), Quorum).await.unwrap();
            assert_eq!(seen, rows([1], 1), "at {step:?}");

            cluster.release_move();
            cluster.hold_move_at(Step::Drop).await;
            cluster.crash(&[0, 1, 2, 3]);
            cluster.gossip();
            assert_eq!(cluster.read(4, Read::scan(0), Quorum).await.ok(), None);
            cluster.restart(&[3]).await;
            assert_eq!(cluster.read(4, Read::scan(0), Quorum).await, Ok(seen), "at {step:?}");
        });
    }
}

#[test]
fn a_move_resumes_after_a_crash_of_every_node_at_any_step() {
    for step in STEPS {
        script(Layout::plain(4).with_spares(1), async |cluster| {
            fill(cluster, 0, 1, Quorum).await;
            cluster.maintain(0, Chore::Flush).await.unwrap();
            fill(cluster, 1, 2, One).await;
            join!(cluster.join(&[4]), decommission(cluster, 0), cluster.reach(step));
            cluster.crash(&cluster.everyone());
            cluster.restart(&cluster.everyone()).await;
            fill(cluster, 2, 3, Quorum).await;
            assert_sound(cluster).await;
            assert_eq!(cluster.everyone(), [1, 2, 3, 4], "at {step:?}");
        });
    }
}

#[test]
fn a_decommission_can_be_cancelled_until_its_switch() {
    for step in STEPS {
        script(Layout::plain(4), async |cluster| {
            let ring = cluster.state().ring().clone();
            fill(cluster, 0, 1, Quorum).await;
            join!(decommission(cluster, 3), cluster.hold_move_at(step));
            fill(cluster, 1, 2, One).await;
            let outcome = cluster.change_ring(0, RingChange::Cancel).await;
            fill(cluster, 2, 3, Quorum).await;
            cluster.release_move();
            assert_sound(cluster).await;
            if step < Step::Switch {
                assert_eq!((outcome, cluster.state().ring()), (Ok(()), &ring), "at {step:?}");
            } else {
                assert_eq!(outcome, Err(ChangeError::Ring(RingRefusal::NothingToCancel)));
                assert_eq!(cluster.everyone(), [0, 1, 2]);
            }
        });
    }
}

#[test]
fn a_cancelled_joiner_stops() {
    for step in STEPS.into_iter().filter(|step| *step < Step::Switch) {
        script(Layout::plain(3).with_spares(1), async |cluster| {
            join!(cluster.join(&[3]), cluster.hold_move_at(step));
            fill(cluster, 0, 1, One).await;
            cluster.change_ring(0, RingChange::Cancel).await.unwrap();
            cluster.release_move();
            assert_sound(cluster).await;
            assert_eq!(cluster.everyone(), [0, 1, 2], "at {step:?}");
        });
    }
}

#[test]
fn old_owners_give_their_space_back_with_no_command() {
    script(Layout::plain(3).with_spares(3), async |cluster| {
        for row in 0..7 {
            fill(cluster, 0, row, All).await;
        }
        cluster.maintain(0, Chore::Flush).await.unwrap();
        let bytes =
            |nodes: &[usize]| nodes.iter().map(|&it| cluster.sstable_bytes(it)).sum::<usize>();
        let before = bytes(&[0, 1, 2]);
        cluster.join(&[3, 4, 5]).await;
        assert_sound(cluster).await;
        let kept =
            (0..PARTITIONS).flat_map(|it| cluster.replicas(0, it)).filter(|&it| it < 3).count();
        // Of the 15 copies, with one to spare for the files' own parts.
        let is_small = async || match bytes(&[0, 1, 2]) {
            after if kept < 13 && after * 15 <= before * (kept + 1) => Ok(()),
            after => Err(format!("{kept} copies of 15 take {after} bytes of {before}")),
        };
        cluster.eventually(is_small).await.unwrap();

        set_replicas(cluster, Keyspace::Of(0), 1).await;
        let owners = Vec::from_iter((0..PARTITIONS).flat_map(|it| cluster.replicas(0, it)));
        let is_empty = async || match bytes(&cluster.all_but(&owners)) {
            0 => Ok(()),
            left => Err(format!("nodes that own nothing have {left} bytes")),
        };
        cluster.eventually(is_empty).await.unwrap();
    });
}
