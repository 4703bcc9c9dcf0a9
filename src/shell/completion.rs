//! What Tab offers. It goes by the words around the cursor, and does not parse.

use quoit_cql_lite::identifier;

use super::copy::OPTION_NAMES;
use super::tokens::{Kind, Token, tokens};
use crate::client::{Client, Failure, consistency_names, printable};

const STATEMENTS: &str = "ALTER APPLY BEGIN COMPACT COPY CREATE DELETE DESCRIBE DROP FLUSH GRANT \
    INSERT LIST REVOKE SELECT TRUNCATE UPDATE USE VERIFY";
const KEYWORDS: &str = "ADD ALLOW AND APPLY AS ASC BATCH BY CAST CLUSTERING CONTAINS DELETE DESC \
    DISTINCT DROP EXISTS FALSE FILTERING FROM GROUP IF IN INSERT INTO JSON KEY LIMIT NOT NULL ON \
    ORDER PARTITION PER PRIMARY RENAME SET STATIC TIMESTAMP TO TRUE TTL UNLOGGED UPDATE USING \
    VALUES WHERE WITH";
const TYPES_AND_FUNCTIONS: &str = "ASCII AVG BIGINT BLOB BOOLEAN CONTEXT COUNT COUNTER DATE DECIMAL \
    DOUBLE DURATION ENTRIES FAMILY FLOAT FROZEN FULL INET INT KEYS LIST MAP MAX MIN NOW PAGE \
    SIBLINGS SMALLINT SUM TEXT TIME TIMEUUID TINYINT TOKEN TUPLE UUID VARINT VECTOR VERSIONS WRITETIME";
const PROPERTIES: &str = "CLUSTERING COMMENT CONFLICT_RESOLUTION DEFAULT_TIME_TO_LIVE FAMILY \
    GC_GRACE_SECONDS REPLICATION SLOPPY_QUORUM SYNC";
const PERMISSIONS: &str = "ALL ALTER AUTHORIZE CREATE DESCRIBE DROP MODIFY SELECT";
const BEFORE_TABLE: &str = "COMPACT COPY FLUSH FROM INTO ON TABLE TRUNCATE UPDATE VERIFY";
const BEFORE_COLUMN: &str = "AND BY DELETE DISTINCT DROP FAMILY IF RENAME SELECT SET WHERE ( ,";

#[derive(Default)]
pub struct Catalog {
    /// The one in use.
    keyspace: Option<String>,
    keyspaces: Vec<(String,)>,
    /// Each after its keyspace and its table.
    columns: Vec<(String, String, String)>,
}

impl Catalog {
    pub async fn fetch(client: &mut Client) -> Result<Self, Failure> {
        let mut catalog = Self { keyspace: client.keyspace().map(Into::into), ..Self::default() };
        for schema in ["system_schema", "system_virtual_schema"] {
            let keyspaces = format!("SELECT keyspace_name FROM {schema}.keyspaces");
            let columns =
                format!("SELECT keyspace_name, table_name, column_name FROM {schema}.columns");
            catalog.keyspaces.extend(client.rows(&keyspaces).await?);
            catalog.columns.extend(client.rows(&columns).await?);
        }
        Ok(catalog)
    }

    fn keyspaces(&self, ending: &str) -> impl Iterator<Item = String> {
        self.keyspaces.iter().map(move |(name,)| identifier(name) + ending)
    }

    fn tables(&self, keyspace: Option<String>) -> Vec<String> {
        let keyspace = keyspace.or_else(|| self.keyspace.clone());
        let own = self.columns.iter().filter(|column| Some(&column.0) == keyspace.as_ref());
        own.map(|column| identifier(&column.1) + " ").collect()
    }

