//! What follows WITH. The names and the defaults are cqlsh's.

use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use quoit_cql_lite::did_you_mean;

use super::command::{Direction, path};
use super::text::Style;
use crate::shell::csv::{Dialect, Escape};

pub const NAMES: [&str; 25] = [
    "BEGINTOKEN",
    "BOOLSTYLE",
    "DATETIMEFORMAT",
    "DECIMALSEP",
    "DELIMITER",
    "ENCODING",
    "ENDTOKEN",
    "ERRFILE",
    "ESCAPE",
    "HEADER",
    "INGESTRATE",
    "MAXATTEMPTS",
    "MAXBATCHSIZE",
    "MAXINSERTERRORS",
    "MAXPARSEERRORS",
    "MAXROWS",
    "NULL",
    "PAGESIZE",
    "PAGETIMEOUT",
    "QUOTE",
    "REQUESTTIMEOUT",
    "SKIPCOLS",
    "SKIPROWS",
    "THOUSANDSSEP",
    "TTL",
];

/// A limit of `u64::MAX` is none.
#[derive(Clone)]
pub struct Options {
    pub dialect: Dialect,
    pub has_delimiter: bool,
    pub has_decimal_mark: bool,
    pub header: Option<bool>,
    pub encoding: Option<&'static Encoding>,
    pub style: Style,
    pub max_attempts: u32,
    /// For the answer to each request.
    pub patience: Duration,

    pub skip_rows: u64,
    pub max_rows: u64,
    pub skip_columns: Vec<String>,
    pub max_parse_errors: u64,
    pub max_insert_errors: u64,
    pub error_file: Option<PathBuf>,
    pub max_batch_rows: usize,
    pub rows_per_second: Option<u32>,
    pub ttl: Option<u64>,

    pub page_rows: i32,
    pub begin_token: Option<i64>,
    pub end_token: Option<i64>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            dialect: Dialect::default(),
            has_delimiter: false,
            has_decimal_mark: false,
            header: None,
            encoding: None,
            style: Style::default(),
            max_attempts: 5,
            patience: Duration::MAX,
            skip_rows: 0,
            max_rows: u64::MAX,
            skip_columns: Vec::new(),
            max_parse_errors: u64::MAX,
            max_insert_errors: 1000,
            error_file: None,
            max_batch_rows: 100,
            rows_per_second: None,
            ttl: None,
            page_rows: 1000,
            begin_token: None,
            end_token: None,
        }
    }
}

impl Options {
    /// `name` is in lower case.
    pub fn set(&mut self, name: &str, value: &str, direction: Direction) -> Result<()> {
        let shown = name.to_uppercase();
        let only = self.read(&shown, value).with_context(|| format!("{shown} = {value:?}"))?;
        match only {
            Some(Direction::From) if direction == Direction::To => {
                bail!("{shown} is an option of COPY FROM")
            }
            Some(Direction::To) if direction == Direction::From => {
                bail!("{shown} is an option of COPY TO")
            }
            _ if direction == Direction::To && self.encoding.is_some() => {
                bail!("COPY TO writes only UTF-8")
            }
            _ if direction == Direction::To && self.dialect.escape == Escape::Cqlsh => {
                bail!("ESCAPE = 'cqlsh' is for COPY FROM; cqlsh reads ESCAPE = '\\'")
            }
            _ => Ok(()),
        }
    }

