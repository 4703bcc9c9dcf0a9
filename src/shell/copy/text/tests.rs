use std::sync::Arc;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use scylla::deserialize::FrameSlice;
use scylla::deserialize::value::DeserializeValue;
use scylla::frame::response::result::NativeType::*;
use scylla::frame::response::result::{CollectionType, UserDefinedType};
use scylla::value::CqlDate;

use super::*;

/// Reads the text, and writes what it read.
fn respell(kind: ColumnType<'static>, style: Style, text: &str) -> Result<String> {
    let mut bytes = Vec::new();
    Parser::new(kind.clone(), style, String::new()).read(text, &mut bytes)?;
    let value = CqlValue::deserialize(&kind, Some(FrameSlice::new_borrowed(&bytes)))?;
    Ok(Style::default().write(&value))
}

fn plain(kind: NativeType, text: &str) -> Result<String> {
    respell(ColumnType::Native(kind), Style::default(), text)
}

#[test]
fn a_spelling_with_one_meaning_is_read() {
    for (kind, text, meaning) in [
        (Date, "2024/1/31", "2024-01-31"),
        (Date, "31.01.2024", "2024-01-31"),
        (Date, "1/31/2024", "2024-01-31"),
        (Date, "2/02/2024", "2024-02-02"),
        (Date, "3-Feb-2024", "2024-02-03"),
        (Date, "February 3, 2024", "2024-02-03"),
        (Date, "20240203", "2024-02-03"),
        (Date, "2024-02-03 00:00:00", "2024-02-03"),
        (Date, "-2147483648", "-5877641-06-23"),
        (Timestamp, "2013-01-01T10:00:00Z", "2013-01-01 10:00:00.000Z"),
        (Timestamp, "2013-01-01 10:00:00.123+0130", "2013-01-01 08:30:00.123Z"),
        (Timestamp, "1/13/2013 12:05 AM", "2013-01-13 00:05:00.000Z"),
        (Timestamp, "Jan 2, 2013, 1:05:06 pm -05:00", "2013-01-02 18:05:06.000Z"),
        (Timestamp, "1 Jul 2013 10:00 America/New_York", "2013-07-01 14:00:00.000Z"),
        (Timestamp, "2013-07-01+02:00", "2013-06-30 22:00:00.000Z"),
        (Timestamp, "2013-07-01", "2013-07-01 00:00:00.000Z"),
        (Timestamp, "1357034400000", "2013-01-01 10:00:00.000Z"),
        (Time, "1:30 PM", "13:30:00.000000000"),
        (Int, "12.0", "12"),
        (Int, "12.00", "12"),
        (Int, "1e+05", "100000"),
        (Int, "\u{2212}3", "-3"),
        (Int, "0x", "0x"),
        (Float, "-Infinity", "-Infinity"),
        (Decimal, "1E+30", "1e30"),
        (Decimal, "0.00", "0.00"),
        (Boolean, "True", "true"),
    ] {
        assert_eq!(plain(kind, text).unwrap(), meaning, "{text}");
    }
}

