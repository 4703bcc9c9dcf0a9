use quoit_coordinator::{RequestError, Shortfall};
use quoit_model::Consistency;
use quoit_query::{BatchKind, Batched, Reference, Value, WriteKind};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::native::compression::Compression;
use crate::native::frame::flag;
use crate::native::inbox::Inbox;
use crate::native::request::{Batch, Values};

/// An EXECUTE of the id `0123456789abcdef` that uses every flag.
const EXECUTE_BODY: &[u8] = b"\0\x100123456789abcdef\0\x04\x7f\0\x03\
    \0\x01x\0\0\0\x02hi\0\x01y\xff\xff\xff\xff\0\x01z\xff\xff\xff\xfe\
    \0\0\0\x64\0\0\0\x04page\0\x08\0\0\0\0\0\0\x01\0";

/// An unlogged BATCH of a text and an id, with a serial level and a timestamp.
const BATCH_BODY: &[u8] = b"\x01\0\x02\0\0\0\0\x01q\0\0\
    \x01\0\x100123456789abcdef\0\x02\0\0\0\x02hi\xff\xff\xff\xfe\
    \0\x04\x30\0\x09\0\0\0\0\0\0\x01\0";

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
