//! Scans, which cross the stretches of two rings.

use quoit_metadata::{RingChange, Step};
use quoit_model::Consistency::{One, Quorum};
use quoit_model::Token;
use quoit_model::data::ReadRequest;
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::Replication;
use quoit_model::testing::full_scan;

use crate::cluster::Setup;
use crate::world::World;

#[tokio::test(start_paused = true)]
async fn a_scan_finds_every_row_once_at_every_step_whatever_its_ranges_and_limit() {
    let (world, all) = (World::start_with(5, 0, Setup::default()).await, [0, 1, 2, 3, 4]);
    world.wish(0, RingChange::Decommission(world.id(4))).await;
    let mut tokens = Vec::new();
    for step in 0..7 {
        for key in (0..20).map(|it| [step, it]) {
            world.mark_down(&[1 + usize::from(key[1] % 4)]);
            world.nodes[0].write(world.row(&key, 1), Quorum).await.unwrap();
            tokens.push(Token::of(&key));
        }
        tokens.sort_unstable();
        world.mark_down(&[1 + usize::from(step % 4)]);
        let range =
            |pair: &[Token]| KeyRange { start: Key::token(pair[0]), end: Key::token(pair[1]) };
        let ranges = tokens.chunks(2).map(range).collect();
        let whole = ReadRequest { row_limit: 1 + u32::from(step), ..full_scan(world.table(0)) };
        let half = ReadRequest { ranges, ..whole.clone() };
        for (scan, stride) in [(whole, 1), (half, 2)] {
            let seen = world.read(0, &scan, Quorum).await.unwrap();
            let seen = seen.iter().map(|it| quoit_model::key::token_of(&it.0));
            assert!(seen.eq(tokens.iter().copied().step_by(stride)), "step {step}");
        }
        world.advance(if step < 6 { &all } else { &all[..4] }).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_narrow_stretch_costs_a_scan_no_round_trip() {
    let world = World::start_with(6, 0, Setup::default()).await;
    let placement = world.policy(0).placement;
    let stretches = Vec::from_iter(placement.stretches_from(Token::MIN).map(|it| it.0));
    let wide = stretches.iter().filter(|it| it.start().0.abs_diff(it.end().0) > 100).count();
    let (mut rest, mut reads) = (full_scan(world.table(0)), 1);
    while rest.advance(&world.nodes[0].read(&rest.clone(), Quorum).await.unwrap()) {
        reads += 1;
    }
    assert!(
        reads <= wide + 1 && 2 * reads < stretches.len(),
        "{reads}, {wide} of {}",
        stretches.len()
    );
}

#[tokio::test(start_paused = true)]
async fn a_joint_scan_stops_where_the_new_replicas_change_though_the_old_do_not() {
    let (world, all) = (World::start().await, [0, 1, 2]);
    world.replicate(Replication::Simple(1)).await;
    world.advance_to(Some(Step::ReadBoth), &all).await;
    for key in (0..20).map(|it| [it]) {
        let owner = world.nodes_in(world.policy(0).also_read().unwrap(), &key)[0];
        world.mark_down(&[(owner + 1) % 3, (owner + 2) % 3]);
        world.nodes[owner].write(world.row(&key, 1), One).await.unwrap();
    }
    world.mark_down(&[]);
    assert_eq!(world.read(0, &full_scan(world.table(0)), One).await.unwrap().len(), 20);
}
