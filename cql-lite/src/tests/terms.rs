use super::{plan_in, schema};
use crate::CqlError;

fn refusal(text: &str) -> String {
    match plan_in(&schema(), text) {
        Err(CqlError::Invalid(message)) => message,
        other => panic!("{:.80}: {:.200}", text, format!("{other:?}")),
    }
}

/// The same within the limit must fit the stack of a thread that is not optimised.
#[test]
fn every_kind_of_nesting_has_a_limit() {
    for (open, core, close) in [
        ("(", "k", ")"),
        ("[", "k", "]"),
        ("{", "k", "}"),
        ("{k: ", "k", "}"),
        ("abs(", "k", ")"),
        ("1 + 2 * (", "k", ")"),
        ("CAST(", "k", " AS int)"),
        ("- ", "k", ""),
        ("(int)", "k", ""),
        ("", "s", "[1..]"),
    ] {
        let nest = |n| format!("SELECT {}{core}{} FROM n", open.repeat(n), close.repeat(n));
        plan_in(&schema(), &nest(30)).expect(open);
        assert!(refusal(&nest(50_000)).contains("nests deeper"), "{open}");
    }
    let kind = format!("{}int{}", "tuple<".repeat(50_000), ">".repeat(50_000));
    assert!(refusal(&format!("ALTER TABLE n ADD x {kind}")).contains("nests deeper"));
}

#[test]
fn a_long_chain_of_operators_does_not_nest() {
    plan_in(&schema(), &format!("SELECT k{} FROM n", " + k * 2".repeat(5000))).unwrap();
}

#[test]
fn refusals_name_their_cause() {
    for (text, cause) in [
        (&" ".repeat(100 << 20)[..], "longer than the limit"),
        ("SELECT to_timestmap(k) FROM n", "did you mean to_timestamp?"),
        ("SELECT dateOf(now()) FROM n", "did you mean to_timestamp?"),
        ("SELECT h.zpi FROM n", "did you mean zip?"),
        ("SELECT (hoem)null FROM n", "did you mean home?"),
        ("SELECT k.mine(k) FROM n", "user-defined functions"),
        ("SELECT similarity_cosine(v, v) FROM n", "vector search"),
        ("SELECT mask_null(k) FROM n", "masking"),
        ("UPDATE n SET l = [? + 1] WHERE k = 1", "give a type"),
    ] {
        let message = refusal(text);
        assert!(message.contains(cause), "{cause}: {message}");
    }
}

#[test]
fn markers_in_literals_have_cassandras_names() {
    let text = "UPDATE n SET l = [?], m = {?: (?, ?)}, h = {zip: ?} WHERE k = (int)? + 1";
    let markers = plan_in(&schema(), text).unwrap().markers;
    let shown: Vec<_> = markers.iter().map(|it| format!("{} {}", it.name, it.kind)).collect();
    assert_eq!(
        shown.join(", "),
        "value(l) int, key(m) text, value(m)[0] int, value(m)[1] text, h.zip int, arg0(system._add) int"
    );
}
