//! What the errors say about a newcomer's mistakes.

use quoit_model::value::json::row_from_json;

use super::{plan_in, schema};
use crate::plan::Action;
use crate::{CqlError, parse};

#[track_caller]
fn assert_syntax_error(text: &str, words: &str) {
    let error = parse(text).unwrap_err();
    assert!(matches!(error, CqlError::Syntax(_)), "{text}: {error:?}");
    assert!(error.to_string().contains(words), "{text}: {error}");
}

#[test]
fn a_test_for_null_is_refused_as_it_was_written() {
    for test in ["IS NULL", "IS NOT NULL"] {
        let error = parse(&format!("SELECT * FROM t WHERE d {test}")).unwrap_err();
        assert_eq!(error, CqlError::Invalid(format!("Quoit does not support {test}")));
    }
}

#[test]
fn text_in_double_quotes_gets_a_hint() {
    for text in [
        r#"INSERT INTO t (a, b) VALUES (1,"Bob")"#,
        r#"INSERT INTO t JSON "Bob""#,
        r#"UPDATE t SET b = "Bob" WHERE a = 1"#,
        r#"SELECT * FROM t WHERE b = "Bob""#,
    ] {
        assert_syntax_error(text, r#"(text goes in single quotes), found "Bob""#);
    }
}

#[test]
fn a_reserved_word_may_be_quoted() {
    for text in ["CREATE TABLE x(a int PRIMARY KEY, order int)", "SELECT ORDER FROM x"] {
        assert_syntax_error(text, r#"(order is reserved: as a name, write "order")"#);
    }
    assert_syntax_error("SELECT a, FROM x", "a function or a value, found 'FROM'");
    parse(r#"CREATE TABLE x(a int PRIMARY KEY, "order" int)"#).unwrap();
}

#[test]
fn column_is_a_name_and_no_keyword() {
    for change in [
        "ADD COLUMN z int",
        "ADD COLUMN z set<int>",
        "ADD COLUMN IF NOT EXISTS z int",
        "ADD COLUMN (y int, z int)",
        "DROP COLUMN z",
        "RENAME COLUMN y TO z",
    ] {
        let text = format!("ALTER TABLE t {change}");
        assert_syntax_error(&text, "(CQL has no word COLUMN here), found 'COLUMN'");
    }
    for change in [
        "ADD column int",
        "ADD column int STATIC",
        "ADD column k.home",
        "ADD column set<int>",
        "DROP column",
        "DROP column USING TIMESTAMP 1",
        "RENAME column TO z",
    ] {
        parse(&format!("ALTER TABLE t {change}")).expect(change);
    }
}

#[test]
fn commands_of_cqlsh_are_named() {
    for (text, command) in [
        ("SOURCE 'a.cql'", "SOURCE"),
        ("tracing on", "TRACING"),
        ("CAPTURE", "CAPTURE"),
        ("LOGIN ann", "LOGIN"),
        ("SHOW VERSION;", "SHOW"),
        ("SERIAL CONSISTENCY LOCAL_SERIAL", "SERIAL CONSISTENCY"),
    ] {
        assert_syntax_error(text, &format!("({command} is a command of cqlsh, and not CQL)"));
    }
    assert_syntax_error("SERIAL", "expected SELECT, ");
}

#[test]
fn an_early_end_is_just_past_the_last_token() {
    for text in ["USE\n", "USE \r\n\n", "USE -- which?\n"] {
        assert_syntax_error(text, "line 1:3 expected a name, found the end of the statement");
    }
    assert_syntax_error("\n", "line 1:0 ");
}

#[test]
fn json_with_a_name_in_the_wrong_case_is_shown_the_right_one() {
    let plan = plan_in(&schema(), "INSERT INTO y JSON ?").unwrap();
    let Action::Write(write) = plan.action else { panic!() };
    for (json, ending) in [
        (
            r#"{"At": 1}"#,
            r#"did you mean "At"? In JSON, a name with capitals has quotes of its own: "\"At\"""#,
        ),
        (r#"{"\"K\"": "a"}"#, "did you mean k?"),
        (r#"{"other": 1}"#, "which is no column"),
    ] {
        let error = row_from_json(&write.table, json).unwrap_err().to_string();
        assert!(error.ends_with(ending), "{error}");
    }
    row_from_json(&write.table, r#"{"\"At\"": 1}"#).unwrap();
}
