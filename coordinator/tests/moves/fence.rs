//! Requests that were planned before a step, and are refused and planned again.

use std::cell::Cell;

use futures::future::join_all;
use quoit_metadata::Step;
use quoit_model::Consistency::{One, Quorum};
use quoit_model::testing::full_scan;
use tokio::time::sleep;

use crate::cluster::Setup;
use crate::steps::{KEY, SECOND};
use crate::world::{HOP, World};

#[tokio::test(start_paused = true)]
async fn m1_a_stale_coordinators_write_reaches_the_new_replicas() {
    let (world, [a, b, c, _]) = World::with_leaver(Setup::default()).await;
    world.advance_without(a, Step::Switch).await;
    world.mark_down(&[c]);
    world.nodes[a].write(world.row(KEY, 1), Quorum).await.unwrap();
    world.mark_down(&[b]);
    assert_eq!(world.value(c, KEY, Quorum).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn m1_a_stale_coordinators_read_or_scan_asks_the_new_replicas() {
    for is_scan in [false, true] {
        let (world, [a, b, c, _]) = World::with_leaver(Setup::default()).await;
        world.mark_down(&[a, b]);
        world.advance_without(a, Step::Switch).await;
        world.nodes[c].write(world.row(KEY, 1), Quorum).await.unwrap();
        world.mark_down(&[c]);
        assert_eq!(world.step(a), None);
        match is_scan {
            false => assert_eq!(world.value(a, KEY, Quorum).await, Ok(Some(1))),
            true => assert_eq!(
                world.read(a, &full_scan(world.table(a)), Quorum).await.unwrap().len(),
                1
            ),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn m1_a_write_that_is_durable_only_after_a_step_is_sent_again_and_counts_once() {
    for is_counter in [false, true] {
        let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
        // The leaver takes out the lease that it needs to count.
        world.count(a, KEY, Quorum).await.unwrap();
        world.mark_down(&[b, c]);
        world.machines[a].set_frozen(true);
        let request = async {
            match is_counter {
                true => world.count(a, KEY, One).await,
                false => world.nodes[a].write(world.row(KEY, 1), One).await,
            }
        };
        let step = async {
            world.advance(&all).await;
            assert!(!world.holders(KEY).contains(&d));
            world.machines[a].set_frozen(false);
        };
        assert_eq!(tokio::join!(biased; request, step).0, Ok(()));
        assert!(world.holders(KEY).contains(&d));
        if is_counter {
            assert_eq!(world.total(a, KEY, One).await, Some(2));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_request_of_any_kind_fails_or_counts_twice_through_a_whole_move() {
    let (world, all @ [a, b, ..]) = World::with_leaver(Setup::default()).await;
    let (world, is_over) = (&world, &Cell::new(false));
    let client = |(node, kind): (usize, usize)| async move {
        let (key, mut done) = ([node as u8, kind as u8], 0);
        while !is_over.get() {
            let (row, other) = (world.row(&key, done as u8), world.row(b"batch", 0));
            match kind {
                0 => drop(world.increment(node).await.unwrap()),
                1 => world.count(node, b"counter", Quorum).await.unwrap(),
                2 => world.nodes[node].write_logged(vec![row, other], Quorum).await.unwrap(),
                3 => drop(world.read(node, &full_scan(world.table(node)), Quorum).await.unwrap()),
                _ => {
                    world.nodes[node].write(row, Quorum).await.unwrap();
                    assert_eq!(world.value(node, &key, Quorum).await, Ok(Some(done as u8)));
                }
            }
            done += 1;
        }
        (kind, done)
    };
    let clients = all.into_iter().flat_map(|node| (0..5).map(move |kind| (node, kind)));
    let steps = async {
        while world.advance(&all).await.is_some() {
            sleep(10 * HOP).await;
        }
        sleep(SECOND / 20).await;
        is_over.set(true);
    };
    let (done, ()) = tokio::join!(biased; join_all(clients.map(client)), steps);

    let sum = |kind| done.iter().filter(|it| it.0 == kind).map(|it| it.1).sum::<u32>();
    assert_eq!(world.get(b, Quorum).await, Ok(Some(sum(0))));
    assert_eq!(world.total(b, b"counter", Quorum).await, Some(sum(1).into()));
    assert!(!world.nodes[a].metadata().state().members.contains_key(&world.id(a)));
    assert!(world.replicas.iter().any(|it| it.activity().counts().requests_fenced > 0));
}
