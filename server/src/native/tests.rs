use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Duration;

use quoit_coordinator::{RequestError, Shortfall};
use quoit_model::{Consistency, NodeId, Token};
use quoit_query::{BatchKind, Batched, Outcome, Reference, Rows, Value, WriteKind};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter, DuplexStream};
use tokio::sync::{broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use super::backlog::{BURST, MAX_WAIT};
use super::compression::Compression;
use super::connection::{self, Commons, DEAFNESS, LOGIN_TIME, MAX_REQUESTS, STALL};
use super::error::Error;
use super::events::{Event, Host, node_events};
use super::frame::{Frame, HEADER_BYTES, Header, flag};
use super::inbox::{
    Allowance, Inbox, LARGE_BODY_BYTES, MAX_BODY_BYTES, MIN_PORTION_BYTES, RATION_BYTES,
};
use super::ledger::Ledger;
use super::login::Identity;
use super::outbox::{FULL_BYTES, OVERFLOW_BYTES, Reply};
use super::request::{Batch, Request, Values, opcode::*};
use super::response::Response;
use super::response::opcode::{ERROR, EVENT, READY, RESULT};
use super::terms::Terms;

const SECOND: Duration = Duration::from_secs(1);

/// An EXECUTE of the id `0123456789abcdef` that uses every flag.
const EXECUTE_BODY: &[u8] = b"\0\x100123456789abcdef\0\x04\x7f\0\x03\
    \0\x01x\0\0\0\x02hi\0\x01y\xff\xff\xff\xff\0\x01z\xff\xff\xff\xfe\
    \0\0\0\x64\0\0\0\x04page\0\x08\0\0\0\0\0\0\x01\0";

/// An unlogged BATCH of a text and an id, with a serial level and a timestamp.
const BATCH_BODY: &[u8] = b"\x01\0\x02\0\0\0\0\x01q\0\0\
    \x01\0\x100123456789abcdef\0\x02\0\0\0\x02hi\xff\xff\xff\xfe\
    \0\x04\x30\0\x09\0\0\0\0\0\0\x01\0";

fn frame(flags: u8, stream: i16, opcode: u8, body: &[u8]) -> Vec<u8> {
    [&[4, flags][..], &stream.to_be_bytes(), &[opcode], &(body.len() as u32).to_be_bytes(), body]
        .concat()
}

/// The body of a query for the stand-in of [`Node`].
fn query_body(seconds: u32, bytes: usize) -> Vec<u8> {
    let text = format!("{seconds} {bytes}");
    [&(text.len() as u32).to_be_bytes(), text.as_bytes()].concat()
}

fn query(stream: i16, seconds: u32, bytes: usize) -> Vec<u8> {
    frame(0, stream, QUERY, &query_body(seconds, bytes))
}

fn padded_query(stream: i16, size: usize) -> Vec<u8> {
    let mut body = query_body(0, 0);
    body.resize(size, 0);
    frame(0, stream, QUERY, &body)
}

/// Real connections, with a stand-in for the engine: a query says how many seconds it takes and
/// how many bytes it returns.
struct Node {
    commons: Commons,
    stop: watch::Sender<bool>,
    started: Arc<AtomicUsize>,
}

struct Client {
    socket: DuplexStream,
    server: JoinHandle<std::io::Result<()>>,
}

impl Node {
    fn new() -> Self {
        let stop = watch::Sender::new(false);
        let (allowance, events) = (Allowance::new(4 * LARGE_BODY_BYTES), broadcast::Sender::new(4));
        Self {
            commons: Commons {
                allowance,
                ledger: Ledger::new(usize::MAX, 0),
                running: Ledger::new(usize::MAX, 0),
                waiting: Ledger::new(usize::MAX, 0),
                count_overdue: Arc::new(drop),
                events,
                stop: stop.subscribe(),
            },
            stop,
            started: Arc::default(),
        }
    }

    fn connect(&self) -> Client {
        self.connect_as(Identity::new(None))
    }

    fn connect_as(&self, identity: Identity) -> Client {
        let (socket, far_end) = tokio::io::duplex(256 << 10);
        let (commons, started) = (self.commons.clone(), self.started.clone());
        let server = tokio::spawn(async move {
            // Like TLS, it holds bytes back until it is flushed.
            let (stream, terms) = (BufWriter::new(far_end), &Terms::new(identity));
            connection::run(stream, terms, commons, |frame| {
                started.fetch_add(1, Ordering::Relaxed);
                async move { Reply::to(frame.header, respond(terms, &frame).await) }
            })
            .await
        });
        Client { socket, server }
    }

    async fn started_soon(&self) -> usize {
        sleep(SECOND).await;
        self.started.load(Ordering::Relaxed)
    }
}

async fn respond(terms: &Terms, frame: &Frame) -> Result<Response, Error> {
    let (seconds, bytes) = match Request::decode(frame.header, &frame.body)? {
        Request::Startup(options) => return terms.start(&options),
        Request::Register(topics) => return terms.register(&topics),
        Request::Query(text, _) => text.split_once(' ').unwrap(),
        other => panic!("unexpected {other:?}"),
    };
    if seconds != "0" {
        sleep(SECOND * seconds.parse().unwrap()).await;
    }
    let values = vec![0; bytes.parse().unwrap()];
    Ok(Response::Outcome(Outcome::Rows(Rows {
        columns: Arc::default(),
        count: 0,
        values,
        paging_state: None,
    })))
}

impl Client {
    async fn send(&mut self, bytes: &[u8]) {
        self.socket.write_all(bytes).await.unwrap();
    }

    async fn receive(&mut self) -> (Header, Vec<u8>) {
        let mut header = [0; HEADER_BYTES];
        let read = tokio::time::timeout(100 * SECOND, self.socket.read_exact(&mut header));
        read.await.expect("a reply").unwrap();
        let header = Header::parse(&header).unwrap();
        let mut body = vec![0; header.length as usize];
        self.socket.read_exact(&mut body).await.unwrap();
        (header, body)
    }

    async fn expect(&mut self, stream: i16, opcode: u8) -> Vec<u8> {
        let (header, body) = self.receive().await;
        assert_eq!((header.version, header.stream, header.opcode), (0x84, stream, opcode));
        body
    }

    async fn expect_error(&mut self, stream: i16, code: u32, words: &str) {
        let body = self.expect(stream, ERROR).await;
        let message = String::from_utf8_lossy(&body[6..]);
        assert!(
            body[..4] == code.to_be_bytes() && message.contains(words),
            "{:?} {message}",
            &body[..4]
        );
    }

    async fn rest(mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        self.socket.read_to_end(&mut rest).await.unwrap();
        rest
    }
}

#[test]
fn every_argument_is_decoded_past_a_custom_payload() {
    let body = [b"\0\x01\0\x01k\0\0\0\x01v", EXECUTE_BODY].concat();
    let header = Header::parse(&frame(flag::CUSTOM_PAYLOAD, 0, EXECUTE, &body)).unwrap();
    let Ok(Request::Execute([b'0', .., b'f'], rest)) = Request::decode(header, &body) else {
        panic!("not that EXECUTE")
    };
    let mut values = Values::default();
    let parameters = values.decode(rest).unwrap();
    assert_eq!(parameters.consistency, Consistency::Quorum);
    assert_eq!(parameters.values, [Value::Bytes(b"hi"), Value::Null, Value::Unset]);
    assert_eq!(parameters.names, ["x", "y", "z"]);
    assert_eq!((parameters.page_size, parameters.paging_state), (Some(100), Some(&b"page"[..])));
    assert_eq!(parameters.timestamp, Some(256));
    assert!((0..rest.len()).all(|length| Values::default().decode(&rest[..length]).is_err()));
}

#[test]
fn a_batch_is_decoded_whole_or_not_at_all() {
    let Batch { kind, statements, parameters } = Batch::decode(BATCH_BODY).unwrap();
    let prepared = Reference::Prepared(*b"0123456789abcdef");
    let expected = [
        Batched { statement: Reference::Text("q"), values: vec![] },
        Batched { statement: prepared, values: vec![Value::Bytes(b"hi"), Value::Unset] },
    ];
    assert_eq!(statements, expected);
    assert_eq!((kind, parameters.timestamp), (BatchKind::Unlogged, Some(256)));
    assert_eq!(parameters.consistency, Consistency::Quorum);
    assert!((0..BATCH_BODY.len()).all(|length| Batch::decode(&BATCH_BODY[..length]).is_err()));
    assert_eq!(parameters.serial_consistency, Consistency::LocalSerial);
    for (code, kind) in [(0, Some(BatchKind::Logged)), (2, Some(BatchKind::Counter)), (3, None)] {
        let body = [&[code], &BATCH_BODY[1..]].concat();
        assert_eq!(Batch::decode(&body).ok().map(|batch| batch.kind), kind);
    }
}

#[tokio::test]
async fn mutated_frames_are_decoded_or_refused() {
    let mut random = StdRng::seed_from_u64(1);
    let (mut decoded, mut refused) = (0, 0);
    let long_body = [EXECUTE_BODY, &[0; 200]].concat();
    for round in 0..20_000 {
        let compression = Compression::ALL[round % 2];
        let mut bytes = [
            frame(0, 1, EXECUTE, EXECUTE_BODY),
            frame(flag::COMPRESSED, 2, EXECUTE, &compression.compress(&long_body).unwrap()),
            frame(0, 3, STARTUP, b"\0\x01\0\x01k\0\x01v"),
            frame(0, 4, REGISTER, b"\0\x01\0\x01e"),
            frame(0, 5, QUERY, &[b"\0\0\0\x01q", &EXECUTE_BODY[18..]].concat()),
            frame(0, 6, BATCH, BATCH_BODY),
            frame(0, 7, PREPARE, b"\0\0\0\x01q"),
        ]
        .concat();
        for _ in 0..random.random_range(1..6) {
            let index = random.random_range(0..bytes.len());
            bytes[index] = [0, 0x7f, 0xff, random.random()][random.random_range(0..4)];
        }
        let mut inbox = Inbox::new(Allowance::new(1 << 20));
        for mut piece in bytes.chunks(random.random_range(1..200)) {
            inbox.fill(&mut piece).await.unwrap();
            while let Some(frame) = inbox.next(Some(compression)) {
                let is_sound =
                    frame.is_ok_and(|frame| match Request::decode(frame.header, &frame.body) {
                        Ok(Request::Query(_, rest) | Request::Execute(_, rest)) => {
                            Values::default().decode(rest).is_ok()
                        }
                        Ok(Request::Batch(body)) => Batch::decode(body).is_ok(),
                        other => other.is_ok(),
                    });
                *if is_sound { &mut decoded } else { &mut refused } += 1;
            }
        }
    }
    assert!(decoded > 10_000 && refused > 10_000, "{decoded} decoded, {refused} refused");
}

#[test]
fn errors_have_their_exact_bodies() {
    let shortfall = || Shortfall { consistency: Consistency::All, received: 1, required: 3 };
    let request = quoit_query::Error::Request;
    let timeout =
        |kind| quoit_query::Error::Write { kind, cause: RequestError::WriteTimeout(shortfall()) };
    let cases: [(_, u32, &[u8]); _] = [
        (timeout(WriteKind::Conditional), 0x1100, b"\0\x05\0\0\0\x01\0\0\0\x03\0\x03CAS"),
        (timeout(WriteKind::Counter), 0x1100, b"\0\x05\0\0\0\x01\0\0\0\x03\0\x07COUNTER"),
        (timeout(WriteKind::Batch), 0x1100, b"\0\x05\0\0\0\x01\0\0\0\x03\0\x05BATCH"),
        (
            request(RequestError::Unavailable {
                datacenter: None,
                consistency: Consistency::LocalOne,
                required: 1,
                alive: 0,
            }),
            0x1000,
            b"\0\x0a\0\0\0\x01\0\0\0\0",
        ),
        (
            request(RequestError::WriteTimeout(shortfall())),
            0x1100,
            b"\0\x05\0\0\0\x01\0\0\0\x03\0\x06SIMPLE",
        ),
        (
            request(RequestError::ReadTimeout(shortfall())),
            0x1200,
            b"\0\x05\0\0\0\x01\0\0\0\x03\x01",
        ),
        (
            request(RequestError::ReadFailure {
                shortfall: shortfall(),
                failures: 2,
                cause: "disk".into(),
            }),
            0x1300,
            b"\0\x05\0\0\0\x01\0\0\0\x03\0\0\0\x02\x01",
        ),
        (
            request(RequestError::WriteFailure {
                shortfall: shortfall(),
                failures: 2,
                cause: "disk".into(),
            }),
            0x1500,
            b"\0\x05\0\0\0\x01\0\0\0\x03\0\0\0\x02\0\x06SIMPLE",
        ),
        (
            quoit_query::Error::AlreadyExists { keyspace: "k".into(), table: "t".into() },
            0x2400,
            b"\0\x01k\0\x01t",
        ),
        (quoit_query::Error::Unprepared(*b"0123456789abcdef"), 0x2500, b"\0\x100123456789abcdef"),
        (quoit_query::Error::Invalid("é".repeat(40_000)), 0x2200, b""),
    ];
    for (error, code, details) in cases {
        let mut body = Vec::new();
        Error::Query(error).encode(&mut body);
        let (message, rest) = body[6..].split_at(u16::from_be_bytes([body[4], body[5]]).into());
        assert_eq!((&body[..4], rest), (&code.to_be_bytes()[..], details));
        assert!(str::from_utf8(message).is_ok());
    }
}

#[tokio::test(start_paused = true)]
async fn other_versions_are_told_to_step_down() {
    let node = Node::new();
    for version in [3, 6, 0x42] {
        let mut client = node.connect();
        client.send(&[version, 0, 0, 7, OPTIONS, 0, 0, 0, 0]).await;
        client.expect_error(7, 0x0a, "Invalid or unsupported protocol version").await;
        assert_eq!(client.rest().await, b"");
    }
    let mut client = node.connect();
    client.send(&[5, 0, 0, 7, OPTIONS, 0, 0, 0, 0]).await;
    assert_eq!(client.rest().await[..5], [0x85, 0, 0, 7, ERROR]);
    let mut client = node.connect();
    client.send(&[2, 0, 7, OPTIONS, 0, 0, 0, 0]).await;
    let reply = client.rest().await;
    assert_eq!(reply[..12], [0x82, 0, 7, ERROR, 0, 0, 0, reply.len() as u8 - 8, 0, 0, 0, 0x0a]);
}

#[tokio::test(start_paused = true)]
async fn a_slow_request_holds_up_no_other() {
    let node = Node::new();
    let mut client = node.connect();
    for byte in [query(1, 20, 0), query(2, 10, 0), query(3, 0, 0)].concat() {
        client.send(&[byte]).await;
        tokio::task::yield_now().await;
    }
    for stream in [3, 2, 1] {
        client.expect(stream, RESULT).await;
    }
}

#[tokio::test(start_paused = true)]
async fn refused_frames_leave_the_connection_working() {
    let node = Node::new();
    let mut client = node.connect();
    let oversized = padded_query(1, MAX_BODY_BYTES + 1);
    client.send(&oversized[..HEADER_BYTES]).await;
    client.expect_error(1, 0x2200, "the limit is 32 MiB").await;
    client.send(&oversized[HEADER_BYTES..]).await;
    for (request, code, words) in [
        (frame(0, 2, 0x33, b""), 0x0a, "0x33"),
        (frame(0, 2, QUERY, b"\0\0\0\x09short"), 0x0a, "ends too early"),
        (frame(flag::COMPRESSED, 2, QUERY, b"x"), 0x0a, "chose no compression"),
        (frame(0, 2, STARTUP, b"\0\0"), 0x0a, "CQL_VERSION"),
    ] {
        client.send(&request).await;
        client.expect_error(2, code, words).await;
    }
    client.send(&frame(0, 3, QUERY, &query_body(0, 0))).await;
    assert_eq!(client.receive().await.0.opcode, RESULT);
}

#[tokio::test(start_paused = true)]
async fn bodies_are_compressed_both_ways_within_the_limit() {
    let node = Node::new();
    for (compression, option, huge) in [
        (Compression::Lz4, &b"\x03lz4"[..], &b"\x04\0\0\0"[..]),
        (Compression::Snappy, b"\x06snappy", b"\x80\x80\x80\x20"),
    ] {
        let mut client = node.connect();
        let startup = [b"\0\x02\0\x0bCQL_VERSION\0\x053.0.0\0\x0bCOMPRESSION\0", option].concat();
        client.send(&frame(0, 0, STARTUP, &startup)).await;
        client.expect(0, READY).await;
        let body = compression.compress(&[query_body(0, 5000), vec![0; 100]].concat()).unwrap();
        client.send(&frame(flag::COMPRESSED, 1, QUERY, &body)).await;
        assert_eq!(compression.decompress(&client.expect(1, RESULT).await).unwrap().len(), 5020);
        client.send(&frame(flag::COMPRESSED, 2, QUERY, &[huge, &vec![0; 300_000]].concat())).await;
        client.expect_error(2, 0x2200, "the limit is 32 MiB").await;
    }
}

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
async fn stopping_answers_what_was_read_and_no_more() {
    let node = Node::new();
    let mut client = node.connect();
    client.send(&query(1, 3, 0)).await;
    assert_eq!(node.started_soon().await, 1);
    node.stop.send_replace(true);
    client.send(&query(2, 0, 0)).await;
    client.expect(1, RESULT).await;
    assert_eq!(client.rest().await, b"");
}

#[tokio::test(start_paused = true)]
async fn requests_finish_after_their_client_has_gone() {
    let (node, start) = (Node::new(), Instant::now());
    let mut client = node.connect();
    client.send(&[query(1, 1, 0), query(2, 9, 0), query(3, 0, 0)[..11].to_vec()].concat()).await;
    drop(client.socket);
    assert!(client.server.await.unwrap().is_err());
    assert_eq!(start.elapsed().as_secs(), 9);
}

#[tokio::test(start_paused = true)]
async fn only_registered_events_are_sent() {
    let node = Node::new();
    let mut client = node.connect();
    client.send(&frame(0, 1, REGISTER, b"\0\x01\0\x0dSTATUS_CHANGE")).await;
    client.expect(1, READY).await;
    let [a, b, c] =
        ["127.0.0.1:1", "127.0.0.2:1", "127.0.0.3:9042"].map(|text| text.parse().unwrap());
    let (up, down) = (host(1, true, 0), host(1, false, 0));
    let before = [(a, up.clone()), (c, up.clone())];
    let events = node_events(&before.into(), &[(b, up), (c, down)].into());
    assert_eq!(events, [Event::Removed(a), Event::Added(b), Event::Down(c)]);
    node.commons.events.send(events.into()).unwrap();
    assert_eq!(
        client.expect(-1, EVENT).await,
        b"\0\x0dSTATUS_CHANGE\0\x04DOWN\x04\x7f\0\0\x03\0\0\x23\x52"
    );
}

fn host(id: u128, up: bool, token: i64) -> Host {
    Host { id: NodeId(format!("{id:032x}").parse().unwrap()), up, tokens: vec![Token(token)] }
}

#[test]
fn drivers_hear_of_new_tokens_and_of_a_new_node_at_an_old_address() {
    use Event::*;
    let at = "127.0.0.1:1".parse().unwrap();
    let events = |old, new| node_events(&[(at, old)].into(), &[(at, new)].into());
    assert_eq!(events(host(1, true, 0), host(1, true, 0)), []);
    assert_eq!(events(host(1, true, 0), host(1, true, 5)), [Moved(at)]);
    let replaced = events(host(1, false, 0), host(2, true, 0));
    assert_eq!(replaced, [Removed(at), Added(at), Up(at), Moved(at)]);
}

#[tokio::test(start_paused = true)]
async fn new_tokens_are_a_new_node_to_most_drivers_and_a_closed_connection_to_java() {
    let node = Node::new();
    let mut clients = [node.connect(), node.connect()];
    for (client, name) in clients.iter_mut().zip(["Some Rust Driver", "Some Java Driver"]) {
        let options = b"\0\x02\0\x0bCQL_VERSION\0\x013\0\x0bDRIVER_NAME\0\x10";
        client.send(&frame(0, 0, STARTUP, &[options, name.as_bytes()].concat())).await;
        client.expect(0, READY).await;
        client.send(&frame(0, 1, REGISTER, b"\0\x01\0\x0fTOPOLOGY_CHANGE")).await;
        client.expect(1, READY).await;
    }
    let at = "127.0.0.1:1".parse().unwrap();
    node.commons.events.send([Event::Removed(at), Event::Moved(at)].into()).unwrap();
    let [mut rust, java] = clients;
    rust.expect(-1, EVENT).await;
    assert!(rust.expect(-1, EVENT).await.starts_with(b"\0\x0fTOPOLOGY_CHANGE\0\x08NEW_NODE"));
    assert_eq!(java.rest().await, b"");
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
