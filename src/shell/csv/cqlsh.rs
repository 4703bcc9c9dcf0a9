//! cqlsh escapes twice. It first shows a value as on its screen, with `\\`, `\n` and `\x1b`. Its CSV
//! writer then puts a backslash before each backslash and quote, and ends the line with CRLF.

use super::Record;

/// Whether cqlsh wrote a record that has a backslash. `plain` is `source` read without escapes.
pub fn is_author(source: &[u8], plain: &Record, quote: u8) -> bool {
    let mut rest = source;
    while let Some(at) = rest.iter().position(|&byte| byte == b'\\') {
        rest = match &rest[at + 1..] {
            [next, rest @ ..] if *next == quote => rest,
            [b'\\', b'\\', b'\\', rest @ ..] => rest,
            [b'\\', rest @ ..] if control(rest).is_some() => rest,
            _ => return false,
        };
    }
    // Our own writer puts a backslash only inside quotes, and ends its lines with LF.
    source.ends_with(b"\r\n")
        || plain.flaw.is_some()
        || plain.fields().any(|field| !field.quoted && field.bytes.contains(&b'\\'))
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