    /// Those of the table that the statement names, or else all of the keyspace in use.
    fn columns(&self, statement: &[Token]) -> Vec<String> {
        let named = statement.iter().position(|token| is_among(token, BEFORE_TABLE));
        let (keyspace, table) = match named.map(|at| &statement[at + 1..]) {
            Some([keyspace, dot, table, ..]) if dot.is(".") => (keyspace.name(), table.name()),
            Some([table, ..]) => (self.keyspace.clone(), table.name()),
            _ => (self.keyspace.clone(), None),
        };
        let own = self.columns.iter().filter(|column| {
            Some(&column.0) == keyspace.as_ref() && table.as_ref().is_none_or(|it| *it == column.1)
        });
        own.map(|column| identifier(&column.2)).collect()
    }
}

/// Returns where the word before the cursor starts, and what could replace it.
pub fn complete(
    text: &str,
    cursor: usize,
    commands: &[&str],
    catalog: impl FnOnce() -> Catalog,
) -> (usize, Vec<String>) {
    let all = Vec::from_iter(tokens(text));
    let first = all.iter().rposition(|it| it.is(";") && it.start < cursor).map_or(0, |at| at + 1);
    let statement = all[first..].split(|token| token.is(";")).next().unwrap_or_default();
    let mut before = &statement[..statement.partition_point(|token| token.start < cursor)];
    let mut start = cursor;
    match before {
        [.., last] if last.end() >= cursor && last.kind == Kind::Text => {
            return (cursor, Vec::new());
        }
        [earlier @ .., last] if last.end() >= cursor && last.kind != Kind::Symbol => {
            (before, start) = (earlier, last.start);
        }
        _ => {}
    }
    let typed = &text[start..cursor];
    // Keywords take the case of what is typed, or else of the statement's first word.
    let model = before.first().filter(|_| typed.is_empty()).map_or(typed, |first| first.source);
    let keywords = |words: &str| -> Vec<String> {
        let is_lower = model.starts_with(char::is_lowercase);
        let words = if is_lower { words.to_lowercase() } else { words.into() };
        words.split_whitespace().map(|word| format!("{word} ")).collect()
    };
    let tables_and_keyspaces =
        |it: Catalog| it.tables(None).into_iter().chain(it.keyspaces(".")).collect();

    // Of these, the first that has a match is offered.
    let choices: Vec<Vec<String>> = match before {
        [] => vec![keywords(&format!("{STATEMENTS} {}", commands.join(" ").replace('?', "")))],
        [verb] if verb.is("CONSISTENCY") => vec![keywords(&consistency_names().join(" "))],
        [verb] if verb.is("SERIAL") => vec![keywords("CONSISTENCY")],
        [verb, _] if verb.is("SERIAL") => vec![keywords("SERIAL LOCAL_SERIAL")],
        [verb] if verb.is("SHOW") => vec![keywords("CONTEXT")],
        [verb] if verb.is("BEGIN") => vec![keywords("BATCH COUNTER UNLOGGED")],
        [verb] if verb.is("FORMAT") => vec![keywords("TABLE JSON CSV")],
        [verb] if is_among(verb, "EXPAND PAGING TRACING") => vec![keywords("ON OFF")],
        [verb] if verb.is("ALTER") => vec![keywords("KEYSPACE ROLE TABLE TYPE")],
        [verb] if is_among(verb, "CREATE DROP") => vec![keywords("INDEX KEYSPACE ROLE TABLE TYPE")],
        [verb] if is_among(verb, "GRANT REVOKE") => vec![keywords(PERMISSIONS)],
        [verb] if verb.is("LIST") => vec![keywords(&format!("ROLES {PERMISSIONS}"))],
        [verb] if is_among(verb, "DESC DESCRIBE") => vec![
            keywords("CLUSTER INDEX KEYSPACE KEYSPACES SCHEMA TABLE TABLES TYPE TYPES"),
            tables_and_keyspaces(catalog()),
        ],
        [verb, _, .., last] if verb.is("COPY") && is_among(last, "FROM TO") => {
            vec![keywords(if last.is("FROM") { "STDIN" } else { "STDOUT" })]
        }
        [verb, .., last] if verb.is("COPY") && is_among(last, "WITH AND") => {
            vec![keywords(&OPTION_NAMES.join(" "))]
        }
        [.., keyspace, dot] if dot.is(".") => vec![catalog().tables(keyspace.name())],
        [.., last] if last.is("USING") => vec![keywords("CONTEXT TIMESTAMP TTL")],
        [verb, .., last] if is_among(verb, "ALTER CREATE") && is_among(last, "WITH AND") => {
            vec![keywords(PROPERTIES), catalog().columns(statement)]
        }
        [.., last] if is_among(last, "USE KEYSPACE") => {
            vec![catalog().keyspaces("").collect(), keywords("IF")]
        }
        [.., last] if is_among(last, BEFORE_TABLE) => {
            vec![tables_and_keyspaces(catalog()), keywords("IF TABLE")]
        }
        [.., last] => {
            let (keywords, others) = (keywords(KEYWORDS), keywords(TYPES_AND_FUNCTIONS));
            let others = others.iter().map(|word| word.trim_end().into()).collect();
            let mut choices = vec![keywords, others, catalog().columns(statement)];
            choices.rotate_right(is_among(last, BEFORE_COLUMN).into());
            choices
        }
    };
    let key = |word: &str| word.trim_start_matches('"').to_lowercase();
    let fits = |word: &String| key(word).starts_with(&key(typed)) && printable(word) == *word;
    let mut matches = choices.into_iter().map(|it| Vec::from_iter(it.into_iter().filter(fits)));
    let mut found = matches.find(|found| !found.is_empty()).unwrap_or_default();
    found.sort();
    found.dedup();
    (start, found)
}

