mod composite;
mod moments;
mod numbers;

use std::cmp::Ordering;

use bigdecimal::BigDecimal;
use bigdecimal::num_bigint::BigInt;
use rand::prelude::*;
use uuid::Uuid;

use super::*;
use crate::encoding::Reader;
use crate::key::Key;
use crate::schema::Order;

const KEY_TYPES: &str = "ascii bigint blob boolean date decimal double float inet int smallint \
    text time timestamp timeuuid tinyint uuid varint";

fn key_types() -> impl Iterator<Item = Type> {
    KEY_TYPES.split(' ').map(|name| Type::scalar(name).unwrap())
}

/// Draws from few bytes, so that values often tie, share prefixes and sit at the edges.
fn random_bytes(rng: &mut StdRng, length: usize) -> Vec<u8> {
    (0..length)
        .map(|_| *[0, 0, 1, 10, 0x10, 100, 0x7f, 0x80, 0xf8, 0xff].choose(rng).unwrap())
        .collect()
}

fn random_value(rng: &mut StdRng, kind: &Type) -> Vec<u8> {
    loop {
        let length = *[0, 1, 2, 3, 4, 16, 126, 127, 128].choose(rng).unwrap();
        let length = kind.width().filter(|_| length > 0).unwrap_or(length);
        let mut value = random_bytes(rng, length);
        if *kind == Type::Decimal && length > 0 {
            value.splice(..0, rng.random_range(-2..3i32).to_be_bytes());
        }
        if kind.validate(&value).is_ok() {
            return value;
        }
    }
}

/// Cassandra's order, from what the values mean.
fn compare(kind: &Type, a: &[u8], b: &[u8]) -> Ordering {
    fn by<T: Ord>(a: &[u8], b: &[u8], meaning: impl Fn(&[u8]) -> T) -> Ordering {
        meaning(a).cmp(&meaning(b))
    }
    let float = |value: &[u8]| match value.try_into() {
        Ok(bytes) => f64::from_be_bytes(bytes),
        Err(_) => f32::from_be_bytes(value.try_into().unwrap()).into(),
    };
    let ticks = |value: &[u8]| {
        let uuid = Uuid::from_slice(value).unwrap();
        uuid.get_timestamp().filter(|_| value[6] >> 4 == 1).map(|time| time.to_gregorian().0)
    };
    match kind {
        _ if a.is_empty() || b.is_empty() => a.len().cmp(&b.len()),
        _ if kind.is_composite() => composite::compare_parts(kind, a, b),
        Type::TinyInt
        | Type::SmallInt
        | Type::Int
        | Type::BigInt
        | Type::Timestamp
        | Type::VarInt => by(a, b, BigInt::from_signed_bytes_be),
        Type::Decimal => by(a, b, |value| {
            let (scale, unscaled) = value.split_first_chunk().unwrap();
            BigDecimal::new(
                BigInt::from_signed_bytes_be(unscaled),
                i32::from_be_bytes(*scale).into(),
            )
        }),
        Type::Float | Type::Double => match (float(a), float(b)) {
            (a, b) if a.is_nan() || b.is_nan() => a.is_nan().cmp(&b.is_nan()),
            (a, b) => a.total_cmp(&b),
        },
        Type::Boolean => by(a, b, |value| value[0] != 0),
        Type::Uuid => by(a, b, |value| (value[6] >> 4, ticks(value), value.to_vec())),
        Type::TimeUuid => {
            by(a, b, |value| (ticks(value), Vec::from_iter(value.iter().map(|&b| b as i8))))
        }
        _ => a.cmp(b),
    }
}

fn check_sortable(kind: &Type, order: Order, values: &[Vec<u8>; 2]) {
    let [a, b] = values.each_ref().map(|value| {
        let mut key = Key::from(&[][..]);
        let is_exact = push_sortable(&mut key, kind, order, value);
        assert!((0x20..0xff).contains(&key[0]));
        let (mut reader, mut back) = (Reader(&key), Vec::new());
        take_sortable(&mut reader, kind, order, &mut back).unwrap();
        assert!(reader.is_empty());
        assert_eq!(is_exact, back == *value, "{kind} {value:?}");
        assert!(compare(kind, &back, value).is_eq(), "{kind} {value:?}");
        key
    });
    let actual = if order == Order::Ascending { a.cmp(&b) } else { b.cmp(&a) };
    assert_eq!(actual, compare(kind, &values[0], &values[1]), "{kind} {values:?}");
    assert!(a == b || !a.starts_with(&b), "{kind} {values:?}");
}

