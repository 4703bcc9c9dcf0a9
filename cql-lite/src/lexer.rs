//! Cuts a statement into tokens.

use std::ops::Range;

use crate::SyntaxError;
use crate::ast::Form;
use crate::error::{Result, invalid};

pub const MAX_STATEMENT_BYTES: usize = 16 << 20;
pub const MAX_TOKENS: usize = 500_000;

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A keyword, or a name without quotes.
    Word,
    QuotedName,
    Constant(Form),
    Symbol,
    End,
}

/// The last token is always [`Kind::End`], placed before any closing space and comments.
pub(crate) fn tokenize(text: &str) -> Result<Vec<Token>> {
    if text.len() > MAX_STATEMENT_BYTES {
        invalid!("the statement is longer than the limit of {} MiB", MAX_STATEMENT_BYTES >> 20);
    }
    let (mut tokens, mut start) = (Vec::with_capacity(32), 0);
    while start < text.len() {
        let (kind, length) = scan(&text[start..]).map_err(|expected| {
            let first = text[start..].chars().next().map_or(0, char::len_utf8);
            SyntaxError::new(text, start..start + first, expected)
        })?;
        tokens.extend(kind.map(|kind| Token { kind, span: start..start + length }));
        if tokens.len() > MAX_TOKENS {
            invalid!("the statement has more than the limit of {MAX_TOKENS} words and symbols");
        }
        start += length;
    }
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: Kind::End, span: end..end });
    Ok(tokens)
}

/// The text of a string or a quoted name.
pub(crate) fn unquote(token: &str) -> String {
    let inner = &token[1..token.len() - 1];
    match token.as_bytes()[0] {
        b'\'' => inner.replace("''", "'"),
        b'"' => inner.replace("\"\"", "\""),
        _ => inner[1..inner.len() - 1].into(),
    }
}

/// The kind (none for space and comments) and length of what starts `text`, or what was expected.
fn scan(text: &str) -> std::result::Result<(Option<Kind>, usize), &'static str> {
    let bytes = text.as_bytes();
    let closed_by = |end: &str| text[2..].find(end).map(|inner| inner + 4);
    let constant = |form, length| (Some(Kind::Constant(form)), length);
    Ok(match bytes {
        [b' ' | b'\t' | b'\r' | b'\n', ..] => (None, 1),
        [b'-', b'-', ..] | [b'/', b'/', ..] => {
            (None, text.find(['\n', '\r']).unwrap_or(text.len()))
        }
        [b'/', b'*', ..] => (None, closed_by("*/").ok_or("a comment that ends with */")?),
        [b'$', b'$', ..] => {
            constant(Form::String, closed_by("$$").ok_or("a string that ends with $$")?)
        }
        [b'\'', ..] => {
            constant(Form::String, quoted(bytes).ok_or("a string with a closing quote")?)
        }
        [b'"', ..] => {
            let length = quoted(bytes).filter(|&length| length > 2);
            (Some(Kind::QuotedName), length.ok_or("a name and a closing quote")?)
        }
        _ if has_shape(bytes, UUID) => constant(Form::Uuid, UUID.len()),
        _ if has_shape(bytes, ISO_DURATION) => constant(Form::Duration, ISO_DURATION.len()),
        [b'0', b'x' | b'X', rest @ ..] => {
            constant(Form::Hex, 2 + count(rest, u8::is_ascii_hexdigit))
        }
        [b'0'..=b'9', ..] | [b'-', b'0'..=b'9', ..] => {
            let (form, length) = number(text);
            constant(form, length)
        }
        [b'a'..=b'z' | b'A'..=b'Z', ..] => {
            (Some(Kind::Word), count(bytes, |&byte| byte.is_ascii_alphanumeric() || byte == b'_'))
        }
        [b'<' | b'>' | b'!' | b'+' | b'-', b'=', ..] | [b'.', b'.', ..] => (Some(Kind::Symbol), 2),
        [first, ..] if b"()[]{}<>=,;.:?*+-/%".contains(first) => (Some(Kind::Symbol), 1),
        _ => return Err("a keyword, a name, a value or punctuation"),
    })
}

/// In a shape, `x` stands for a hex digit and `9` for a decimal one.
const UUID: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
const ISO_DURATION: &[u8] = b"P9999-99-99T99:99:99";

fn has_shape(bytes: &[u8], shape: &[u8]) -> bool {
    let fits = |(byte, shape): (&u8, &u8)| match shape {
        b'x' => byte.is_ascii_hexdigit(),
        b'9' => byte.is_ascii_digit(),
        _ => byte == shape,
    };
    bytes.len() >= shape.len() && bytes.iter().zip(shape).all(fits)
}

fn count(bytes: &[u8], belongs: impl Fn(&u8) -> bool) -> usize {
    bytes.iter().take_while(|byte| belongs(byte)).count()
}

/// The length through the closing quote. A doubled quote does not close.
fn quoted(bytes: &[u8]) -> Option<usize> {
    let (quote, mut length) = (bytes[0], 0);
    while bytes.get(length) == Some(&quote) {
        length += bytes[length + 1..].iter().position(|&byte| byte == quote)? + 2;
    }
    Some(length)
}

fn number(text: &str) -> (Form, usize) {
    let bytes = text.as_bytes();
    let digits_from = |start: usize| start + count(&bytes[start..], u8::is_ascii_digit);
    let whole = digits_from(1);
    let mut end = match bytes[whole..] {
        // `1..2` is a range of integers, and `1...2` starts at `1.`.
        [b'.', b'.', b'.', ..] => whole + 1,
        [b'.', b'.', ..] => whole,
        [b'.', ..] => digits_from(whole + 1),
        _ => whole,
    };
    if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
        bytes[end..]
    {
        end = digits_from(end + 2);
    }
    if end > whole {
        return (Form::Float, end);
    }
    let rest = &text[whole..];
    let units =
        &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != 'µ').unwrap_or(rest.len())];
    if !units.is_empty()
        && units
            .chars()
            .all(|c| c.is_ascii_digit() || "ymowdhsuµn".contains(c.to_ascii_lowercase()))
    {
        (Form::Duration, whole + units.len())
    } else {
        (Form::Integer, whole)
    }
}
