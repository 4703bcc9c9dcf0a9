//! Bad input costs at most its own connection.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::cluster::Cluster;
use crate::wire::{ERROR, QUERY, RESULT, Wire, frame, header, query};

const PROTOCOL_ERROR: u32 = 0x000a;
const SYNTAX_ERROR: u32 = 0x2000;
const INVALID: u32 = 0x2200;

const SELECT: &str = "SELECT v FROM test.t WHERE id = 1";

async fn one_node() -> Cluster {
    Cluster::with_tables(1, 1, &["t (id int PRIMARY KEY, v text)"]).await
}

/// The code and the message of the error that these bytes get.
async fn refusal(wire: &mut Wire, bytes: &[u8]) -> (u32, String) {
    wire.send(bytes).await;
    let reply = wire.receive().await.expect("an error");
    assert_eq!(reply.opcode, ERROR, "{reply:?}");
    let code = u32::from_be_bytes(*reply.body.first_chunk().unwrap());
    (code, String::from_utf8_lossy(&reply.body[6..]).into_owned())
}

async fn assert_serves(wire: &mut Wire) {
    wire.send(&query(77, SELECT)).await;
    let reply = wire.receive().await.expect("a result");
    assert_eq!((reply.stream, reply.opcode), (77, RESULT), "{reply:?}");
}

#[tokio::test]
async fn bad_frames_leave_other_connections_alone() {
    let cluster = one_node().await;
    let open = async || Wire::open(cluster.address(0)).await;
    let (mut bystander, whole) = (open().await, query(1, SELECT));

    let mut stalled = open().await;
    stalled.send(&whole[..20]).await;
    for length in [1, 8, 9, whole.len() - 1] {
        let mut truncated = open().await;
        truncated.send(&whole[..length]).await;
        assert_eq!(truncated.finish().await, b"");
    }

    let (code, message) = refusal(&mut open().await, &header(1, QUERY, 1 << 30)).await;
    assert_eq!(code, INVALID, "{message}");
    for nonsense in [frame(1, 0x7f, b""), frame(1, QUERY, b"\x7f\xff\xff\xff")] {
        let (code, message) = refusal(&mut open().await, &nonsense).await;
        assert_eq!(code, PROTOCOL_ERROR, "{message}");
    }

    let mut random = StdRng::seed_from_u64(6);
    for _ in 0..200 {
        let (mut mangled, mut wire) = (whole.clone(), open().await);
        for _ in 0..random.random_range(1..4) {
            mangled[random.random_range(..whole.len())] = random.random();
        }
        wire.send(&mangled).await;
        wire.finish().await;
        assert_serves(&mut bystander).await;
    }

    stalled.send(&whole[20..]).await;
    assert_eq!(stalled.receive().await.unwrap().opcode, RESULT);
}

#[tokio::test]
async fn a_syntax_error_says_where_and_what_was_expected() {
    let cluster = one_node().await;
    let mut wire = Wire::open(cluster.address(0)).await;
    let (code, message) = refusal(&mut wire, &query(1, "INSERT\n  ONTO test.t")).await;
    assert_eq!(code, SYNTAX_ERROR);
    assert_eq!(message, "line 2:2 expected INTO, found 'ONTO'");
    assert_serves(&mut wire).await;
}
