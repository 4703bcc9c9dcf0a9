//! Random nested types, and their values.

use super::*;
use crate::value::json::{from_exact_json, from_json, put_exact_json, to_json};

fn random_type(rng: &mut StdRng, depth: usize) -> Type {
    let choice = if depth == 0 { 6 } else { rng.random_range(0..7) };
    let mut part = || random_type(rng, depth - 1).freeze();
    match choice {
        0 => Type::list(part()),
        1 => Type::set(part()),
        2 => Type::map(part(), part()),
        3 => Type::Tuple([part(), part()].into()),
        4 => Type::Vector { element: part().into(), dimension: 2 },
        5 => {
            let fields = ["a", "B"].map(|name| Field { name: name.into(), kind: part() }).into();
            let definition = UserType { keyspace: "k".into(), name: "u".into(), fields }.into();
            Type::User { definition, frozen: true }
        }
        _ => key_types().choose(rng).unwrap(),
    }
}

fn random_nested(rng: &mut StdRng, kind: &Type) -> Vec<u8> {
    if !kind.is_composite() {
        return random_value(rng, kind);
    }
    loop {
        let count = rng.random_range(0..3) * if let Type::Map { .. } = kind { 2 } else { 1 };
        let part = |kind| rng.random_bool(0.9).then(|| random_nested(rng, kind));
        let parts: Vec<_> = kind.part_types().take(count).map(part).collect();
        if let Ok(value) = kind.pack(&parts) {
            return value;
        }
    }
}

/// Part by part. Null comes first, and nulls at the end do not count.
pub(super) fn compare_parts(kind: &Type, a: &[u8], b: &[u8]) -> Ordering {
    let [a, b] = [a, b].map(|value| kind.split(value).unwrap());
    let orders = kind.part_types().take(a.len().max(b.len())).enumerate().map(|(index, kind)| {
        match [&a, &b].map(|parts| parts.get(index).copied().flatten()) {
            [Some(a), Some(b)] => compare(kind, a, b),
            [a, b] => a.is_some().cmp(&b.is_some()),
        }
    });
    orders.fold(Ordering::Equal, Ordering::then)
}

#[test]
fn nested_values_keep_their_order_and_come_back() {
    let rng = &mut StdRng::seed_from_u64(3);
    for _ in 0..3000 {
        let kind = random_type(rng, 2);
        let values = [(); 2].map(|()| random_nested(rng, &kind));
        assert_eq!(kind.canonical(&values[0]).unwrap(), values[0], "{kind}");
        check_sortable(&kind, *[Order::Ascending, Order::Descending].choose(rng).unwrap(), &values);
    }
}

#[test]
fn bound_sets_and_maps_are_put_in_order_at_any_depth() {
    let set = |numbers: &[i32]| serialize_list(numbers.iter().map(|number| number.to_be_bytes()));
    let kind = Type::map(Type::Text, Type::set(Type::Int).freeze());
    let given = serialize_map([("b", set(&[7])), ("a", set(&[2, -1, 2])), ("b", set(&[]))]);
    let canonical = serialize_map([("a", set(&[-1, 2])), ("b", set(&[]))]);
    assert_eq!(kind.canonical(&given).unwrap(), canonical);
}

#[test]
fn a_type_that_doubles_at_each_level_is_refused() {
    let double = |kind: Type, _| Type::Tuple([kind.clone(), kind].into());
    assert_eq!((0..3).fold(Type::Int, double).size(), Ok(15));
    assert!((0..30).fold(Type::Int, double).size().is_err());
    assert!((0..40).fold(Type::Int, |kind, _| Type::list(kind)).size().is_err());
}

fn mutate<T: Clone>(rng: &mut StdRng, items: &mut Vec<T>, grafts: &[T]) {
    let start = rng.random_range(0..=items.len());
    let cut = start..items.len().min(start + rng.random_range(0..3));
    let repeats = *[0, 1, 1, 2, 12].choose(rng).unwrap();
    items.splice(cut, vec![grafts.choose(rng).unwrap().clone(); repeats]);
}

