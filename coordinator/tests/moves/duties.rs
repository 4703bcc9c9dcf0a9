//! Hints and logged batches outlive the placement, and the nodes, that they were meant for.

use futures::channel::oneshot;
use quoit_metadata::{RingChange, Step};
use quoit_model::Chore;
use quoit_model::Consistency::{Any, Quorum};
use quoit_replica::{BatchId, BatchNote, Question, Refusal};
use tokio::time::sleep;

use crate::cluster::Setup;
use crate::steps::{KEY, SECOND, sorted};
use crate::world::World;

fn with_hints() -> Setup {
    Setup { hint_bytes: 1 << 20, ..Setup::default() }
}

impl World {
    async fn log_batch(&self, node: usize) -> Result<(), Refusal> {
        let id = BatchId { accepted_at: self.nodes[node].acceptance_time(), nonce: [0; 16] };
        let (sender, reply) = oneshot::channel();
        let note = BatchNote::Keep(id, [self.row(KEY, 1)].into());
        note.answer(&self.replicas[node], |it| drop(sender.send(it)));
        reply.await.unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn d5_a_hint_follows_its_range_and_puts_nothing_on_the_former_owner() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(with_hints()).await;
    world.mark_down(&[a, b, c]);
    world.nodes[d].write(world.row(KEY, 1), Any).await.unwrap();
    world.advance_to(Some(Step::Drop), &all).await;

    world.mark_down(&[b, c]);
    sleep(2 * SECOND).await;
    assert_eq!(world.holders(KEY), [d]);
    world.mark_down(&[]);
    sleep(3 * SECOND).await;
    assert_eq!(world.holders(KEY), sorted([b, c, d]));
    assert_eq!(world.nodes[d].hints().bytes(), 0);
}

#[tokio::test(start_paused = true)]
async fn the_dead_are_not_waited_for_and_their_hints_go_to_the_living() {
    let world = World::start_with(4, 0, with_hints()).await;
    let replicas = world.nodes_in(&world.policy(0).placement, KEY);
    let (dead, keeper) = (replicas[0], (0..4).find(|it| !replicas.contains(it)).unwrap());
    world.mark_down(&[dead]);
    world.filter(move |_, from, to| from != dead && to != dead);
    world.nodes[keeper].write(world.row(KEY, 1), Quorum).await.unwrap();
    sleep(5 * SECOND).await;
    assert!(world.nodes[keeper].hints().bytes() > 0);
    assert!(world.nodes[keeper].maintain(Chore::Flush, Vec::new()).await.is_err());

    world.wish(keeper, RingChange::Remove { node: world.id(dead), force: false }).await;
    sleep(2 * SECOND).await;
    assert_eq!(world.nodes[keeper].hints().bytes(), 0);
    assert_eq!(world.replicas[keeper].activity().counts().hints_redirected, 1);
    assert_eq!(world.nodes[keeper].maintain(Chore::Flush, Vec::new()).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_leaver_waits_until_a_replica_has_its_hints_even_those_for_nodes_that_are_down() {
    let setup = Setup { copies: Some(2), ..with_hints() };
    let (world, all) = (World::start_with(4, 0, setup).await, [0, 1, 2, 3]);
    let replicas = world.nodes_in(&world.policy(0).placement, KEY);
    let leaver = (0..4).find(|it| !replicas.contains(it)).unwrap();
    let others = Vec::from_iter((0..4).filter(|&it| it != leaver));
    world.mark_down(&others);
    world.nodes[leaver].write(world.row(KEY, 1), Any).await.unwrap();
    world.wish(0, RingChange::Decommission(world.id(leaver))).await;
    world.advance_to(Some(Step::Drop), &all).await;
    assert!(world.nodes[leaver].hand_over().await.unwrap_err().contains("hints for node"));

    let replicas = world.nodes_in(&world.policy(0).placement, KEY);
    world.mark_down(&replicas[1..]);
    assert_eq!(world.nodes[leaver].hand_over().await, Ok(()));
    assert_eq!(world.holders(KEY), [replicas[0]]);

    // Another node keeps what it would have kept.
    world.mark_down(&replicas);
    world.nodes[leaver].write(world.row(KEY, 2), Any).await.unwrap();
    assert_eq!(world.nodes[leaver].hints().bytes(), 0);
    world.mark_down(&[]);
    sleep(3 * SECOND).await;
    assert_eq!(world.value(others[0], KEY, Quorum).await, Ok(Some(2)));
}

#[tokio::test(start_paused = true)]
async fn d5_a_leaver_finishes_its_batches_on_the_new_replicas_and_logs_no_more() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
    world.log_batch(a).await.unwrap();
    world.advance_to(Some(Step::Drop), &all).await;
    assert!(world.nodes[a].hand_over().await.unwrap_err().contains("batches"));
    sleep(5 * SECOND).await;
    assert_eq!(world.nodes[a].hand_over().await, Ok(()));
    assert_eq!(world.holders(KEY), sorted([b, c, d]));
    assert_eq!(world.log_batch(a).await, Err(Refusal::departing()));
}
