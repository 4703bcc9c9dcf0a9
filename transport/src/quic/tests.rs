//! Real QUIC on loopback.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use futures::future::join_all;
use quinn::Connection;
use tokio::sync::mpsc;
use tokio::time::sleep;
use uuid::Uuid;

use super::handshake::{Hello, StreamHeader};
use super::trust::Trust;
use super::*;
use crate::{CallError, Responder};

/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(60);
const CLUSTER: ClusterId = ClusterId(Uuid::from_u128(7));

struct With<F>(F);

impl<F: Fn(NodeId, Bytes, Responder) + Send + Sync> Handler for With<F> {
    fn handle(&self, from: NodeId, request: Bytes, respond: Responder) {
        self.0(from, request, respond);
    }
}

fn serve(
    node: &QuicNetwork,
    service: Service,
    handle: impl Fn(NodeId, Bytes, Responder) + Send + Sync + 'static,
) {
    node.serve(service, Arc::new(With(handle)));
}

fn id(number: u128) -> NodeId {
    NodeId(Uuid::from_u128(number))
}

fn any_port() -> SocketAddr {
    ([127, 0, 0, 1], 0).into()
}

/// A node in no cluster, which echoes on Discovery and Data.
fn stranger(number: u128, listen: SocketAddr, secret: Option<ClusterSecret>) -> Arc<QuicNetwork> {
    echoing(QuicConfig { id: id(number), listen, secret, versions: Versions::THIS_BUILD })
}

fn echoing(config: QuicConfig) -> Arc<QuicNetwork> {
    let node = QuicNetwork::bind(config).unwrap();
    for service in [Service::Discovery, Service::Data] {
        serve(&node, service, |_, request, respond| respond(&request));
    }
    node
}

fn member(number: u128, listen: SocketAddr) -> Arc<QuicNetwork> {
    let node = stranger(number, listen, None);
    node.set_cluster(CLUSTER);
    node
}

fn pair() -> (Arc<QuicNetwork>, Arc<QuicNetwork>) {
    let (a, b) = (member(1, any_port()), member(2, any_port()));
    a.set_address(id(2), b.local_address());
    b.set_address(id(1), a.local_address());
    (a, b)
}

fn node(number: u128) -> Destination {
    Destination::Node(id(number))
}

fn at(network: &QuicNetwork) -> Destination {
    Destination::Address(network.local_address())
}

/// Sends at once, whether or not the reply is awaited.
fn call(
    from: &QuicNetwork,
    to: Destination,
    service: Service,
    request: &[u8],
) -> impl Future<Output = Result<Bytes, CallError>> + use<> {
    let (sender, reply) = futures::channel::oneshot::channel();
    from.send(to, service, &[request], PATIENCE, Box::new(|reply| drop(sender.send(reply))));
    async { reply.await.unwrap() }
}

async fn ping(from: &QuicNetwork, to: Destination) -> Result<Bytes, CallError> {
    call(from, to, Service::Data, b"ping").await
}

