//! Logging in at each door, and secrets that change while nodes run.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::cluster::Cluster;
use crate::support::{ADMIN_PASSWORD, Process, wait_until};
use crate::wire::{ERROR, RESULT, START, STARTUP, Wire, frame, query};

const AUTHENTICATE: u8 = 0x03;
const PREPARE: u8 = 0x09;
const REGISTER: u8 = 0x0b;
const AUTH_RESPONSE: u8 = 0x0f;
const AUTH_SUCCESS: u8 = 0x10;
const PROTOCOL_ERROR: u32 = 0x000a;
const BAD_CREDENTIALS: u32 = 0x0100;

const SELECT: &str = "SELECT key FROM system.local";

fn plain(message: &str) -> Vec<u8> {
    frame(1, AUTH_RESPONSE, &[&(message.len() as u32).to_be_bytes(), message.as_bytes()].concat())
}

async fn ask(wire: &mut Wire, bytes: &[u8]) -> (u8, Vec<u8>) {
    wire.send(bytes).await;
    wire.receive().await.map(|reply| (reply.opcode, reply.body)).expect("a reply")
}

async fn error_of(wire: &mut Wire, bytes: &[u8]) -> u32 {
    let (opcode, body) = ask(wire, bytes).await;
    assert_eq!(opcode, ERROR);
    u32::from_be_bytes(*body.first_chunk().unwrap())
}

/// One connection for each node, as a proxy would keep.
struct Web(reqwest::Client, [String; 2]);

#[derive(Clone, Copy)]
enum Proof<'a> {
    Basic(&'a str, &'a str),
    Bearer(&'a str),
}
use Proof::{Basic, Bearer};

impl Web {
    fn of(cluster: &Cluster) -> Self {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Self(client, [0, 1].map(|node| format!("http://{}:9080", cluster.host(node))))
    }

    async fn send(request: reqwest::RequestBuilder, proof: Proof<'_>) -> (u16, Value) {
        let reply = match proof {
            Basic(name, password) => request.basic_auth(name, Some(password)),
            Bearer(token) => request.bearer_auth(token),
        };
        let reply = reply.send().await.unwrap();
        (reply.status().into(), serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap())
    }

    async fn status(&self, node: usize, proof: Proof<'_>) -> u16 {
        Self::send(self.0.get(format!("{}/v1/keyspaces", self.1[node])), proof).await.0
    }

    async fn token(&self, proof: Proof<'_>) -> Option<String> {
        let (_, body) = Self::send(self.0.post(format!("{}/v1/token", self.1[0])), proof).await;
        body["token"].as_str().map(Into::into)
    }

    async fn wait_for(&self, status: u16, node: usize, proof: Proof<'_>) {
        let what = format!("node {node} answers {status}");
        wait_until(&what, async || self.status(node, proof).await == status).await;
    }
}

