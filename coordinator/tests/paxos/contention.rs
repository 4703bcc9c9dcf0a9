//! Many clients on one partition.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use futures::future::join_all;
use quoit_coordinator::RequestError;
use quoit_model::Consistency::{Quorum, Serial};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep};

use crate::cluster::Setup;
use crate::world::Kind::{Commit, Peek, Prepare, Propose};
use crate::world::{HOP, World, put};

#[tokio::test(start_paused = true)]
async fn l5_sixty_four_clients_on_three_nodes_keep_committing_and_none_times_out() {
    // A node whose clock is behind is answered in time, but may lose every race.
    for (skew, least) in [(0, 50), (5_000_000, 0)] {
        let world = &World::start().await;
        world.machines[0].shift_clock(-skew);
        let end = Instant::now() + Duration::from_secs(3);
        let client = async |number: usize| {
            let (mut known, mut commits) = (None, 0);
            while Instant::now() < end {
                // The way back to the client, and here again.
                sleep(HOP).await;
                let next = known.unwrap_or(0) + 1;
                let found = world.swap(number % 3, known, next).await.unwrap();
                commits += u32::from(found == known);
                known = if found == known { Some(next) } else { found };
            }
            commits
        };
        let commits = join_all((0..64).map(client)).await;
        let of_node = |node| commits.iter().skip(node).step_by(3).sum::<u32>();
        let shares = [0, 1, 2].map(of_node);
        assert_eq!(world.get(0, Serial).await, Ok(Some(shares.iter().sum())));
        // Three round trips for each would allow 500.
        assert!(
            shares.iter().all(|&it| it >= least) && shares.iter().sum::<u32>() >= 250,
            "{shares:?}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn l5_writes_that_all_apply_take_turns_on_every_node() {
    let world = World::start().await;
    let sums = join_all((0..64).map(|number| world.increment(number % 3))).await;
    let mut sums: Vec<_> = sums.into_iter().map(Result::unwrap).collect();
    sums.sort();
    assert_eq!(sums, Vec::from_iter(1..=64));
}

#[tokio::test(start_paused = true)]
async fn l5_waiters_whose_conditions_fail_share_a_round_and_the_line_is_bounded() {
    let world = World::start().await;
    let outcomes = join_all((0..1030).map(|value| world.swap(0, None, value))).await;
    assert_eq!(outcomes[0], Ok(None));
    assert!(outcomes[1..1024].iter().all(|it| *it == Ok(Some(0))));
    assert!(outcomes[1024..].iter().all(|it| matches!(it, Err(RequestError::Overloaded(_)))));
    assert_eq!(world.requests_to(1), [Prepare, Propose, Commit, Peek]);
}

#[tokio::test(start_paused = true)]
async fn a_waiter_does_not_answer_from_a_round_that_began_before_it_came() {
    let world = World::start().await;
    world.delay(|_, _, _| Some(20 * HOP));
    let after = async |hops, old| {
        sleep(hops * HOP).await;
        world.swap(0, Some(old), 9).await
    };
    // The first request takes 80 ms. The second then peeks for the third too, until 120.
    let late = async {
        sleep(105 * HOP).await;
        let (timestamp, origin) = world.nodes[1].next_timestamp();
        let ballot = quoit_coordinator::Ballot { timestamp, origin, accepted_at: 0 };
        let write = put(world.table(0), ballot, &[(0, &5u32.to_le_bytes())]);
        world.nodes[1].write(write, Quorum).await.unwrap();
        after(0, 1).await
    };
    let outcomes = tokio::join!(after(0, 1), after(1, 1), after(2, 1), late);
    assert_eq!(outcomes, (Ok(None), Ok(None), Ok(None), Ok(Some(5))));
}

#[tokio::test(start_paused = true)]
async fn increments_count_once_and_reads_never_go_back_while_messages_are_lost_and_late() {
    for seed in 0..12 {
        let size = 3 + seed as usize % 2;
        let world = &World::start_with(size, seed, Setup::default()).await;
        let mut random = StdRng::seed_from_u64(seed);
        world.delay(move |_, _, _| match random.random_range(0..40) {
            0 => None,
            1..4 => Some(random.random_range(1..300) * HOP),
            _ => Some(random.random_range(1..5) * HOP),
        });
        let (sums, unknown, seen) = (&RefCell::new(Vec::new()), &Cell::new(0), &Cell::new(0));
        let client = async |number: usize| {
            for step in number..number + 30 {
                let (floor, node) = (seen.get(), number % size);
                let outcome = match step % 3 {
                    0 => world.get(node, Serial).await.map(Option::unwrap_or_default),
                    _ => world.increment(node).await.inspect(|&sum| sums.borrow_mut().push(sum)),
                };
                match outcome {
                    Ok(sum) => {
                        assert!(sum >= floor + u32::from(step % 3 != 0), "seed {seed}");
                        seen.update(|seen| seen.max(sum));
                    }
                    Err(RequestError::WriteTimeout(_)) => unknown.update(|it| it + 1),
                    Err(error) => assert!(matches!(error, RequestError::ReadTimeout(_)), "{error}"),
                }
            }
        };
        join_all((0..6).map(client)).await;

        world.lose(&[]);
        let (total, mut sums) = (world.get(0, Serial).await.unwrap().unwrap(), sums.take());
        sums.sort();
        assert!(sums.is_sorted_by(|a, b| a < b), "seed {seed}: {sums:?}");
        let known = sums.len() as u32;
        assert!(
            known > 80 && (known..=known + unknown.get()).contains(&total),
            "seed {seed}: {known}"
        );
    }
}