fn is_among(token: &Token, words: &str) -> bool {
    words.split(' ').any(|word| token.is(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn catalog() -> Catalog {
        let columns = [
            ("shop", "orders", "item"),
            ("shop", "orders", "Weight"),
            ("shop", "users", "name"),
            ("air", "flights", "origin"),
        ];
        Catalog {
            keyspace: Some("shop".into()),
            keyspaces: vec![("shop".into(),), ("air".into(),)],
            columns: columns.map(|(a, b, c)| (a.into(), b.into(), c.into())).into(),
        }
    }

    #[test]
    fn offers_what_fits_at_the_bar() {
        for (text, offered) in [
            ("sel|", &["select "][..]),
            ("USE air; EX|", &["EXPAND "]),
            ("use |", &["air", "shop"]),
            ("SELECT * FROM |", &["air.", "orders ", "shop.", "users "]),
            ("SELECT * FROM air.f|", &["flights "]),
            ("SELECT or| FROM air.flights", &["origin"]),
            ("SELECT n|", &["name"]),
            ("SELECT * FROM orders w|", &["where ", "with "]),
            ("SELECT * FROM orders\nWHERE |", &["\"Weight\"", "item"]),
            ("INSERT INTO orders (item, we|", &["\"Weight\""]),
            ("CREATE TABLE t (id big|", &["bigint"]),
            ("COPY users FROM 'é' WITH HE|", &["HEADER "]),
            ("CREATE INDEX ON us|", &["users "]),
            ("CREATE INDEX ON users (|", &["name"]),
            ("update orders using c|", &["context "]),
            ("SELECT sib|", &["siblings"]),
            ("ALTER TABLE users WITH conf|", &["conflict_resolution "]),
            ("SERIAL CONSISTENCY L|", &["LOCAL_SERIAL "]),
            ("CONSISTENCY Q|", &["QUORUM "]),
            ("SELECT * FROM users WHERE name = 'n|", &[]),
        ] {
            let cursor = text.find('|').unwrap();
            let (_, found) = complete(&text.replace('|', ""), cursor, &["EXPAND"], catalog);
            assert_eq!(found, offered, "{text}");
        }
    }
}
