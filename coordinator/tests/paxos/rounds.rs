//! What a request sends, what it waits for, and what it reads.

use std::time::Duration;

use quoit_coordinator::{RequestError, Shortfall};
use quoit_model::Consistency::{
    All, Any, EachQuorum, LocalQuorum, LocalSerial, One, Quorum, Serial,
};
use quoit_model::data::{Answer, Direction, ReadRequest};
use quoit_model::key::{Key, KeyRange};
use quoit_model::schema::SchemaChange;
use quoit_model::testing::full_scan;
use tokio::time::{Instant, sleep};

use crate::cluster::Setup;
use crate::world::Kind::{Commit, Peek, Prepare, Propose};
use crate::world::{HOP, World, number_in, put};

async fn round_trips<T>(request: impl Future<Output = T>) -> (T, u128) {
    let began = Instant::now();
    (request.await, began.elapsed().as_millis() / (2 * HOP).as_millis())
}

#[tokio::test(start_paused = true)]
async fn two_round_trips_decide_and_the_reply_waits_for_the_commit_at_its_level() {
    let world = World::start().await;
    assert_eq!(round_trips(world.swap(0, None, 1)).await, (Ok(None), 3));
    assert_eq!(world.requests_to(1), [Prepare, Propose, Commit]);
    assert_eq!(round_trips(world.swap(1, None, 2)).await, (Ok(Some(1)), 2));
    assert_eq!(round_trips(world.swap_at(2, (Serial, One), Some(1), 3)).await, (Ok(Some(1)), 2));

    world.delay(|kind, _, to| (kind != Commit || to != 2).then_some(HOP));
    let shortfall = Shortfall { consistency: All, received: 2, required: 3 };
    let outcome = world.swap_at(0, (Serial, All), Some(3), 4).await;
    assert_eq!(outcome, Err(RequestError::WriteTimeout(shortfall)));
    assert_eq!(world.get(1, Serial).await, Ok(Some(4)));
}

#[tokio::test(start_paused = true)]
async fn a_serial_read_takes_one_round_unless_a_write_was_promised_since_the_last_commit() {
    let world = World::start().await;
    assert_eq!(round_trips(world.get(0, Serial)).await, (Ok(None), 1));
    world.strand(1).await;
    world.mark_down(&[0]);
    world.requests_to(2);
    assert_eq!(world.get(1, Serial).await, Ok(None));
    assert_eq!(world.requests_to(2), [Peek, Prepare, Propose, Commit]);
    assert_eq!(round_trips(world.get(2, Serial)).await, (Ok(None), 1));

    world.swap(1, None, 2).await.unwrap();
    assert_eq!(round_trips(world.get(2, Serial)).await, (Ok(Some(2)), 1));
}

