//! The HTTP door, by hand and by curl.

mod admin;
mod bulk;
mod guards;
mod inspect;
mod manual;
mod monitoring;
mod outcomes;
mod values;

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::cluster::Cluster;
use crate::support::PATIENCE;

/// Of the table `test.t`.
const ROWS: &str = "/v1/keyspaces/test/tables/t/rows";

/// A node's HTTP address.
pub struct Http(String);

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Http {
    pub fn of(cluster: &Cluster, node: usize) -> Self {
        Self(format!("{}:9080", cluster.host(node)))
    }

    /// Sends the start of a request. With HTTP/1.0, a reply is never in chunks.
    pub fn begin(&self, line: &str, headers: &[&str]) -> TcpStream {
        let has_host = headers.iter().any(|header| header.starts_with("Host"));
        let host = if has_host { String::new() } else { format!("Host: {}\r\n", self.0) };
        let headers = String::from_iter(headers.iter().map(|header| format!("{header}\r\n")));
        let version = if headers.contains("chunked") { "1.1" } else { "1.0" };
        self.connect(format!("{line} HTTP/{version}\r\n{host}{headers}\r\n"))
    }

    fn connect(&self, bytes: impl AsRef<[u8]>) -> TcpStream {
        let mut stream = TcpStream::connect(&self.0).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        _ = stream.write_all(bytes.as_ref());
        stream
    }

    pub fn send(&self, line: &str, headers: &[&str], body: impl AsRef<[u8]>) -> Reply {
        let length = format!("Content-Length: {}", body.as_ref().len());
        let mut stream = self.begin(line, &[headers, &[&length]].concat());
        _ = stream.write_all(body.as_ref());
        Reply::read(stream)
    }

    /// `path` follows [`ROWS`].
    fn rows(&self, method: &str, path: &str, body: &str) -> Reply {
        self.send(&format!("{method} {ROWS}{path}"), &[], body)
    }

    fn cql(&self, query: &str) -> Reply {
        self.send("POST /v1/cql", &[], json!({"query": query}).to_string())
    }

    fn count(&self) -> Value {
        self.cql("SELECT count(*) FROM test.t").json()["rows"][0]["count"].clone()
    }
}

impl Reply {
    pub fn read(mut stream: TcpStream) -> Self {
        let mut bytes = Vec::new();
        // A reset may follow the reply, if the node had no use for the rest of the request.
        _ = stream.read_to_end(&mut bytes);
        let text = String::from_utf8(bytes).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("a reply");
        Self { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }

    #[track_caller]
    pub fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.body);
        self
    }

    #[track_caller]
    pub fn fails(self, status: u16, code: &str) -> Value {
        assert!(self.head.contains("application/problem+json"), "{self:?}");
        assert_eq!((self.status, &self.json()["code"]), (status, &json!(code)), "{}", self.body);
        self.json()
    }
}

fn encode(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}
