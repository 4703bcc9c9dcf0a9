use std::sync::atomic::AtomicU64;

use tokio::time::Instant;

use super::*;
use crate::native::backlog::{BURST, MAX_WAIT};
use crate::native::connection::{DEAFNESS, LOGIN_TIME, MAX_REQUESTS, STALL};
use crate::native::inbox::{MIN_PORTION_BYTES, RATION_BYTES};
use crate::native::outbox::{FULL_BYTES, OVERFLOW_BYTES};

#[tokio::test(start_paused = true)]
async fn large_frames_share_an_allowance_by_the_bytes_received() {
    let node = Node::new();
    let (mut stalled, mut client) = (node.connect(), node.connect());
    let large = padded_query(1, 3 * LARGE_BODY_BYTES);
    stalled.send(&large[..100]).await;
    client.send(&large).await;
    client.expect(1, RESULT).await;

    stalled.send(&large[100..large.len() - 1]).await;
    sleep(SECOND).await;
    client.send(&large).await;
    client.expect_error(1, 0x1001, "too many large requests").await;

    sleep(2 * STALL).await;
    assert!(stalled.server.is_finished());
    client.send(&large).await;
    client.expect(1, RESULT).await;
}

#[tokio::test(start_paused = true)]
async fn requests_in_flight_are_bounded() {
    let node = Node::new();
    let mut client = node.connect();
    client.send(&query(1, 10, 0).repeat(3 * MAX_REQUESTS)).await;
    assert_eq!(node.started_soon().await, MAX_REQUESTS);
    for _ in 0..3 * MAX_REQUESTS {
        client.expect(1, RESULT).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_heartbeat_does_not_make_a_flood_of_a_burst() {
    let node = Node::new();
    let mut client = node.connect();
    client.send(&query(1, 10, 0).repeat(2 * MAX_REQUESTS)).await;
    sleep(2 * BURST).await;
    client.send(&frame(0, 2, OPTIONS, &[])).await;
    for _ in 0..MAX_REQUESTS {
        client.expect(1, RESULT).await;
    }
    assert_eq!(node.started_soon().await, 2 * MAX_REQUESTS);
}

#[tokio::test(start_paused = true)]
async fn a_flood_is_refused_while_the_node_works_on_and_ends_with_it() {
    const TICK: Duration = Duration::from_millis(100);
    const TICKS: i16 = 100;
    // It can do 10 requests a second, and is sent 30.
    let (mut node, counted) = (Node::new(), Arc::new(AtomicU64::new(0)));
    let count = counted.clone();
    node.commons.running = Ledger::new(10, 1);
    node.commons.count_overdue = Arc::new(move |it| _ = count.fetch_add(it, Ordering::Relaxed));
    let (mut client, start) = (node.connect(), Instant::now());
    for tick in 0..TICKS {
        client.send(&query(tick, 1, 0).repeat(3)).await;
        sleep(TICK).await;
    }
    client.send(&frame(0, -2, REGISTER, b"\0\0")).await;
    sleep(MAX_WAIT + TICK).await;
    client.send(&query(-3, 0, 0)).await;
    let (mut served, mut refused) = (0, 0);
    for _ in 0..3 * TICKS + 2 {
        match client.receive().await {
            (Header { stream: -2, opcode, .. }, _) => assert_eq!(opcode, READY),
            (Header { opcode: RESULT, .. }, _) => served += 1,
            (Header { stream, .. }, body) => {
                assert!(stream >= 0 && body.starts_with(&0x1001_u32.to_be_bytes()));
                refused += 1;
            }
        }
    }
    assert!(served >= 100 && start.elapsed() < TICK * TICKS as u32 + BURST, "{served} served");
    assert_eq!(node.started.load(Ordering::Relaxed), served + 1, "a refused request ran");
    assert_eq!(counted.load(Ordering::Relaxed), refused);
}

#[tokio::test(start_paused = true)]
async fn what_is_read_ahead_is_bounded_and_is_answered_after_the_client_stops_sending() {
    let mut node = Node::new();
    node.commons.running = Ledger::new(1, 1);
    node.commons.waiting = Ledger::new(100_000, 0);
    let mut client = node.connect();
    client.send(&query(0, 1, 0)).await;
    let start = Instant::now();
    client.send(&padded_query(1, 1000).repeat(1000)).await;
    assert!(start.elapsed() >= SECOND);
    client.send(&[query(2, 1, 0), padded_query(3, 1000).repeat(70)].concat()).await;
    client.socket.shutdown().await.unwrap();
    for (stream, count) in [(0, 1), (1, 1000), (2, 1), (3, 70)] {
        for _ in 0..count {
            client.expect(stream, RESULT).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_client_that_does_not_read_is_not_read_from() {
    let node = Node::new();
    let mut client = node.connect();
    client.send(&query(1, 0, FULL_BYTES / 10).repeat(100)).await;
    assert!(node.started_soon().await < 15);
    for _ in 0..100 {
        client.expect(1, RESULT).await;
    }

    client
        .send(&[query(2, 1, OVERFLOW_BYTES + FULL_BYTES), query(3, 2, 6), query(4, 3, 5)].concat())
        .await;
    sleep(4 * SECOND).await;
    client.expect(2, RESULT).await;
    client.expect_error(3, 0x1001, "waiting for this client").await;
    // That may be the result of a conditional write that was applied.
    client.expect(4, RESULT).await;
}

#[tokio::test(start_paused = true)]
async fn clients_that_do_not_read_share_one_overflow_and_are_cut_off_when_memory_is_short() {
    let mut node = Node::new();
    node.commons.ledger = Ledger::new(10 * FULL_BYTES, 1 << 15);
    let (mut deaf, mut slow) = (node.connect(), node.connect());
    deaf.send(&query(1, 1, OVERFLOW_BYTES + 11 * FULL_BYTES)).await;
    slow.send(&query(2, 2, 6)).await;
    sleep(SECOND + SECOND / 2).await;
    slow.send(&query(1, 0, 2 * FULL_BYTES)).await;
    sleep(DEAFNESS).await;
    assert!(deaf.server.is_finished());
    sleep(5 * DEAFNESS).await;
    slow.expect(1, RESULT).await;
    slow.expect_error(2, 0x1001, "waiting for this client").await;
}

#[tokio::test(start_paused = true)]
async fn a_busy_connection_lets_other_tasks_run() {
    let node = Node::new();
    let mut client = node.connect();
    client.send(&query(1, 0, 0).repeat(10_000)).await;
    let mut before = 0;
    while before < 10_000 {
        tokio::task::yield_now().await;
        let now = node.started.load(Ordering::Relaxed);
        assert!(now - before <= 256, "{} requests ran without a break", now - before);
        before = now;
    }
}

#[tokio::test(start_paused = true)]
async fn a_stranger_has_few_bytes_few_frames_and_little_time() {
    let node = Node::new();
    let [mut large, mut many, slow] = [(); _].map(|()| node.connect_as(Identity::default()));
    large.send(&padded_query(1, RATION_BYTES)[..HEADER_BYTES]).await;
    many.send(&query(1, 0, 0).repeat(1000)).await;
    for _ in 0..RATION_BYTES / MIN_PORTION_BYTES {
        many.expect(1, RESULT).await;
    }
    for mut client in [large, many] {
        client.expect_error(1, 0x000a, "before it has logged in").await;
        assert_eq!(client.rest().await, b"");
    }
    assert!(tokio::time::timeout(LOGIN_TIME + SECOND, slow.rest()).await.is_ok());
}
