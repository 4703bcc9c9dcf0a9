//! The native protocol by hand, for what a driver would not send or would not show.

use std::io::ErrorKind;
use std::net::SocketAddr;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::support::PATIENCE;

pub const ERROR: u8 = 0x00;
pub const STARTUP: u8 = 0x01;
pub const READY: u8 = 0x02;
pub const AUTHENTICATE: u8 = 0x03;
pub const QUERY: u8 = 0x07;
pub const RESULT: u8 = 0x08;

/// The body of a STARTUP.
pub const START: &[u8] = b"\0\x01\0\x0bCQL_VERSION\0\x053.0.0";

pub struct Wire(TcpStream);

#[derive(Debug)]
pub struct Reply {
    pub stream: i16,
    pub opcode: u8,
    pub body: Vec<u8>,
}

pub fn header(stream: i16, opcode: u8, length: u32) -> Vec<u8> {
    [&[4, 0][..], &stream.to_be_bytes(), &[opcode], &length.to_be_bytes()].concat()
}

pub fn frame(stream: i16, opcode: u8, body: &[u8]) -> Vec<u8> {
    [&header(stream, opcode, body.len() as u32), body].concat()
}

/// At consistency ONE, with no flags.
pub fn query(stream: i16, cql: &str) -> Vec<u8> {
    let length = (cql.len() as u32).to_be_bytes();
    frame(stream, QUERY, &[&length, cql.as_bytes(), &[0, 1, 0]].concat())
}

impl Wire {
    pub async fn connect(address: SocketAddr) -> Self {
        Self(TcpStream::connect(address).await.unwrap())
    }

    pub async fn open(address: SocketAddr) -> Self {
        Self::start(address, READY).await
    }

    /// One that has been asked to log in.
    pub async fn unproven(address: SocketAddr) -> Self {
        Self::start(address, AUTHENTICATE).await
    }

    async fn start(address: SocketAddr, answer: u8) -> Self {
        let mut wire = Self::connect(address).await;
        wire.send(&frame(0, STARTUP, START)).await;
        assert_eq!(wire.receive().await.unwrap().opcode, answer);
        wire
    }

    /// The server may have hung up, which [`Self::receive`] then shows.
    pub async fn send(&mut self, bytes: &[u8]) {
        _ = self.0.write_all(bytes).await;
    }

    /// Sends nothing more, and waits for the server to hang up. Gives what it sent until then.
    pub async fn finish(mut self) -> Vec<u8> {
        _ = self.0.shutdown().await;
        let mut rest = Vec::new();
        _ = timeout(PATIENCE, self.0.read_to_end(&mut rest)).await.expect("a hang-up");
        rest
    }

    /// `None` once the server has closed the connection in good order.
    pub async fn receive(&mut self) -> Option<Reply> {
        let mut header = [0; 9];
        match timeout(PATIENCE, self.0.read_exact(&mut header)).await.expect("a reply") {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return None,
            outcome => outcome.unwrap(),
        };
        let [_, _, high, low, opcode, length @ ..] = header;
        let mut body = vec![0; u32::from_be_bytes(length) as usize];
        timeout(PATIENCE, self.0.read_exact(&mut body)).await.expect("a body").unwrap();
        Some(Reply { stream: i16::from_be_bytes([high, low]), opcode, body })
    }
}
