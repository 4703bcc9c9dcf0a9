//! Racks and datacentres.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use quoit_coordinator::RequestError;
use quoit_model::Consistency::{All, EachQuorum, LocalOne, LocalQuorum, Quorum};
use quoit_sim::{Layout, PARTITIONS, Read, Site, TableSpec, Write, script};
use tokio::time::sleep;

use crate::{BULK, SECOND, bulky, rows};

/// Nodes 0 to 2 are in one and 3 to 5 in the other, and each node is a replica.
fn two_datacentres() -> Layout {
    let sites = (0..6).map(|node| Site { datacenter: node / 3, rack: 0 }).collect();
    Layout { sites, tables: vec![TableSpec::strict([3, 3])], ..Layout::plain(6) }
}

#[test]
fn with_one_rack_of_three_dead_quorum_and_schema_changes_work() {
    let sites: Vec<_> = [0, 0, 0, 1, 1, 2, 2].map(|rack| Site { datacenter: 0, rack }).into();
    for dead in [&[0, 1, 2][..], &[3, 4], &[5, 6]] {
        script(Layout { sites: sites.clone(), ..Layout::plain(7) }, async |cluster| {
            cluster.crash(dead);
            cluster.gossip();
            let alive = cluster.all_but(dead);
            cluster.truncate(alive[0], 0).await.unwrap();
            for partition in 0..PARTITIONS {
                cluster.write(alive[1], Write::put(partition, 1..2), Quorum).await.unwrap();
            }
            let seen = cluster.read(alive[2], Read::scan(0), Quorum).await.unwrap();
            assert_eq!(seen.len(), rows(0..PARTITIONS, 0).len());
        });
    }
}

#[test]
fn each_quorum_needs_a_majority_in_every_datacentre_and_is_then_read_in_either() {
    script(two_datacentres(), async |cluster| {
        cluster.crash(&[2, 4, 5]);
        cluster.gossip();
        let refusal = cluster.write(0, Write::put(0, 2..3), EachQuorum).await;
        assert!(matches!(refusal, Err(RequestError::Unavailable { .. })), "{refusal:?}");
        assert!(refusal.unwrap_err().to_string().contains("in datacentre west"));

        cluster.restart(&[4]).await;
        let put = cluster.write(0, Write::put(0, 1..2), EachQuorum).await.unwrap();
        cluster.isolate(&[3, 4, 5]);
        cluster.crash(&[0, 3]);
        cluster.restart(&[2, 5]).await;
        for through in [2, 5] {
            assert_eq!(cluster.read(through, Read::scan(0), LocalQuorum).await, Ok(rows([1], put)));
        }
    });
}

#[test]
fn local_levels_work_while_the_other_datacentre_is_silent() {
    script(two_datacentres(), async |cluster| {
        cluster.isolate(&[3, 4, 5]);
        let put = cluster.write(0, Write::put(0, 1..2), LocalQuorum).await.unwrap();
        assert_eq!(cluster.read(1, Read::scan(0), LocalQuorum).await, Ok(rows([1], put)));
        assert_eq!(cluster.read(3, Read::scan(0), LocalOne).await, Ok(vec![]));
        let timeout = cluster.write(0, Write::put(0, 2..3), EachQuorum).await;
        assert!(matches!(timeout, Err(RequestError::WriteTimeout(_))), "{timeout:?}");

        cluster.rejoin(&[3, 4, 5]);
        cluster.settle().await.unwrap();
    });
}

#[test]
fn a_write_crosses_to_another_datacentre_once() {
    script(two_datacentres(), async |cluster| {
        let (far, crossings) =
            ([3, 4, 5].map(|node| cluster.id(node)), Arc::new(AtomicUsize::new(0)));
        let counter = crossings.clone();
        cluster.intercept(move |message| {
            let crosses = far.contains(&message.from) != far.contains(&message.to);
            counter.fetch_add(usize::from(crosses && message.bytes.len() > BULK), Relaxed);
            None
        });
        for level in [LocalOne, LocalQuorum, Quorum, EachQuorum, All] {
            let put = cluster.write(0, bulky(), level).await.unwrap();
            sleep(4 * SECOND).await;
            assert_eq!(crossings.swap(0, Relaxed), 1, "at {level}");
            for node in cluster.everyone() {
                assert_eq!(cluster.contents(node, 0).await.unwrap()[0].1, put);
            }
        }
    });
}
