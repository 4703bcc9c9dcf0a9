use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::*;

type Cells = Vec<Option<String>>;

fn records(input: &str, dialect: &Dialect) -> Vec<Record> {
    let (mut reader, mut record) =
        (Reader::new(input.as_bytes(), dialect.clone()), Record::default());
    std::iter::from_fn(|| reader.read(&mut record).unwrap().then(|| record.clone())).collect()
}

fn cells(input: &str, dialect: &Dialect) -> Vec<Cells> {
    let cell = |field: Field| {
        let text = String::from_utf8(field.bytes.into()).unwrap();
        (field.quoted || text != dialect.null).then_some(text)
    };
    records(input, dialect).iter().map(|record| record.fields().map(cell).collect()).collect()
}

fn texts(input: &str) -> Vec<String> {
    cells(input, &Dialect::default()).concat().into_iter().flatten().collect()
}

fn noise(random: &mut StdRng, longest: usize) -> String {
    let pieces =
        ["\"", "'", "\\", "\\\\", "n", "x1b", ",", ";", " ", "\r", "\n", "\r\n", "é", "NA"];
    (0..random.random_range(0..longest)).map(|_| *pieces.choose(random).unwrap()).collect()
}

#[test]
fn what_is_written_is_read_back() {
    let dialects = [
        Dialect::default(),
        Dialect {
            delimiter: b' ',
            quote: b'\'',
            escape: Escape::None,
            null: "NA".into(),
            has_end_mark: false,
        },
        Dialect { escape: Escape::With(b'\\'), ..Dialect::default() },
    ];
    let mut random = StdRng::seed_from_u64(1);
    for dialect in dialects.iter().cycle().take(30_000) {
        let mut cell = || random.random_bool(0.8).then(|| noise(&mut random, 5));
        let rows = vec![vec![cell(), cell()], vec![cell(), cell()]];
        let mut file = String::new();
        rows.iter().for_each(|row| dialect.write(&mut file, row.iter().map(Option::as_ref), &[]));
        assert_eq!(cells(&file, dialect), rows, "{file:?}");
    }
}

#[test]
fn no_byte_of_noise_is_passed_over() {
    let mut random = StdRng::seed_from_u64(2);
    for _ in 0..10_000 {
        let input = noise(&mut random, 30);
        let mut reader = Reader::new(input.as_bytes(), Dialect::default());
        let mut sources = Vec::new();
        loop {
            match reader.read(&mut Record::default()) {
                Ok(true) => sources.extend_from_slice(reader.source()),
                Ok(false) => break assert_eq!(sources, input.as_bytes()),
                Err(error) => break assert!(error.to_string().contains("ESCAPE"), "{input:?}"),
            }
        }
    }
}

#[test]
fn a_record_may_cross_any_read() {
    let row = "1,\"a\"\"\r\nb\"\r\n";
    for padding in 0..row.len() {
        let file = format!("{}\n{}", "x".repeat(padding), row.repeat(22_000));
        let found = records(&file, &Dialect::default());
        assert_eq!((found.len(), found[22_000].line), (22_001, 44_000));
        assert!(found[1..].iter().all(|record| record.field(1).unwrap().bytes == b"a\"\r\nb"));
    }
}

#[test]
fn backslashes_are_escapes_only_in_what_cqlsh_wrote() {
    assert_eq!(texts("a\\\\\\\\b,\\\"q\\\"\r\n"), ["a\\b", "\"q\""]);
    assert_eq!(texts("\"a,\\\\n\\\\x85\\\"\"\r\nz\r\n"), ["a,\n\u{85}\"", "z"]);
    assert_eq!(texts("C:\\new,\\\\nas\\x\r\n\\\\n\r\n"), ["C:\\new", "\\\\nas\\x", "\\\\n"]);
}

#[test]
fn line_ends_do_not_show_who_wrote_a_file() {
    for end in ["\n", "\r\n"] {
        let file = |lines: &[&str]| lines.join(end) + end;
        let json = file(&[r#""{""p"":""C:\\temp""}""#, r"C:\new"]);
        assert_eq!(texts(&json), [r#"{"p":"C:\\temp"}"#, r"C:\new"]);
        assert_eq!(texts(&file(&[r#""a""b""#, r"\\nas"])), ["a\"b", r"\\nas"]);
        assert_eq!(texts(&file(&[r"a\\nb", r#"\"q\""#])), ["a\nb", "\"q\""]);

        let mixed = records(&file(&[r#"\"q\""#, r"C:\new", r#""a""b""#]), &Dialect::default());
        assert_eq!(Vec::from_iter(mixed.iter().map(|it| it.flaw.is_some())), [false, true, true]);

        let either = file(&[r"\\nas\\temp"]);
        let error = Reader::new(either.as_bytes(), Dialect::default()).read(&mut Record::default());
        assert!(error.unwrap_err().to_string().contains("ESCAPE = 'cqlsh'"));
    }
}

#[test]
fn bad_quoting_is_a_flaw() {
    let found = records("\"a\"b\n \"a\" ,5\" disk\n\"open\nx\n", &Dialect::default());
    assert_eq!(Vec::from_iter(found.iter().map(|it| it.flaw.is_some())), [true, false, true]);
}

#[test]
fn an_endless_record_is_refused() {
    let dialect = Dialect::default();
    let error = Reader::new(std::io::repeat(b'a'), dialect).read(&mut Record::default());
    assert!(error.unwrap_err().to_string().contains("longer than 64 MiB"));
}
