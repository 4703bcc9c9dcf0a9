//! Writes that only some replicas accepted.

use std::time::Duration;

use quoit_coordinator::RequestError;
use quoit_model::Consistency::{Quorum, Serial};
use tokio::time::sleep;

use crate::world::Kind::{Propose, Vote};
use crate::world::{HOP, World};

#[tokio::test(start_paused = true)]
async fn l1_a_serial_read_supersedes_what_a_minority_accepted() {
    let world = World::start().await;
    world.strand(1).await;
    world.mark_down(&[0]);
    assert_eq!(world.get(1, Serial).await, Ok(None));
    world.mark_down(&[2]);
    assert_eq!(world.get(0, Serial).await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn l1_a_failed_condition_supersedes_what_a_minority_accepted() {
    let world = World::start().await;
    world.strand(1).await;
    world.mark_down(&[0]);
    assert_eq!(world.swap(1, Some(1), 2).await, Ok(None));
    world.mark_down(&[2]);
    assert_eq!(world.swap(0, Some(1), 2).await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn l1_a_read_that_meets_what_a_minority_accepted_finishes_it_for_good() {
    let world = World::start().await;
    world.strand(1).await;
    world.mark_down(&[2]);
    assert_eq!(world.get(0, Serial).await, Ok(Some(1)));
    world.mark_down(&[0]);
    assert_eq!(world.get(2, Quorum).await, Ok(Some(1)));
    assert_eq!(world.get(2, Serial).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn l4_too_few_replicas_before_the_proposal_means_not_applied() {
    let world = World::start().await;
    world.mark_down(&[1, 2]);
    let unavailable =
        RequestError::Unavailable { consistency: Serial, required: 2, alive: 1, datacenter: None };
    assert_eq!(world.swap(0, None, 1).await, Err(unavailable));
    world.mark_down(&[]);
    sleep(Duration::from_secs(5)).await;
    assert_eq!(world.get(0, Serial).await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn l4_replicas_that_go_after_the_proposal_give_a_timeout() {
    let world = World::start().await;
    let fail = async {
        sleep(3 * HOP).await;
        world.lose(&[Vote]);
        world.mark_down(&[1, 2]);
    };
    world.delay(|kind, _, _| Some(if kind == Propose { 5 * HOP } else { HOP }));
    let (outcome, ()) = tokio::join!(world.swap(0, None, 1), fail);
    assert!(
        matches!(outcome, Err(RequestError::WriteTimeout(it)) if it.consistency == Serial),
        "{outcome:?}"
    );
    world.lose(&[]);
    world.mark_down(&[]);
    assert_eq!(world.get(1, Serial).await, Ok(Some(1)), "it was applied after all");
}

/// Node 0 accepts its own increment, and hears only later that it was outbid. Meanwhile two more
/// are made by a quorum with or without node 0.
async fn outbid_increment(absent: usize) -> (Result<u32, RequestError>, Option<u32>) {
    let world = World::start().await;
    world.delay(move |kind, from, to| match (kind, from, to) {
        (Propose, 0, 1) => Some(200 * HOP),
        (Propose, 0, 2) => None,
        (_, 1, to) if to == absent && kind != Vote => None,
        _ => Some(HOP),
    });
    let others = async {
        sleep(10 * HOP).await;
        for _ in 0..2 {
            world.increment(1).await.unwrap();
        }
        world.lose(&[]);
    };
    let (outcome, ()) = tokio::join!(world.increment(0), others);
    (outcome, world.get(2, Serial).await.unwrap())
}

#[tokio::test(start_paused = true)]
async fn l4_a_proposer_learns_that_others_finished_its_write_and_does_not_repeat_it() {
    assert_eq!(outbid_increment(2).await, (Ok(1), Some(3)));
}

#[tokio::test(start_paused = true)]
async fn l4_a_proposer_learns_that_its_write_was_superseded_and_makes_it_again() {
    assert_eq!(outbid_increment(0).await, (Ok(3), Some(3)));
}

#[tokio::test(start_paused = true)]
async fn l4_a_proposer_whose_write_is_too_old_for_the_lineage_times_out() {
    let world = World::start().await;
    world.delay(|kind, from, to| match (kind, from, to) {
        (Propose, 0, 1) => Some(200 * HOP),
        (Propose, 0, 2) | (_, 1, 2) => None,
        _ => Some(HOP),
    });
    let other = async {
        sleep(10 * HOP).await;
        world.machines[1].shift_clock(3_600_000_000);
        assert_eq!(world.increment(1).await, Ok(2));
        world.lose(&[]);
    };
    let (outcome, ()) = tokio::join!(world.increment(0), other);
    assert!(matches!(outcome, Err(RequestError::WriteTimeout(_))), "{outcome:?}");
    assert_eq!(world.get(2, Serial).await, Ok(Some(2)));
}
