//! A statement's text with no value in it, for logs and traces.

use crate::lexer::{Kind, tokenize};
use crate::parser::is_iso_duration;

/// Puts `?` for each constant, drops comments, and stops after about `max_bytes`.
///
/// Use it only on a statement that has been planned. In any other, what looks like a name may be a
/// value with the wrong quotes.
pub fn redact(text: &str, max_bytes: usize) -> String {
    let (mut out, mut previous_end) = (String::new(), None);
    for token in tokenize(text).unwrap_or_default() {
        let word = match (token.kind, &text[token.span.clone()]) {
            (Kind::End, _) => break,
            (Kind::Constant(_), _) => "?",
            (Kind::Word, word) if is_constant(word) => "?",
            (_, word) => word,
        };
        if previous_end.replace(token.span.end).is_some_and(|end| end < token.span.start) {
            out.push(' ');
        }
        if out.len() + word.len() > max_bytes {
            return out + "…";
        }
        out.push_str(word);
    }
    out
}

/// The constants that the lexer takes for words.
fn is_constant(word: &str) -> bool {
    is_iso_duration(word)
        || ["true", "false", "nan", "infinity"].iter().any(|it| it.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_kind_of_value_is_left() {
        let values = "'it''s', $$x$$, -1, 1.5e3, 0xab, 1h30m, P1Y2D, PT5M, P0001-02-03T04:05:06, \
                      TRUE, NaN, Infinity, 123e4567-e89b-12d3-a456-426614174000";
        let text = format!("INSERT /* a */ INTO \"T\"(p1)\n  VALUES ([{values}]) -- b");
        let marks = ["?"; 13].join(", ");
        assert_eq!(redact(&text, 1000), format!("INSERT INTO \"T\"(p1) VALUES ([{marks}])"));
        assert_eq!(redact(&text, 12), "INSERT INTO …");
        assert_eq!(redact("SELECT 'unclosed", 1000), "");
    }
}
