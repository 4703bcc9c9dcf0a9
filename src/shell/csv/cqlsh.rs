//! cqlsh escapes twice. It first shows a value as on its screen, with `\\`, `\n` and `\x1b`. Its CSV
//! writer then puts a backslash before each backslash and quote, and ends the line with CRLF.

use super::{Dialect, Escape, Record};

/// Whether cqlsh could have put a record's backslashes and quotes where they are.
pub fn could_write(mut source: &[u8], dialect: &Dialect) -> bool {
    let (mut starts_field, mut is_in_quotes) = (true, false);
    while let [byte, rest @ ..] = source {
        source = match (*byte, rest) {
            (b'\\', [next, rest @ ..]) if *next == dialect.quote => rest,
            (b'\\', [b'\\', b'\\', b'\\', rest @ ..]) => rest,
            (b'\\', [b'\\', rest @ ..]) if control(rest).is_some() => rest,
            (b'\\', _) => return false,
            _ if *byte != dialect.quote => rest,
            _ if starts_field || is_in_quotes => {
                is_in_quotes = !is_in_quotes;
                rest
            }
            _ => return false,
        };
        starts_field = !is_in_quotes && *byte == dialect.delimiter;
    }
    true
}

/// What the backslashes of `input` are, by the first record that is sound in only one reading.
/// `None` if nothing tells.
pub fn escape_of(mut input: &[u8], is_all: bool, dialect: &Dialect) -> Option<Escape> {
    let [plainly, escaping] =
        [Escape::None, Escape::Cqlsh].map(|escape| Dialect { escape, ..dialect.clone() });
    let (mut plain, mut escaped) = (Record::default(), Record::default());
    let mut is_like_ours = true;
    while !input.is_empty() {
        let lengths =
            (plain.split(input, is_all, &plainly), escaped.split(input, is_all, &escaping));
        let has_bare = |byte| plain.bare_fields().any(|field| field.contains(&byte));
        let is_plain = lengths.0.is_some() && plain.flaw.is_none() && !has_bare(dialect.quote);
        let is_escaped = lengths.1.is_some() && escaped.flaw.is_none();
        let source = match lengths {
            (None, None) => break,
            (Some(length), _) if dialect.is_end_mark(&input[..length]) => break,
            _ if is_escaped && !is_plain => return Some(Escape::Cqlsh),
            (Some(length), Some(other)) if is_escaped && length == other => &input[..length],
            _ => return Some(Escape::None),
        };
        is_like_ours &= !has_bare(b'\\') && !source.ends_with(b"\r\n");
        input = &input[source.len()..];
    }
    // COPY TO puts a backslash only inside quotes, and ends its lines with LF as cqlsh never does.
    is_like_ours.then_some(Escape::None)
}

/// Undoes the first of the two, in the bytes from `start`.
pub fn unescape(bytes: &mut Vec<u8>, start: usize) {
    if !bytes[start..].contains(&b'\\') {
        return;
    }
    let shown = bytes.split_off(start);
    let mut rest = shown.as_slice();
    while let [first, tail @ ..] = rest {
        rest = tail;
        match (first, tail, control(tail)) {
            (b'\\', [b'\\', after @ ..], _) => {
                bytes.push(b'\\');
                rest = after;
            }
            (b'\\', _, Some((character, after))) => {
                bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
                rest = after;
            }
            _ => bytes.push(*first),
        }
    }
}

/// The character that `input` names after a backslash, and what follows.
fn control(input: &[u8]) -> Option<(char, &[u8])> {
    match input {
        [b'n', rest @ ..] => Some(('\n', rest)),
        [b'r', rest @ ..] => Some(('\r', rest)),
        [b't', rest @ ..] => Some(('\t', rest)),
        [b'x', high, low, rest @ ..] => {
            let digit = |byte: &u8| char::from(*byte).to_digit(16);
            Some((char::from_u32(digit(high)? << 4 | digit(low)?)?, rest))
        }
        _ => None,
    }
}
