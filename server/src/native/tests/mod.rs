//! A node and a client for the tests of connections.

mod conversation;
mod encoding;
mod events;
mod limits;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use quoit_query::{Outcome, Rows};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufWriter, DuplexStream};
use tokio::sync::{broadcast, watch};
use tokio::task::JoinHandle;
use tokio::time::sleep;

use super::connection::{self, Commons};
use super::error::Error;
use super::frame::{Frame, HEADER_BYTES, Header};
use super::inbox::{Allowance, LARGE_BODY_BYTES};
use super::ledger::Ledger;
use super::login::Identity;
use super::outbox::Reply;
use super::request::Request;
use super::request::opcode::*;
use super::response::Response;
use super::response::opcode::{ERROR, EVENT, READY, RESULT};
use super::terms::Terms;

const SECOND: Duration = Duration::from_secs(1);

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
