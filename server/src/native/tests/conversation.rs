use tokio::time::Instant;

use super::*;
use crate::native::compression::Compression;
use crate::native::frame::flag;
use crate::native::inbox::MAX_BODY_BYTES;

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