#[tokio::test]
async fn a_native_client_can_do_nothing_until_it_has_logged_in() {
    let cluster = Cluster::with_accounts(1);
    let mut node = Process::spawn(&mut cluster.command(0));
    node.ready().await;
    let mut admin = cluster.client(0).await;
    admin.execute("CREATE ROLE barred WITH PASSWORD = 'sesame'").await.unwrap();

    let wire = &mut Wire::connect(cluster.address(0)).await;
    let (opcode, class) = ask(wire, &frame(0, STARTUP, START)).await;
    assert_eq!(opcode, AUTHENTICATE);
    assert_eq!(&class[2..], b"org.apache.cassandra.auth.PasswordAuthenticator");
    for message in ["\0admin\0guess", "\0sesame\0guess", "\0barred\0sesame", "\0admin", ""] {
        assert_eq!(error_of(wire, &plain(message)).await, BAD_CREDENTIALS, "{message:?}");
    }
    let proxied = plain(&format!("barred\0admin\0{ADMIN_PASSWORD}"));
    assert_eq!(error_of(wire, &proxied).await, BAD_CREDENTIALS);
    let register = frame(1, REGISTER, b"\0\x01\0\x0dSCHEMA_CHANGE");
    for request in [query(1, SELECT), frame(1, PREPARE, b"\0\0\0\x01x"), register] {
        assert_eq!(error_of(wire, &request).await, PROTOCOL_ERROR);
    }
    let right = plain(&format!("\0admin\0{ADMIN_PASSWORD}"));
    assert_eq!(ask(wire, &right).await.0, AUTH_SUCCESS);
    assert_eq!(ask(wire, &query(1, &format!("{SELECT:60000}"))).await.0, RESULT);
    assert_eq!(error_of(wire, &right).await, PROTOCOL_ERROR);

    let log = node.output();
    assert!(log.contains(r#"event="login" who="admin""#) && log.contains("wrong password"));
    assert!(!["guess", "sesame", ADMIN_PASSWORD].iter().any(|secret| log.contains(secret)));

    let url = format!("http://{}:9080/v1/keyspaces", cluster.host(0));
    let curl = Process::spawn(Command::new("curl").args(["-si", "--noproxy", "*", &url]));
    assert!(curl.success().await.contains("www-authenticate: Bearer"));
}

#[tokio::test]
async fn a_token_works_on_any_node_until_its_role_or_its_password_goes() {
    let mut cluster = Cluster::with_accounts(2);
    cluster.start_all().await;
    let (web, mut admin) = (Web::of(&cluster), cluster.client(0).await);
    // Of `a:b`, at the least cost.
    let create = "CREATE ROLE ann WITH LOGIN = true AND HASHED PASSWORD = '$2b$04$abcdefghijklmnopqrstuuIQ9AyrP6qHpzJiEKQ5zxtEz3TPNwuMe'";
    admin.execute(create).await.unwrap();
    let ann = Basic("ann", "a:b");
    let token = web.token(ann).await.unwrap();
    web.wait_for(200, 1, Bearer(&token)).await;
    assert_eq!(web.token(Bearer(&token)).await, None);
    for wrong in [Basic("ann", "a"), Basic("admin", "a:b"), Bearer(&token[1..])] {
        assert_eq!([web.status(0, ann).await, web.status(0, wrong).await], [200, 401]);
    }

    // The same name and the same hash, but not the same role.
    admin.execute("DROP ROLE ann").await.unwrap();
    admin.execute(create).await.unwrap();
    web.wait_for(401, 1, Bearer(&token)).await;
    assert_eq!(web.status(0, Bearer(&token)).await, 401);

    let token = web.token(ann).await.unwrap();
    web.wait_for(200, 1, Bearer(&token)).await;
    admin.execute("ALTER ROLE ann WITH PASSWORD = 'new'").await.unwrap();
    web.wait_for(401, 1, Bearer(&token)).await;
    assert_eq!([web.status(0, ann).await, web.status(0, Basic("ann", "new")).await], [401, 200]);
}

#[tokio::test]
async fn the_password_and_the_secret_change_while_nodes_run() {
    let cluster = Cluster::with_accounts(1);
    let mut node = Process::spawn(&mut cluster.command(0));
    node.ready().await;
    let (web, old) = (Web::of(&cluster), Basic("admin", ADMIN_PASSWORD));
    let token = web.token(old).await.unwrap();
    assert_eq!(web.status(0, Bearer(&token)).await, 200);

    fs::write(cluster.path("admin-password"), "\n").unwrap();
    fs::write(cluster.path("cluster-secret"), "another secret, which is long enough").unwrap();
    web.wait_for(401, 0, Bearer(&token)).await;
    wait_until("it warns", async || node.output().contains("it is empty")).await;
    assert_eq!([web.status(0, Basic("admin", "")).await, web.status(0, old).await], [401, 200]);

    fs::write(cluster.path("admin-password"), "new\r\n").unwrap();
    web.wait_for(401, 0, old).await;
    assert_eq!(web.status(0, Basic("admin", "new")).await, 200);
    // It has only the new secret.
    cluster.spawn_joiner(1).ready().await;
}