#[test]
fn sortable_values_keep_their_order_and_come_back() {
    let rng = &mut StdRng::seed_from_u64(1);
    for (kind, order) in
        key_types().flat_map(|kind| [(kind.clone(), Order::Ascending), (kind, Order::Descending)])
    {
        for _ in 0..1500 {
            check_sortable(&kind, order, &[(); 2].map(|()| random_value(rng, &kind)));
        }
    }
}

#[test]
fn nonsense_never_panics() {
    let rng = &mut StdRng::seed_from_u64(2);
    let samples =
        ["-2024-02-29 13:30:54.234+01:00", "P0001-02-03T04:05:06", "1y2mo3µs", "-1.5e10", "0xff"];
    let list = Type::List { element: Type::Duration.into(), frozen: false };
    for kind in key_types().chain([Type::Duration, list]) {
        for _ in 0..1000 {
            let mut text: Vec<char> = samples.choose(rng).unwrap().chars().collect();
            let at = rng.random_range(0..text.len());
            let repeats = *[0, 1, 8, 20].choose(rng).unwrap();
            text.splice(at..=at, vec![*['9', '-', ':', 'é', 'T'].choose(rng).unwrap(); repeats]);
            if let Ok(value) = kind.parse(&String::from_iter(text)) {
                assert_eq!(kind.validate(&value), Ok(()));
            }
            let bytes = [&[0x40][..], &random_bytes(rng, at)].concat();
            let _ = kind.validate(&bytes[1..]);
            let _ = take_sortable(&mut Reader(&bytes), &kind, Order::Ascending, &mut Vec::new());
        }
    }
}

#[test]
fn literals() {
    let cases = [
        ("timestamp", "1970-1-2 0:01", Some("0x0000000005274660")),
        ("timestamp", "1970-01-01T01:00:00.0019+01", Some("0x0000000000000001")),
        ("timestamp", "1970-01-01 -0001", Some("0x000000000000ea60")),
        ("timestamp", "1970-01-01 03", None),
        ("timestamp", "1970-01-01 01:00 Europe/Paris", Some("0x0000000000000000")),
        ("timestamp", "1969-12-31 16:00 PST", Some("0x0000000000000000")),
        ("timestamp", "1970-01-01 IST", None),
        ("timestamp", "2023-02-29 10:00", None),
        ("timestamp", "2024-04-31", None),
        ("date", "1970-01-02", Some("0x80000001")),
        ("date", "-5877641-06-23", Some("0x00000000")),
        ("date", "2023-02-29", None),
        ("time", "0:0:1.5", Some("0x0000000059682f00")),
        ("time", "86400000000000", None),
        ("duration", "1y2d128ns", Some("0x18048100")),
        ("duration", "-P1Y2D", Some("0x170300")),
        ("duration", "P0000-01-00T00:00:01", Some("0x0200f077359400")),
        ("duration", "9223372036854775807ns", Some("0x0000fffffffffffffffffe")),
        ("duration", "1m1h", None),
        ("decimal", "1.00", Some("0x0000000264")),
        ("decimal", "1e3", Some("0xfffffffd01")),
        ("varint", "128", Some("0x0080")),
        ("tinyint", "128", None),
        ("inet", "::ffff:1.2.3.4", Some("0x01020304")),
        ("ascii", "é", None),
        ("timeuuid", "123e4567-e89b-42d3-a456-426614174000", None),
    ];
    for (kind, text, hex) in cases {
        let expected = hex.map(|hex| Type::Blob.parse(hex).unwrap());
        assert_eq!(Type::scalar(kind).unwrap().parse(text).ok(), expected, "{kind} {text}");
    }
}

#[test]
fn timeuuids_bound_their_millisecond() {
    assert_eq!(
        Uuid::from_bytes(timeuuid::first_of(0)).to_string(),
        "13814000-1dd2-11b2-8080-808080808080"
    );
    for millis in [-1, 0, 1_700_000_000_123] {
        let bounds = [timeuuid::first_of(millis), timeuuid::last_of(millis)];
        assert_eq!(bounds.map(timeuuid::unix_millis), [millis; 2]);
    }
}

#[test]
fn composite_keys_and_collections_come_apart() {
    let values: [&[u8]; 2] = [b"ab", b""];
    let key = partition_key(&values).unwrap();
    assert_eq!(&key[..], b"\0\x02ab\0\0\0\0");
    assert_eq!(split_partition_key(&key, 2).unwrap()[..], values);
    assert!(partition_key(&[vec![0; 65_536]]).is_err());
    assert_eq!(list_elements(&serialize_list(values)).unwrap(), values);

    let map = Type::Map { key: Type::Text.into(), value: Type::Int.into(), frozen: true };
    assert_eq!(map.to_string(), "frozen<map<text, int>>");
    assert!(map.validate(&serialize_map([("a", [0; 4])])).is_ok());
    assert!(map.validate(&serialize_map([("a", [0; 3])])).is_err());
}