async fn ping_until_answered(from: &QuicNetwork, to: Destination) {
    let retry = async {
        while ping(from, to).await.is_err() {
            sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(PATIENCE, retry).await.unwrap();
}

/// Makes a call that node 2 receives and never answers.
async fn hang(a: &QuicNetwork, b: &QuicNetwork) -> impl Future<Output = CallError> + use<> {
    let (sender, mut arrivals) = mpsc::unbounded_channel();
    serve(b, Service::Admin, move |_, _, _| sender.send(()).unwrap());
    let reply = call(a, node(2), Service::Admin, b"");
    arrivals.recv().await.unwrap();
    async { reply.await.unwrap_err() }
}

#[track_caller]
fn assert_refused(reply: Result<Bytes, CallError>, cause: &str) {
    assert!(matches!(&reply, Err(CallError::Refused(why)) if why.contains(cause)), "{reply:?}");
}

/// A connection on which a test writes whatever it likes.
async fn raw(from: &QuicNetwork, to: &QuicNetwork, after_hello: &[u8]) -> Connection {
    let client = Settings::new(&ClusterSecret::public()).unwrap().client;
    let connecting =
        from.router.endpoint.connect_with(client, to.local_address(), trust::NODE_NAME);
    let connection = connecting.unwrap().await.unwrap();
    let mut hello = Hello { versions: Versions::THIS_BUILD, id: from.local_id(), life: 0 }.encode();
    hello.extend_from_slice(after_hello);
    connection.open_uni().await.unwrap().write_all(&hello).await.unwrap();
    connection
}

fn data_header() -> Vec<u8> {
    StreamHeader { service: Service::Data, cluster: Some(CLUSTER) }.encode()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 8)]
async fn a_large_machine_shares_out_one_peers_bursts() {
    let (a, b) = pair();
    let tasks = Arc::new(parking_lot::Mutex::new(std::collections::HashSet::new()));
    let noted = tasks.clone();
    serve(&b, Service::Data, move |_, request, respond| {
        noted.lock().insert(tokio::task::id());
        respond(&request);
    });
    let burst = |n: u32| call(&a, node(2), Service::Data, &n.to_be_bytes());
    let until_shared = async {
        while tasks.lock().len() < 3 {
            for (reply, n) in join_all((0..1_000).map(burst)).await.into_iter().zip(0u32..) {
                assert_eq!(reply.unwrap()[..], n.to_be_bytes());
            }
        }
    };
    tokio::time::timeout(PATIENCE, until_shared).await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn many_calls_both_ways_get_their_own_replies_in_few_packets() {
    let (a, b) = pair();
    let calls = (0..10_000u32).flat_map(|n| [(&a, 2, n), (&b, 1, !n)]).map(|(from, to, n)| {
        let reply = call(from, node(to), Service::Data, &n.to_be_bytes());
        async move { assert_eq!(reply.await.unwrap(), n.to_be_bytes()[..]) }
    });
    join_all(calls).await;
    let packets = a.router.packets_sent() + b.router.packets_sent();
    assert!(packets < 4_000, "{packets} packets for 40,000 frames");
}

#[tokio::test]
async fn a_handler_learns_who_calls_and_a_node_can_call_itself() {
    let (a, b) = pair();
    serve(&b, Service::Admin, |from, _, respond| respond(from.0.as_bytes()));
    for (from, caller) in [(&a, id(1)), (&b, id(2))] {
        let reply = call(from, at(&b), Service::Admin, b"").await.unwrap();
        assert_eq!(reply, caller.0.as_bytes()[..]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_largest_message_arrives_without_holding_up_gossip_and_a_larger_is_refused() {
    let (a, b) = pair();
    serve(&b, Service::Data, |_, request, respond| respond(&request[request.len() - 3..]));
    serve(&b, Service::Gossip, |_, _, respond| respond(b""));
    serve(&b, Service::Admin, |_, _, respond| respond(&vec![0; MAX_MESSAGE_BYTES + 1]));
    ping(&a, node(2)).await.unwrap();

    let mut message = vec![0; MAX_MESSAGE_BYTES - 3];
    message.extend(b"end");
    let mut large = Box::pin(call(&a, node(2), Service::Data, &message));
    call(&a, node(2), Service::Gossip, b"").await.unwrap();
    assert!(futures::poll!(&mut large).is_pending());
    assert_eq!(large.await.unwrap(), "end");

    message.push(0);
    assert_refused(call(&a, node(2), Service::Data, &message).await, "64 MiB");
    assert_refused(call(&a, node(2), Service::Admin, b"").await, "64 MiB");
}

#[tokio::test]
async fn only_the_same_secret_connects() {
    let secret = |byte| Some(ClusterSecret::new(&[byte; 32]).unwrap());
    let a = stranger(1, any_port(), secret(1));
    for (number, secret, same) in [(2, secret(1), true), (3, secret(2), false), (4, None, false)] {
        let b = stranger(number, any_port(), secret);
        for (from, to) in [(&a, &b), (&b, &a)] {
            match call(from, at(to), Service::Discovery, b"hi").await {
                reply if same => assert_eq!(reply.unwrap(), "hi"),
                reply => assert_refused(reply, "cluster secret"),
            }
        }
    }
    assert!(ClusterSecret::new(&[1; 31]).unwrap_err().to_string().contains("31 bytes"));
}

#[tokio::test]
async fn a_caller_that_trusts_the_node_but_lacks_the_secret_is_refused() {
    let secret = ClusterSecret::new(&[1; 32]).unwrap();
    let (a, b) = (stranger(1, any_port(), Some(secret.clone())), member(2, any_port()));
    let mut tls = Arc::unwrap_or_clone(Trust::new(&secret).unwrap().client);
    let other = Trust::new(&ClusterSecret::public()).unwrap();
    tls.client_auth_cert_resolver = other.client.client_auth_cert_resolver.clone();
    let tls = quinn::crypto::rustls::QuicClientConfig::try_from(tls).unwrap();
    let config = quinn::ClientConfig::new(Arc::new(tls));
    let connecting = b.router.endpoint.connect_with(config, a.local_address(), trust::NODE_NAME);
    let error = connecting.unwrap().await.unwrap().closed().await;
    assert_refused(Err(handshake::explain(&error)), "cluster secret");
}

/// Each letter stands for a line.
fn secret_of(letters: &str) -> ClusterSecret {
    let lines = letters.chars().map(|letter| format!(" {}\r\n\n", letter.to_string().repeat(32)));
    ClusterSecret::new(String::from_iter(lines).as_bytes()).unwrap()
}

#[test]
fn a_secret_is_each_line_of_a_text_or_all_of_other_bytes() {
    let keys = |file: &[u8]| ClusterSecret::new(file).map(|secret| secret.keys("test"));
    assert_eq!(secret_of("ab").keys("test")[1], keys(&[b'b'; 32]).unwrap()[0]);
    assert_eq!(keys(&b"\xff\n".repeat(16)).unwrap().len(), 1);
    assert_eq!(keys(b" \n"), Err(SecretError::TooShort(0)));
    assert_eq!(keys(&[&[b'a'; 32][..], b"\nshort"].concat()), Err(SecretError::TooShort(5)));
}

#[tokio::test]
async fn rotating_the_secret_fails_no_call_and_shuts_out_the_old_one() {
    let start = |number| {
        let network = stranger(number, any_port(), Some(secret_of("a")));
        network.set_cluster(CLUSTER);
        network
    };
    for order in [[0, 1], [1, 0]] {
        let (nodes, intruder) = ([start(1), start(2)], start(3));
        let [a, b] = &nodes;
        ping(a, at(b)).await.unwrap();
        ping(&intruder, at(b)).await.unwrap();
        let set_everywhere = async |letters| {
            for index in order {
                nodes[index].set_secret(secret_of(letters)).unwrap();
                ping(a, node(2)).await.unwrap();
                ping(b, node(1)).await.unwrap();
            }
        };
        set_everywhere("ab").await;
        set_everywhere("ba").await;
        let new = Some([Trust::new(&secret_of("b")).unwrap().own(); 2]);
        let renewed = async {
            while [a.router.signers_toward(id(2)), b.router.signers_toward(id(1))] != [new; 2] {
                sleep(Duration::from_millis(5)).await;
            }
        };
        tokio::time::timeout(PATIENCE, renewed).await.unwrap();

        let mut unanswered = Box::pin(hang(a, b).await);
        set_everywhere("b").await;
        assert!(futures::poll!(&mut unanswered).is_pending());
        assert_refused(ping(&intruder, at(b)).await, "cluster secret");
        assert_refused(ping(b, at(&intruder)).await, "cluster secret");
    }
}

#[tokio::test]
async fn only_discovery_is_open_until_both_are_in_one_cluster() {
    let (a, b) = (member(1, any_port()), stranger(2, any_port(), None));
    assert_eq!(call(&b, at(&a), Service::Discovery, b"hi").await.unwrap(), "hi");
    assert_eq!(ping(&a, node(2)).await, Err(Rejection::NoCluster.into()));
    assert_eq!(ping(&b, node(1)).await, Err(Rejection::NoCluster.into()));
    b.set_cluster(CLUSTER);
    assert_eq!(ping(&a, node(2)).await.unwrap(), "ping");
    assert_eq!(ping(&b, node(1)).await.unwrap(), "ping");
    assert_eq!(call(&a, node(2), Service::Admin, b"").await, Err(Rejection::NotServed.into()));

    let c = stranger(3, any_port(), None);
    c.set_cluster(ClusterId(Uuid::from_u128(8)));
    assert_refused(ping(&c, at(&a)).await, "another cluster");
    assert_eq!(call(&c, at(&a), Service::Discovery, b"hi").await.unwrap(), "hi");
}

#[tokio::test]
async fn a_request_never_reaches_another_node_at_the_address() {
    let (a, b) = pair();
    a.set_address(id(3), b.local_address());
    for _before_and_after_connecting in 0..2 {
        let error = ping(&a, node(3)).await.unwrap_err();
        assert_eq!(error, CallError::unreachable("another node is at its address"));
    }
}

#[tokio::test]
async fn a_restart_in_place_resets_the_old_connection() {
    let (a, b) = pair();
    let (pending, address) = (hang(&a, &b).await, b.local_address());
    drop(b);
    let _b = member(2, address);
    ping_until_answered(&a, node(2)).await;
    assert_eq!(pending.await, CallError::unreachable("it has restarted"));
}

#[tokio::test]
async fn a_restart_elsewhere_retires_the_old_connection_whoever_dials() {
    for it_dials in [true, false] {
        let (a, b) = pair();
        let pending = hang(&a, &b).await;
        b.set_isolated(true);
        let b = member(2, any_port());
        if it_dials {
            ping(&b, at(&a)).await.unwrap();
        } else {
            a.set_address(id(2), b.local_address());
        }
        assert_eq!(pending.await, CallError::unreachable("the connection was closed"));
        assert_eq!(ping(&a, node(2)).await.unwrap(), "ping");
    }
}

#[tokio::test]
async fn shutdown_tells_peers_drops_handlers_and_frees_the_port() {
    let (a, b) = pair();
    let pending = hang(&a, &b).await;
    let cycle = b.clone();
    serve(&b, Service::Gossip, move |_, _, respond| respond(cycle.local_id().0.as_bytes()));
    let (listen, versions) = (b.local_address(), Versions::THIS_BUILD);
    let taken = QuicNetwork::bind(QuicConfig { id: id(3), listen, secret: None, versions });
    assert!(matches!(taken, Err(BindError::AddressInUse(_))));

    b.shutdown().await;
    let _again = member(2, b.local_address());
    assert_eq!(Arc::strong_count(&b), 1);
    assert_eq!(pending.await, Goodbye::Stopping.into());
    assert!(matches!(ping(&b, node(1)).await, Err(CallError::Unreachable(_))));
    ping_until_answered(&a, node(2)).await;
}

#[tokio::test(start_paused = true)]
async fn calls_to_an_isolated_node_time_out_then_fail_at_once_until_it_is_back() {
    let (a, b) = pair();
    b.set_isolated(true);
    let hasty = (&*a as &dyn Network).call(node(2), Service::Data, &[], Duration::from_millis(10));
    assert_eq!(hasty.await, Err(CallError::TimedOut));
    assert!(ping(&a, node(2)).await.unwrap_err().to_string().contains("nothing answers"));
    assert!(futures::poll!(Box::pin(ping(&a, node(2)))).is_ready());
    b.set_isolated(false);
    ping_until_answered(&a, node(2)).await;
}

#[tokio::test]
async fn calls_past_the_limits_are_refused_whether_or_not_connected() {
    let megabyte = vec![0; 1 << 20];
    for connected in [false, true] {
        for (request, limit) in [(&megabyte[..], 32), (&[], calls::MAX_CALLS)] {
            let (a, _b) = pair();
            if connected {
                ping(&a, node(2)).await.unwrap();
            }
            for _ in 0..limit {
                a.send(node(2), Service::Data, &[request], PATIENCE, Box::new(drop));
            }
            assert_eq!(ping(&a, node(2)).await, Err(CallError::Overloaded));
        }
    }
}

fn speaking(number: u128, lowest: u16, highest: u16) -> Arc<QuicNetwork> {
    let versions = Versions::new(lowest, highest);
    echoing(QuicConfig { id: id(number), listen: any_port(), secret: None, versions })
}

#[tokio::test]
async fn both_ends_agree_on_the_highest_version_that_they_share() {
    for (lowest, highest, agreed) in [(1, 2, 2), (3, 5, 3), (1, 9, 3)] {
        let (a, b) = (speaking(1, 2, 3), speaking(2, lowest, highest));
        assert_eq!(call(&a, at(&b), Service::Discovery, b"hi").await.unwrap(), "hi");
        assert_eq!(a.router.version_toward(id(2)), Some(agreed));
        assert_eq!(b.router.version_toward(id(1)), Some(agreed));
    }
}

#[tokio::test]
async fn nodes_that_share_no_version_are_told_both_ranges() {
    let (old, new) = (speaking(1, 1, 1), speaking(2, 2, 3));
    let reply = call(&old, at(&new), Service::Discovery, b"").await;
    assert_refused(reply, "speaks versions 2 to 3 of the node protocol, and this node version 1:");
    let reply = call(&new, at(&old), Service::Discovery, b"").await;
    assert_refused(reply, "speaks version 1 of the node protocol, and this node versions 2 to 3:");
}

#[tokio::test]
async fn the_goodbye_alone_names_both_ranges() {
    let (a, b) = (member(1, any_port()), speaking(2, 100, 101));
    let error = raw(&a, &b, &[]).await.closed().await;
    let both = format!("100 to 101 of the node protocol, and this node {}:", Versions::THIS_BUILD);
    assert_refused(Err(handshake::explain(&error)), &both);
}

#[tokio::test]
async fn fields_that_a_later_release_adds_to_its_hello_are_skipped() {
    let (a, b) = pair();
    let connection = raw(&a, &b, b"a later field").await;
    let (mut stream, replies) = connection.open_bi().await.unwrap();
    let mut bytes = data_header();
    frame::append(&mut bytes, 0, Ok(()), &[b"ping"]);
    stream.write_all(&bytes).await.unwrap();
    frame::FrameReader::new(replies).fill().await.unwrap();
}

#[test]
fn the_opening_of_a_hello_never_changes() {
    let hello = Hello { versions: Versions::new(1, 2), id: id(3), life: 4 };
    assert_eq!(hello.encode(), [&[0, 1, 0, 2][..], &[0; 15], &[3], &[0; 7], &[4]].concat());
}

#[tokio::test]
async fn a_malformed_stream_costs_only_its_connection() {
    let (a, b) = pair();
    let rogue = member(3, any_port());
    let frame = |length: u32, status: u8| {
        [&data_header()[..], &length.to_be_bytes(), &[0; 8], &[status]].concat()
    };
    for bytes in [vec![u8::MAX; 18], frame(u32::MAX, 0), frame(0, 200), frame(0, 1)] {
        let connection = raw(&rogue, &b, &[]).await;
        let (mut stream, _replies) = connection.open_bi().await.unwrap();
        stream.write_all(&bytes).await.unwrap();
        assert_eq!(Goodbye::heard_in(&connection.closed().await), Some(Goodbye::Malformed));
        assert_eq!(ping(&a, node(2)).await.unwrap(), "ping");
    }
}

#[tokio::test]
async fn a_peer_that_does_not_read_its_replies_is_not_read() {
    const REQUESTS: usize = 40;
    let (a, b) = pair();
    let handled = Arc::new(AtomicUsize::new(0));
    let count = handled.clone();
    serve(&b, Service::Data, move |_, _, respond| {
        count.fetch_add(1, Relaxed);
        respond(&vec![0; 1 << 20]);
    });
    let connection = raw(&a, &b, &[]).await;
    let (mut stream, replies) = connection.open_bi().await.unwrap();
    let mut bytes = data_header();
    (0..REQUESTS).for_each(|call| frame::append(&mut bytes, call as u64, Ok(()), &[]));
    stream.write_all(&bytes).await.unwrap();

    let (mut replies, mut received) = (frame::FrameReader::new(replies), 0);
    while received < REQUESTS {
        replies.fill().await.unwrap();
        while replies.next().unwrap().is_some() {
            received += 1;
        }
        assert!(handled.load(Relaxed) <= received + 8);
    }
}