#[test]
fn mutated_values_are_refused_or_safe_to_use() {
    let rng = &mut StdRng::seed_from_u64(4);
    let mut accepted = 0;
    for _ in 0..6000 {
        let kind = random_type(rng, 2);
        let mut value = random_nested(rng, &kind);
        let mut key = sortable(&kind, &value).to_vec();
        mutate(rng, &mut key, &[0, 0x38, 0x3e, 0x3f, 0x40, 0xff]);
        let _ = take_sortable(&mut Reader(&key), &kind, Order::Ascending, &mut Vec::new());

        mutate(rng, &mut value, &[0, 1, 0x7f, 0x80, 0xff]);
        assert_eq!(kind.canonical(&value).is_ok(), kind.validate(&value).is_ok(), "{kind}");
        if let Ok(value) = kind.canonical(&value) {
            accepted += 1;
            check_sortable(&kind, Order::Ascending, &[value.to_vec(), random_nested(rng, &kind)]);
            let json = to_json(&kind, Some(&value)).unwrap();
            serde_json::from_str::<&serde_json::value::RawValue>(&json).expect(&json);
        }
    }
    assert!(accepted > 500, "{accepted}");
}

#[test]
fn mutated_json_is_refused_or_gives_a_valid_value() {
    let rng = &mut StdRng::seed_from_u64(5);
    let (grafts, mut accepted) = (Vec::from_iter("[]{}\",:\\9e-.é ".chars()), 0);
    for _ in 0..6000 {
        let kind = random_type(rng, 2);
        let json = to_json(&kind, Some(&random_nested(rng, &kind))).unwrap();
        let mut json = json.chars().collect();
        mutate(rng, &mut json, &grafts);
        if let Ok(Some(value)) = from_json(&kind, &String::from_iter(json)) {
            accepted += 1;
            assert_eq!(kind.canonical(&value).unwrap(), value, "{kind}");
        }
    }
    assert!(accepted > 500, "{accepted}");
}

#[test]
fn exact_json_gives_back_an_equal_value() {
    let rng = &mut StdRng::seed_from_u64(7);
    for round in 0..9000 {
        let kind = random_type(rng, round % 3);
        let written = |value: &[u8]| {
            let mut json = String::new();
            put_exact_json(&mut json, &kind, Some(value)).map(|()| json).unwrap()
        };
        let value = random_nested(rng, &kind);
        let json = written(&value);
        let back = from_exact_json(&kind, serde_json::from_str(&json).unwrap());
        let back = back.unwrap_or_else(|cause| panic!("{kind} {json}: {cause}")).unwrap();
        // Fields that were left out come back as nulls, which sort apart from them.
        if !kind.any(&|kind| matches!(kind, Type::Tuple(_) | Type::User { .. })) {
            assert!(compare(&kind, &back, &value).is_eq(), "{kind} {json} {value:?} {back:?}");
            assert_eq!(written(&back), json, "{kind}");
        }
    }
}

#[test]
fn deep_json_is_refused() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    for text in [&deep[..], &deep[..200_000]] {
        assert!(from_json(&Type::list(Type::list(Type::Int).freeze()), text).is_err());
    }
}

#[test]
fn a_key_with_more_fields_than_its_type_is_an_error() {
    let rng = &mut StdRng::seed_from_u64(6);
    for _ in 0..2000 {
        let fields = [(); 2].map(|()| random_type(rng, 1).freeze());
        let parts = fields.each_ref().map(|kind| Some(random_nested(rng, kind)));
        let (old, new) = (Type::Tuple(fields[..1].into()), Type::Tuple(fields.into()));
        let key = sortable(&new, &new.pack(&parts).unwrap());
        let taken = take_sortable(&mut Reader(&key), &old, Order::Ascending, &mut Vec::new());
        assert!(taken.is_err(), "{new}: {key:?}");
    }
}

#[test]
fn a_zero_duration_comes_back_from_json() {
    let json = to_json(&Type::Duration, Some(&[0; 3])).unwrap();
    assert_eq!(from_json(&Type::Duration, &json), Ok(Some(vec![0; 3])));
}

#[test]
fn a_number_in_json_keeps_every_digit() {
    for (kind, json, literal) in [
        (Type::Decimal, "1234567890.12345678901234", "1234567890.12345678901234"),
        (Type::Decimal, "9007199254740993.0", "9007199254740993.0"),
        (Type::Decimal, "1e400", "1e400"),
        (Type::Decimal, "1e-400", "1e-400"),
        (Type::VarInt, "123456789012345678901234567890", "123456789012345678901234567890"),
        // By way of a double, it would be rounded twice and become its neighbour.
        (Type::Float, "7.038531e-26", "7.038531e-26"),
        // These have the scales that Cassandra gives them.
        (Type::Decimal, "1.10", "1.1"),
        (Type::Decimal, "1e3", "1000.0"),
        (Type::Decimal, "100", "100"),
    ] {
        assert_eq!(from_json(&kind, json), Ok(Some(kind.parse(literal).unwrap())), "{json}");
    }
}
