//! Scans, which cross the stretches of two rings.

use quoit_metadata::RingChange;
use quoit_model::Consistency::Quorum;
use quoit_model::Token;
use quoit_model::data::ReadRequest;
use quoit_model::key::{Key, KeyRange};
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
