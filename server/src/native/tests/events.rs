use quoit_model::{NodeId, Token};

use super::*;
use crate::native::events::{Event, Host, node_events};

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