#[tokio::test(start_paused = true)]
async fn a_serial_read_sees_a_decided_write_that_no_replica_of_its_quorum_has_applied() {
    let world = World::start().await;
    world.lose(&[Commit]);
    assert_eq!(world.swap_at(0, (Serial, One), None, 1).await, Ok(None));
    world.lose(&[]);
    world.mark_down(&[0]);
    assert_eq!(world.get(1, Quorum).await, Ok(None));
    assert_eq!(world.get(1, Serial).await, Ok(Some(1)));
    assert_eq!(world.get(2, Quorum).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn the_last_commit_reaches_a_quorum_before_the_next_write_though_that_reads_other_rows() {
    let world = World::start().await;
    world.mark_down(&[2]);
    world.lose(&[Commit]);
    world.swap_at(0, (Serial, One), None, 1).await.unwrap();

    // Node 0 has applied it, node 1 has accepted it, and node 2 knows nothing.
    world.lose(&[]);
    world.mark_down(&[1]);
    let (read, table) = (world.read_of(1), world.table(0));
    let write = |_: &Answer, ballot| (Some(put(table, ballot, &[(1, b"next")])), ());
    world.nodes[2].write_if(&read, Serial, Quorum, write).await.unwrap();

    world.mark_down(&[0]);
    assert_eq!(world.get(1, Serial).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn where_all_must_accept_a_missed_commit_is_made_good_from_the_acceptance() {
    for through in 0..2 {
        let world = World::start_with(2, 0, Setup::default()).await;
        world.lose(&[Commit]);
        world.swap_at(0, (Serial, One), None, 1).await.unwrap();
        world.lose(&[]);
        let (read, table) = (world.read_of(1), world.table(0));
        let write = |_: &Answer, ballot| (Some(put(table, ballot, &[(1, b"next")])), ());
        world.nodes[through].write_if(&read, Serial, Quorum, write).await.unwrap();
        assert_eq!([0, 1].map(|node| world.stored(node)), [Some(1); 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_condition_sees_a_plain_write_that_one_replica_of_its_quorum_missed() {
    let world = World::start().await;
    let (timestamp, origin) = world.nodes[0].next_timestamp();
    let ballot = quoit_coordinator::Ballot { timestamp, origin, accepted_at: 0 };
    world.mark_down(&[2]);
    let write = put(world.table(0), ballot, &[(0, &7u32.to_le_bytes())]);
    world.nodes[0].write(write, Quorum).await.unwrap();
    world.mark_down(&[0]);
    assert_eq!(world.swap(2, None, 8).await, Ok(Some(7)));
}

#[tokio::test(start_paused = true)]
async fn a_round_reads_past_the_size_of_one_answer_and_stops_at_the_row_limit() {
    let world = World::start().await;
    let (table, value) = (world.table(0), vec![7; 600 << 10]);
    for row in 0..5 {
        let write = |_: &Answer, ballot| (Some(put(table, ballot, &[(row, &value)])), ());
        world.nodes[0].write_if(&world.read_of(9), Serial, All, write).await.unwrap();
    }
    let rows_in =
        |rows: &Answer| Vec::from_iter(rows.runs[0].entries().map(|it| it.key[it.key.len() - 1]));
    let ranges = [KeyRange::under(Key::partition(b"key"))].into();
    let whole = ReadRequest { ranges, ..world.read_of(0) };
    let seen = world.nodes[1].write_if(&whole, Serial, Quorum, |rows, _| (None, rows_in(rows)));
    assert_eq!(seen.await, Ok(vec![0, 1, 2, 3, 4]));

    let mut last = ReadRequest { direction: Direction::Backward, row_limit: 3, ..whole };
    let answer = world.nodes[2].read(&last, Serial).await.unwrap();
    assert_eq!(rows_in(&answer), [2, 3, 4]);
    assert!(last.advance(&answer));
    assert_eq!(rows_in(&world.nodes[2].read(&last, Serial).await.unwrap()), [0, 1]);
}

#[tokio::test(start_paused = true)]
async fn writes_keep_their_order_whatever_the_clocks_say() {
    let world = World::start().await;
    world.machines[0].shift_clock(86_400_000_000);
    world.machines[1].shift_clock(-86_400_000_000);
    for sum in 1..=9 {
        assert_eq!(world.increment(sum as usize % 3).await, Ok(sum));
        assert_eq!(world.get(0, Quorum).await, Ok(Some(sum)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_replica_that_misses_a_commit_gets_a_hint_which_never_counts() {
    let setup = Setup { hint_bytes: 1 << 20, sloppy_quorum: true, ..Setup::default() };
    let world = World::start_with(4, 0, setup).await;
    let state = world.nodes[0].metadata().state().clone();
    let replicas =
        state.placement(world.table(0)).unwrap().replicas(quoit_model::Token::of(b"key"));
    let [a, b, c] =
        [0, 1, 2].map(|it| (0..4).find(|&node| world.id(node) == replicas[it].id).unwrap());

    world.mark_down(&[b, c]);
    assert!(matches!(world.swap(a, None, 1).await, Err(RequestError::Unavailable { .. })));
    world.mark_down(&[c]);
    let outcome = world.swap_at(a, (Serial, All), None, 1).await;
    assert!(matches!(outcome, Err(RequestError::Unavailable { consistency: All, .. })));

    world.delay(move |_, _, to| (to != c).then_some(HOP));
    for (old, down) in [(None, &[c][..]), (Some(1), &[])] {
        let new = old.unwrap_or(0) + 1;
        world.mark_down(down);
        assert_eq!(world.swap(a, old, new).await, Ok(old));
        world.mark_down(&[]);
        sleep(Duration::from_secs(10)).await;
        assert_eq!(world.stored(c), Some(new));
    }
}

#[tokio::test(start_paused = true)]
async fn local_serial_asks_only_its_datacentre_and_writes_to_all() {
    let world = World::start_with(6, 0, Setup { has_datacenters: true, ..Setup::default() }).await;
    assert_eq!(world.swap_at(0, (LocalSerial, EachQuorum), None, 1).await, Ok(None));
    assert_eq!(world.requests_to(4), []);
    assert_eq!(world.get(4, LocalQuorum).await, Ok(Some(1)));

    world.mark_down(&[2, 3, 4, 5]);
    assert_eq!(world.swap_at(1, (LocalSerial, LocalQuorum), Some(1), 2).await, Ok(Some(1)));
    assert_eq!(world.get(0, LocalSerial).await, Ok(Some(2)));
    let unavailable =
        RequestError::Unavailable { consistency: Serial, required: 4, alive: 2, datacenter: None };
    assert_eq!(world.get(0, Serial).await, Err(unavailable));
}

#[tokio::test(start_paused = true)]
async fn levels_and_reads_that_do_not_fit_are_refused() {
    let world = World::start().await;
    for levels in [(Serial, Any), (Serial, Serial), (Serial, LocalSerial), (Quorum, Quorum)] {
        let outcome = world.swap_at(0, levels, None, 1).await;
        assert!(matches!(outcome, Err(RequestError::Invalid(_))), "{levels:?}");
    }
    let outcome = world.nodes[0].read(&full_scan(world.table(0)), Serial).await;
    assert!(matches!(outcome, Err(RequestError::Invalid(_))));
    assert_eq!(world.get(0, Serial).await, Ok(None));
}

#[tokio::test(start_paused = true)]
async fn a_truncation_during_a_round_is_a_definite_error_only_before_the_proposal() {
    for slow in [Prepare, Propose, Commit] {
        let world = World::start().await;
        world.delay(move |kind, _, _| Some(if kind == slow { 500 * HOP } else { HOP }));
        let truncate = async {
            sleep(20 * HOP).await;
            let change = SchemaChange::Truncate { keyspace: "app".into(), name: "rows".into() };
            world.nodes[1].change_schema(change).await.unwrap();
        };
        match (slow, tokio::join!(world.swap(0, None, 1), truncate).0) {
            (Prepare, Err(RequestError::TableChanged)) => {}
            (Propose, Err(RequestError::WriteTimeout(_))) | (Commit, Ok(None)) => {}
            other => panic!("{other:?}"),
        }
        sleep(Duration::from_secs(3)).await;
        assert_eq!(number_in(&world.nodes[0].read(&world.read_of(0), Serial).await.unwrap()), None);
        assert_eq!(world.replicas[0].holds().drain_to(u32::MAX), u32::MAX);
    }
}
