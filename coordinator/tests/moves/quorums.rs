//! Requests meet their levels among the old replicas and among the new.

use quoit_coordinator::RequestError;
use quoit_metadata::{RingChange, Step};
use quoit_model::Consistency::{Any, EachQuorum, LocalQuorum, One, Quorum};
use quoit_model::schema::Replication;
use quoit_ring::Placement;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::cluster::Setup;
use crate::steps::{KEY, sorted};
use crate::world::World;

#[tokio::test(start_paused = true)]
async fn m1_a_write_after_the_copying_is_on_a_quorum_of_the_new_replicas() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
    world.advance_to(Some(Step::CatchUp), &all).await;
    world.mark_down(&[b, d]);
    let outcome = world.nodes[a].write(world.row(KEY, 1), Quorum).await;
    assert!(matches!(outcome, Err(RequestError::Unavailable { required: 2, alive: 1, .. })));
    world.mark_down(&[b]);
    world.nodes[a].write(world.row(KEY, 2), Quorum).await.unwrap();

    world.advance(&all).await;
    world.mark_down(&[c]);
    assert_eq!(world.value(b, KEY, Quorum).await, Ok(Some(2)));
}

#[tokio::test(start_paused = true)]
async fn m1_what_a_read_has_shown_is_still_shown_after_the_switch() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
    world.advance_to(Some(Step::CatchUp), &all).await;
    world.mark_down(&[b, d]);
    world.nodes[a].write(world.row(KEY, 1), One).await.unwrap();
    world.mark_down(&[b]);
    assert_eq!(world.value(a, KEY, Quorum).await, Ok(Some(1)));

    world.advance(&all).await;
    world.mark_down(&[c]);
    assert_eq!(world.value(b, KEY, Quorum).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn a_read_repair_is_joint_before_reads_are_unless_the_gainer_is_down() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
    let has_same_replicas =
        |key: &[u8; 1]| !world.nodes_in(&world.policy(a).placement, key).contains(&d);
    let other = (0..=255).map(|it| [it]).find(has_same_replicas).unwrap();
    world.mark_down(&[b, c]);
    for key in [KEY, &other] {
        world.nodes[a].write(world.row(key, 1), One).await.unwrap();
    }
    world.advance(&all).await;

    world.mark_down(&[b]);
    assert_eq!(world.value(a, KEY, Quorum).await, Ok(Some(1)));
    assert_eq!(world.holders(KEY), sorted([a, c, d]));
    world.mark_down(&[b, d]);
    assert_eq!(world.value(a, &other, Quorum).await, Ok(Some(1)));
    assert_eq!(world.holders(&other), sorted([a, c]));
}

#[tokio::test(start_paused = true)]
async fn a_counter_is_never_first_changed_on_a_node_that_is_only_gaining_it() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
    world.advance(&all).await;
    world.count(d, KEY, Quorum).await.unwrap();
    world.mark_down(&[a, b, c]);
    assert!(matches!(world.count(d, KEY, One).await, Err(RequestError::Unavailable { .. })));
    world.mark_down(&[]);
    assert_eq!(world.total(d, KEY, Quorum).await, Some(1));
}

#[tokio::test(start_paused = true)]
async fn one_hint_serves_any_in_both_sets_of_replicas() {
    let setup = Setup { hint_bytes: 1 << 20, copies: Some(1), ..Setup::default() };
    let world = World::start_with(3, 0, setup).await;
    let old = world.nodes_in(&world.policy(0).placement, KEY)[0];
    world.wish(0, RingChange::Decommission(world.id(old))).await;
    world.advance(&[0, 1, 2]).await;
    let new = world.nodes_in(world.policy(0).also_written().unwrap(), KEY)[0];
    world.mark_down(&[old, new]);
    assert_eq!(world.nodes[3 - old - new].write(world.row(KEY, 1), Any).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_datacentre_that_is_given_up_serves_until_the_switch_and_loses_no_write() {
    let world = World::start_with(6, 0, Setup { has_datacenters: true, ..Setup::default() }).await;
    let all = [0, 1, 2, 3, 4, 5];
    world.replicate(Replication::ByDatacenter([("datacenter2".into(), 3)].into())).await;
    world.advance_to(Some(Step::CatchUp), &all).await;
    world.mark_down(&[3, 4]);
    let outcome = world.nodes[0].write(world.row(KEY, 1), LocalQuorum).await;
    assert!(matches!(outcome, Err(RequestError::Unavailable { .. })));
    world.mark_down(&[3]);
    world.nodes[0].write(world.row(KEY, 2), LocalQuorum).await.unwrap();
    world.nodes[0].write(world.row(b"other", 3), EachQuorum).await.unwrap();

    world.advance(&all).await;
    world.mark_down(&[4]);
    assert_eq!(world.value(3, KEY, LocalQuorum).await, Ok(Some(2)));
    assert_eq!(world.value(3, b"other", LocalQuorum).await, Ok(Some(3)));
}

/// Each key is written in one step and read in that or the next, with other nodes down each time.
/// A request must be refused if one of its sets lacks a majority, and only then.
#[tokio::test(start_paused = true)]
async fn m1_the_quorums_of_neighbouring_steps_always_meet() {
    for seed in 0..8 {
        let (random, all) = (&mut StdRng::seed_from_u64(seed), [0, 1, 2, 3, 4, 5]);
        let setup = Setup { copies: Some(random.random_range(1..=5)), ..Setup::default() };
        let world = World::start_with(6, seed, setup).await;
        world.replicate(Replication::Simple(random.random_range(1..=5))).await;
        world.wish(0, RingChange::Decommission(world.id(5))).await;
        world.wish(0, RingChange::Weight(world.id(1), random.random_range(1.0..3.0))).await;

        let (mut unread, mut reads) = (Vec::new(), 0);
        for step in 0..8u8 {
            let policy = world.policy(0);
            // Marks some nodes down. Says whom to ask, and whether that should succeed.
            let upset = |random: &mut StdRng, key: &[u8], other: Option<&Placement>| {
                let through = random.random_range(0..5);
                let mut down = Vec::from_iter(all.into_iter().filter(|_| random.random_bool(0.3)));
                down.retain(|&it| it != through);
                world.mark_down(&down);
                let mut sets = [&*policy.placement].into_iter().chain(other);
                let has_majority = |set: &Placement| {
                    let nodes = world.nodes_in(set, key);
                    nodes.iter().filter(|it| !down.contains(it)).count() > nodes.len() / 2
                };
                (through, sets.all(has_majority))
            };
            let mut due = std::mem::take(&mut unread);
            for key in (0..30).map(|it| [step, it]) {
                let (through, is_possible) =
                    upset(random, &key, policy.also_written().map(|it| &**it));
                let outcome = world.nodes[through].write(world.row(&key, step), Quorum).await;
                assert_eq!(outcome.is_ok(), is_possible, "seed {seed}, step {step}: {outcome:?}");
                if is_possible {
                    if random.random_bool(0.3) { &mut due } else { &mut unread }.push(key);
                }
            }
            for key in due {
                let (through, is_possible) =
                    upset(random, &key, policy.also_read().map(|it| &**it));
                let value = world.value(through, &key, Quorum).await.ok();
                assert_eq!(value, is_possible.then_some(Some(key[0])), "seed {seed}, step {step}");
                reads += usize::from(is_possible);
            }
            if step < 7 {
                world.advance(if step < 6 { &all } else { &all[..5] }).await;
            }
        }
        assert!(reads > 50, "{reads}");
    }
}