#[test]
fn anything_else_is_refused_with_its_cause() {
    for (kind, text, cause) in [
        (Date, "01/02/2024", "the day or the month"),
        (Date, "13/02/24", "four digits"),
        (Date, "41299", "spreadsheet"),
        (Date, "2024-02-03 10:00", "time of day"),
        (Timestamp, "41299", "spreadsheet"),
        (Timestamp, "41299.25", "spreadsheet"),
        (Timestamp, "20240203", "DATETIMEFORMAT"),
        (Timestamp, "2023-02-29 10:00", "no such day"),
        (Timestamp, "2023-02-28 10:00 or so", "expected a time"),
        (Int, "12.000", "THOUSANDSSEP"),
        (Int, "2147483648", "range"),
        (BigInt, "1.23457E+11", "whole number"),
        (Double, "1,5", "DECIMALSEP"),
        (Float, "1e39", "too large"),
        (Boolean, "1", "BOOLSTYLE"),
    ] {
        let error = plain(kind, text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_style_is_followed_both_ways() {
    let style = Style {
        decimal_mark: ',',
        thousands_mark: Some('.'),
        truths: ["ja".into(), "nein".into()],
        moment_format: Some("%d.%m.%Y %H:%M:%S.%f".into()),
    };
    let read = |kind, text| respell(ColumnType::Native(kind), style.clone(), text);
    assert_eq!(style.write(&CqlValue::Double(-1_234_567.5)), "-1.234.567,5");
    assert_eq!(read(Double, "-1.234.567,5").unwrap(), "-1234567.5");
    assert!(read(Double, "1.5").is_err());
    assert_eq!(read(Boolean, "NEIN").unwrap(), "false");
    assert_eq!(read(Timestamp, "01.02.2024 10:00:00.5").unwrap(), "2024-02-01 10:00:00.500Z");
}

#[test]
fn a_format_drops_no_zone_and_no_time_of_day() {
    let read = |kind, format: &str, text| {
        let style = Style { moment_format: Some(format.into()), ..Style::default() };
        respell(ColumnType::Native(kind), style, text)
    };
    let paris = read(Timestamp, "%F %R %Q", "2024-07-01 12:00 Europe/Paris");
    assert_eq!(paris.unwrap(), "2024-07-01 10:00:00.000Z");
    assert!(read(Timestamp, "%F %R %Q", "2024-07-01 12:00 Europe/Nowhere").is_err());
    assert_eq!(read(Date, "%F %R", "2024-07-01 00:00").unwrap(), "2024-07-01");
    let error = read(Date, "%F %R", "2024-07-01 12:00").unwrap_err();
    assert!(error.to_string().contains("time of day"));
}

#[test]
fn every_date_is_read_back() {
    let mut random = StdRng::seed_from_u64(1);
    let near = ((1 << 31) - 800_000..(1 << 31) + 3_000_000).step_by(997);
    for day in (0..2000).map(|_| random.random()).chain(near).chain([0, u32::MAX]) {
        let text = Style::default().write(&CqlValue::Date(CqlDate(day)));
        assert_eq!(moment::read_date(&text, None, None).unwrap(), day.to_be_bytes(), "{text}");
    }
}

fn nested_type() -> ColumnType<'static> {
    let native = ColumnType::Native;
    let collection = |typ| ColumnType::Collection { frozen: true, typ };
    let lengths = collection(CollectionType::List(native(Duration).into()));
    let field_types = vec![
        ("Zip code".into(), ColumnType::Tuple(vec![native(Text), native(Date), native(Int)])),
        ("m".into(), collection(CollectionType::Map(native(Time).into(), lengths.into()))),
        ("v".into(), ColumnType::Vector { typ: native(Text).into(), dimensions: 2 }),
    ];
    let definition = UserDefinedType { name: "t".into(), keyspace: "k".into(), field_types };
    ColumnType::UserDefinedType { frozen: true, definition: Arc::new(definition) }
}

const NESTED: &str = r#"{"Zip code": ('it''s, }', '2020-01-01', null), m: {'10:00:00.000000000': [1d, 0s]}, v: ['', 'null']}"#;

#[test]
fn a_nested_value_is_read_in_our_spelling_and_in_cqlshs() {
    let cqlsh =
        "{field_0_: ('it''s, }', 2020-01-01, ), m: {10:00:00.000000000: [1d, ]}, v: ['', 'null']}";
    for text in [NESTED, cqlsh] {
        assert_eq!(respell(nested_type(), Style::default(), text).unwrap(), NESTED);
    }
}

#[test]
fn a_mutated_value_is_refused_or_keeps_its_meaning_when_written() {
    let mut random = StdRng::seed_from_u64(2);
    let alphabet: Vec<char> = "'\"{}[](),:.-+/ 0129TePMé".chars().collect();
    let samples = [
        (nested_type(), NESTED),
        (ColumnType::Native(Timestamp), "+12013-01-02 10:00:00.5 PM +01:00"),
        (ColumnType::Native(Date), "13 Jan 2013"),
        (ColumnType::Native(Decimal), "-1234.50e2"),
    ];
    for (kind, sample) in samples.iter().cycle().take(20_000) {
        let mut text: Vec<char> = sample.chars().collect();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..text.len());
            text[at] = alphabet[random.random_range(0..alphabet.len())];
        }
        if let Ok(once) = respell(kind.clone(), Style::default(), &String::from_iter(text)) {
            assert_eq!(respell(kind.clone(), Style::default(), &once).unwrap(), once);
        }
    }
}
