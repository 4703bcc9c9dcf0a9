//! Keeps a file's statements inside the bench's keyspace, as when they were copied from an
//! application, and still name its own.

use anyhow::{Result, bail, ensure};

use super::run::NUMBER;
use crate::shell::split::Splitter;
use crate::shell::tokens::{Kind, Token, tokens};

const ON_DATA: [&str; 6] = ["SELECT", "INSERT", "UPDATE", "DELETE", "BEGIN", "TRUNCATE"];
const ON_SCHEMA: [&str; 3] = ["CREATE", "ALTER", "DROP"];
const INSIDE_A_KEYSPACE: [&str; 5] = ["TABLE", "COLUMNFAMILY", "TYPE", "INDEX", "CUSTOM"];
/// After these, `a.b` is something in the keyspace `a`. Elsewhere it is a field of a column.
const BEFORE_A_NAME: [&str; 11] = [
    "FROM",
    "INTO",
    "UPDATE",
    "TRUNCATE",
    "TABLE",
    "COLUMNFAMILY",
    "TYPE",
    "INDEX",
    "ON",
    "EXISTS",
    "LIKE",
];

/// Gives the statement without its comments and its last semicolon.
pub fn confined(text: &str, keyspace: &str) -> Result<String> {
    let mut splitter = Splitter::default();
    // A server ends a comment at a carriage return too.
    let mut statements = Vec::from_iter(text.split(['\n', '\r']).flat_map(|it| splitter.push(it)));
    statements.extend(splitter.take());
    let [statement] = &statements[..] else { bail!("expected one statement") };
    let cql = statement.code().trim();

    // A number may be part of a keyspace's name. This stands for it, and is in none of the bench's.
    let numbered = cql.replace(NUMBER, "º");
    let tokens = Vec::from_iter(tokens(&numbered));
    let is_any = |token: &Token, words: &[&str]| words.iter().any(|word| token.is(word));
    let is_allowed = match &tokens[..] {
        [first, ..] if is_any(first, &ON_DATA) => true,
        [first, second, ..] => is_any(first, &ON_SCHEMA) && is_any(second, &INSIDE_A_KEYSPACE),
        _ => false,
    };
    ensure!(
        is_allowed,
        "a file may only read and write tables, and change tables, types and indexes"
    );
    ensure!(
        !tokens.windows(2).any(|pair| pair.iter().all(|token| token.is("$"))),
        "put strings in single quotes, and not in $$"
    );
    for [before, name, dot] in tokens.array_windows() {
        let is_qualifier = dot.is(".") && is_any(before, &BEFORE_A_NAME) && name.kind != Kind::Text;
        let name = name.name().unwrap_or_default().replace('º', NUMBER);
        ensure!(
            !is_qualifier || name == keyspace,
            "it names the keyspace {name}, and only {keyspace} may be touched: leave the name out"
        );
    }
    Ok(cql.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_reaches_outside_the_keyspace() {
        for cql in [
            "DROP KEYSPACE ks",
            "USE shop",
            "CREATE ROLE ann",
            "DECOMMISSION NODE 'a'",
            "TRUNCATE shop.t",
            "TRUNCATE shop${number}.t",
            "TRUNCATE ks${number}.t",
            "truncate table \"KS\" . t",
            "DROP TABLE IF EXISTS shop.t",
            "DROP INDEX shop/* */.i",
            "CREATE INDEX i ON -- \rshop.t (c)",
            "ALTER TYPE shop.u ADD f int",
            "DELETE FROM t WHERE k = 1; DROP KEYSPACE shop",
            "BEGIN BATCH DELETE FROM t WHERE k = 1; INSERT INTO shop.t (k) VALUES (1); APPLY BATCH",
            "BEGIN BATCH DELETE FROM t WHERE k = $$'$$; UPDATE shop.t SET c = 1 APPLY BATCH",
            "",
        ] {
            assert!(confined(cql, "ks").is_err(), "{cql}");
        }
        for cql in [
            "UPDATE KS.t SET address.city = 'FROM shop.t', price = 1.5 WHERE k = ?",
            "BEGIN BATCH DELETE FROM t WHERE k = 1; DELETE FROM t WHERE k = 2; APPLY BATCH",
            "CREATE TABLE t${number} (k int PRIMARY KEY)",
        ] {
            assert_eq!(confined(&format!("/* a */ {cql}; -- b"), "ks").unwrap(), cql);
        }
    }
}