    /// Returns the direction that the option is for, if it is not for both.
    fn read(&mut self, name: &str, value: &str) -> Result<Option<Direction>> {
        let list = || value.split(',').map(|item| item.trim().to_owned()).collect::<Vec<_>>();
        match name {
            "DELIMITER" => (self.dialect.delimiter, self.has_delimiter) = (character(value)?, true),
            "QUOTE" => self.dialect.quote = character(value)?,
            "ESCAPE" if value.is_empty() => self.dialect.escape = Escape::None,
            "ESCAPE" if value.eq_ignore_ascii_case("cqlsh") => self.dialect.escape = Escape::Cqlsh,
            "ESCAPE" => self.dialect.escape = Escape::With(character(value)?),
            "NULL" => self.dialect.null = value.into(),
            "HEADER" => self.header = Some(truth(value)?),
            "ENCODING" => {
                let label = value.replace("latin-", "latin").replace("-sig", "");
                let found = Encoding::for_label_no_replacement(label.as_bytes());
                self.encoding = Some(found.context("no such encoding")?).filter(|&it| it != UTF_8);
            }
            "DATETIMEFORMAT" => self.style.set_moment_format(value)?,
            "DECIMALSEP" => {
                self.style.decimal_mark = value.parse().context("use one character")?;
                self.has_decimal_mark = true;
            }
            "THOUSANDSSEP" if value.is_empty() => self.style.thousands_mark = None,
            "THOUSANDSSEP" => {
                self.style.thousands_mark = Some(value.parse().context("use one character")?);
            }
            "BOOLSTYLE" => {
                let words = <[String; 2]>::try_from(list()).ok().filter(|[yes, no]| {
                    !yes.is_empty() && !no.is_empty() && !yes.eq_ignore_ascii_case(no)
                });
                self.style.truths = words.context("use two words, such as 'yes,no'")?;
            }
            "MAXATTEMPTS" => self.max_attempts = positive(value)?,
            "PAGETIMEOUT" | "REQUESTTIMEOUT" => self.patience = seconds(value)?,
            // These only tune how cqlsh shares out its work and shows progress.
            "CHUNKSIZE" | "MAXREQUESTS" | "MINBATCHSIZE" | "NUMPROCESSES" => {
                positive::<u64>(value)?;
            }
            "REPORTFREQUENCY" => {
                seconds(value)?;
            }
            "PREPAREDSTATEMENTS" => {
                ensure!(truth(value)?, "a field is never run as CQL; leave it out")
            }
            "FLOATPRECISION" | "DOUBLEPRECISION" => bail!("numbers are always written in full"),
            "CONFIGFILE" | "MAXOUTPUTSIZE" | "RATEFILE" => bail!("Quoit does not support it"),
            "PAGESIZE" | "BEGINTOKEN" | "ENDTOKEN" => {
                let token = || value.parse().map(Some).context("use a bigint");
                match name {
                    "PAGESIZE" => self.page_rows = positive(value)?,
                    "BEGINTOKEN" => self.begin_token = token()?,
                    _ => self.end_token = token()?,
                }
                return Ok(Some(Direction::To));
            }
            _ => {
                match name {
                    "SKIPROWS" => self.skip_rows = value.parse().context("use a whole number")?,
                    "MAXROWS" => self.max_rows = limit(value)?,
                    "SKIPCOLS" => self.skip_columns = list(),
                    "MAXPARSEERRORS" => self.max_parse_errors = limit(value)?,
                    "MAXINSERTERRORS" => self.max_insert_errors = limit(value)?,
                    "ERRFILE" => self.error_file = Some(path(value)),
                    "MAXBATCHSIZE" => self.max_batch_rows = positive(value)?,
                    "INGESTRATE" => self.rows_per_second = Some(positive(value)?),
                    "TTL" => self.ttl = Some(limit(value)?).filter(|&ttl| ttl != u64::MAX),
                    _ => bail!("COPY has no such option{}", suggestion(name)),
                }
                return Ok(Some(Direction::From));
            }
        }
        Ok(None)
    }

    /// Settles what depends on more than one option.
    pub fn check(&mut self) -> Result<()> {
        let Dialect { delimiter, quote, escape, null, .. } = &mut self.dialect;
        if *escape == Escape::With(*quote) {
            *escape = Escape::None;
        }
        ensure!(
            delimiter != quote && *escape != Escape::With(*delimiter),
            "DELIMITER must differ from QUOTE and ESCAPE"
        );
        let is_special = |byte| {
            [*delimiter, *quote, b'\n', b'\r'].contains(&byte) || *escape == Escape::With(byte)
        };
        ensure!(!null.bytes().any(is_special), "NULL cannot hold a DELIMITER, QUOTE or ESCAPE");
        // Such a marker, as in `\N`, would otherwise decide how the file is escaped.
        if null.contains('\\') && *escape == Escape::Undecided {
            *escape = Escape::None;
        }
        ensure!(
            self.style.thousands_mark != Some(self.style.decimal_mark),
            "THOUSANDSSEP must differ from DECIMALSEP"
        );
        Ok(())
    }
}

fn suggestion(name: &str) -> String {
    did_you_mean(name, NAMES).replace('"', "")
}

fn character(value: &str) -> Result<u8> {
    match value.as_bytes() {
        b"\\t" => Ok(b'\t'),
        [byte] if !b"\r\n".contains(byte) => Ok(*byte),
        _ => bail!("use one ASCII character"),
    }
}

fn truth(value: &str) -> Result<bool> {
    value.to_lowercase().parse().ok().context("use true or false")
}

fn seconds(value: &str) -> Result<Duration> {
    let time = value.parse().ok().and_then(|it| Duration::try_from_secs_f64(it).ok());
    time.filter(|it| !it.is_zero()).context("use a number of seconds above 0")
}

fn positive<T: FromStr + Default + PartialOrd>(value: &str) -> Result<T> {
    value.parse().ok().filter(|number| *number > T::default()).context("use a number from 1 up")
}

fn limit(value: &str) -> Result<u64> {
    if value == "-1" { Ok(u64::MAX) } else { value.parse().context("use a whole number, or -1") }
}
