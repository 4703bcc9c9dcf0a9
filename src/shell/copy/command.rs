//! `COPY table [(column, ...)] FROM|TO 'file' [WITH option = value [AND ...]]`

use std::iter::Peekable;
use std::path::PathBuf;
use std::{env, vec};

use anyhow::{Result, anyhow};
use quoit_cql_lite::identifier;

use super::options::Options;
use crate::client::printable;
use crate::shell::tokens::{Kind, Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    From,
    To,
}

pub struct Command {
    /// As CQL spells it.
    pub table: String,
    /// Empty for all.
    pub columns: Vec<String>,
    pub direction: Direction,
    /// `None` for standard input or output.
    pub file: Option<PathBuf>,
    pub options: Options,
}

impl Command {
    pub fn parse(statement: &str) -> Result<Self> {
        let mut cursor = Cursor(Vec::from_iter(tokens(statement)).into_iter().peekable());
        cursor.expect("COPY")?;
        let mut table = identifier(&cursor.name("a table")?);
        if cursor.eat(".") {
            table += &format!(".{}", identifier(&cursor.name("a table")?));
        }
        let mut columns = Vec::new();
        if cursor.eat("(") {
            while columns.is_empty() || cursor.eat(",") {
                columns.push(cursor.name("a column")?);
            }
            cursor.expect(")")?;
        }
        let (direction, stream) = cursor.take("FROM or TO", |token| {
            let from = token.is("FROM").then_some((Direction::From, "STDIN"));
            from.or(token.is("TO").then_some((Direction::To, "STDOUT")))
        })?;
        let file = cursor.take(&format!("a file in single quotes, or {stream}"), |token| {
            let file = (token.kind == Kind::Text).then(|| path(&token.unquoted()));
            (file.is_some() || token.is(stream)).then_some(file)
        })?;

        let (mut options, mut joint) = (Options::default(), "WITH");
        while cursor.0.peek().is_some() {
            cursor.expect(joint)?;
            let name = cursor.name("an option")?;
            cursor.expect("=")?;
            let sign = if cursor.eat("-") { "-" } else { "" };
            let mut value = sign.to_owned() + &cursor.value()?;
            if cursor.eat(".") {
                value += &format!(".{}", cursor.value()?);
            }
            options.set(&name, &value, direction)?;
            joint = "AND";
        }
        options.check()?;
        Ok(Self { table, columns, direction, file, options })
    }
}

/// A leading `~` is the home directory.
pub fn path(text: &str) -> PathBuf {
    match (text.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    }
}

struct Cursor<'a>(Peekable<vec::IntoIter<Token<'a>>>);

impl Cursor<'_> {
    fn take<T>(&mut self, expected: &str, read: impl Fn(&Token) -> Option<T>) -> Result<T> {
        let token = self.0.next();
        token.as_ref().and_then(read).ok_or_else(|| {
            let found = token.map_or("the end".into(), |token| printable(token.source));
            anyhow!(
                "COPY expected {expected}, found {found}\n  \
                 COPY table [(column, ...)] FROM|TO 'file' [WITH option = value [AND ...]]"
            )
        })
    }

    fn eat(&mut self, word: &str) -> bool {
        self.0.next_if(|token| token.is(word)).is_some()
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        self.take(word, |token| token.is(word).then_some(()))
    }

    fn name(&mut self, expected: &str) -> Result<String> {
        self.take(expected, |token| token.name())
    }

    fn value(&mut self) -> Result<String> {
        self.take("a value", |token| (token.kind != Kind::Symbol).then(|| token.unquoted()))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    const FULL: &str = r#"copy Shop . "Or""ders" ( A , "B" ) from 'it''s.csv' with header = TRUE
        and delimiter = '\t' and MAXROWS = - 1 and reportfrequency = 0.5 and null = 'é'"#;

    #[test]
    fn names_follow_the_rules_of_cql() {
        let command = Command::parse(FULL).unwrap();
        assert_eq!(command.table, r#"shop."Or""ders""#);
        assert_eq!(command.columns, ["a", "B"]);
        assert_eq!(command.file, Some("it's.csv".into()));
        assert_eq!(command.options.dialect.delimiter, b'\t');
    }

    #[test]
    fn a_mistake_is_named() {
        for (statement, words) in [
            ("COPY t FROM a.csv", "a file in single quotes, or STDIN, found a"),
            ("COPY t TO 'a' WITH delimeter = ';'", "did you mean DELIMITER?"),
            ("COPY t TO 'a' WITH ttl = 1", "TTL is an option of COPY FROM"),
            ("COPY t TO 'a' WITH header = yes", "true or false"),
            ("COPY t TO 'a' WITH delimiter = '\"'", "must differ"),
            ("COPY t TO 'a' WITH null = 'a,b'", "NULL cannot hold"),
            ("COPY t TO 'a' WITH floatprecision = 3", "FLOATPRECISION"),
            ("COPY t FROM 'a' WITH preparedstatements = false", "PREPAREDSTATEMENTS"),
            ("COPY t FROM 'a' WITH chunksize = 'many'", "a number from 1 up"),
            ("COPY t TO 'a' WITH pagetimeout = 0", "seconds above 0"),
        ] {
            let error = format!("{:#}", Command::parse(statement).err().unwrap());
            assert!(error.contains(words), "{error}");
        }
    }

    #[test]
    fn a_mutated_statement_is_read_or_refused() {
        let mut random = StdRng::seed_from_u64(1);
        let refused = (0..5000).filter(|_| {
            let mut text: Vec<char> = FULL.chars().collect();
            for _ in 0..2 {
                let (from, to) = (random.random_range(0..100), random.random_range(0..text.len()));
                text[to] = text[from];
            }
            Command::parse(&String::from_iter(text)).is_err()
        });
        assert!((1000..5000).contains(&refused.count()));
    }
}
