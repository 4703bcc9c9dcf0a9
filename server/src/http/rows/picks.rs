//! `?columns=title,anchor:a..d,contents:html`. As in CQL, a name may be in double quotes, and a
//! qualifier in single ones.

use quoit_model::schema::{Column, MAX_COLUMNS, Table};
use quoit_model::value::Type;

use super::find_column;
use crate::http::problem::{Code, Problem};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Part {
    Whole,
    Qualifier(String),
    /// Both ends are included.
    Range([Option<String>; 2]),
}

pub(super) type Pick<'t> = (&'t Column, Part);

/// Those of one column come out next to one another, and a whole column comes alone.
pub(super) fn parse<'t>(text: &str, table: &'t Table) -> Result<Vec<Pick<'t>>, Problem> {
    let written = split(text).ok_or_else(|| {
        Code::Invalid.because("columns is a list such as title,anchor:a..d,contents:'a,b'")
    })?;
    if written.len() > MAX_COLUMNS {
        return Err(Code::TooLarge.because(format!("columns may name {MAX_COLUMNS} things")));
    }
    let mut picks: Vec<Pick> = Vec::new();
    for (name, part) in written {
        let column = find_column(table, &name)?;
        if part != Part::Whole && !matches!(column.kind, Type::Map { frozen: false, .. }) {
            let cause = format!("{name} has no qualifiers: it is neither a family nor a map");
            return Err(Code::Invalid.because(cause));
        }
        match picks.iter().rposition(|(earlier, _)| earlier.id == column.id) {
            None => picks.push((column, part)),
            Some(last) if part != Part::Whole && picks[last].1 != Part::Whole => {
                picks.insert(last + 1, (column, part));
            }
            Some(_) => return Err(Code::Invalid.because(format!("columns has {name} twice"))),
        }
    }
    Ok(picks)
}

fn split(mut text: &str) -> Option<Vec<(String, Part)>> {
    let (text, mut picks) = (&mut text, Vec::new());
    loop {
        let name = word(text, "\"", &[",", ":"])??;
        let part = match eat(text, ":") {
            false => Part::Whole,
            true => match (word(text, "'", &[",", ".."])?, eat(text, "..")) {
                (from, true) => Part::Range([from, word(text, "'", &[","])?]),
                (qualifier, false) => Part::Qualifier(qualifier?),
            },
        };
        picks.push((name, part));
        if !eat(text, ",") {
            return text.is_empty().then_some(picks);
        }
    }
}

/// Takes a word in quotes, or else what comes before any of `ends`, if that is anything.
fn word(text: &mut &str, quote: &str, ends: &[&str]) -> Option<Option<String>> {
    let mut word = String::new();
    if !eat(text, quote) {
        let is_end = |at: &usize| ends.iter().any(|end| text[*at..].starts_with(end));
        let length = text.char_indices().map(|(at, _)| at).find(is_end).unwrap_or(text.len());
        (word, *text) = (text[..length].into(), &text[length..]);
        return Some((length > 0).then_some(word));
    }
    loop {
        let piece;
        (piece, *text) = text.split_once(quote)?;
        word.push_str(piece);
        if !eat(text, quote) {
            return Some(Some(word));
        }
        word.push_str(quote);
    }
}

fn eat(text: &mut &str, prefix: &str) -> bool {
    text.strip_prefix(prefix).map(|rest| *text = rest).is_some()
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    #[test]
    fn reads_names_qualifiers_and_ranges() {
        let some = |text: &str| Some(text.to_owned());
        let expected = [
            ("a", Part::Whole),
            ("f", Part::Qualifier("cnn.com:80".into())),
            ("f", Part::Range([some("a"), None])),
            ("f", Part::Range([None, some("it's")])),
        ];
        let picks = split("a,f:cnn.com:80,f:a..,f:..'it''s'").unwrap();
        assert_eq!(picks, expected.map(|(name, part)| (name.to_owned(), part)));
        for wrong in ["", "a,", ",a", "f:", "f:'a", "f:'a'b", "\"a"] {
            assert_eq!(split(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn any_text_survives_quoting_and_none_panics() {
        let rng = &mut StdRng::seed_from_u64(1);
        for _ in 0..5000 {
            let pieces = ["a", "é", ",", ":", ".", "..", "'", "\""];
            let length = rng.random_range(0..8);
            let text = String::from_iter((0..length).map(|_| *pieces.choose(rng).unwrap()));
            split(&text);
            let quoted =
                format!("\"{}\":'{}'", text.replace('"', "\"\""), text.replace('\'', "''"));
            assert_eq!(split(&quoted).unwrap(), [(text.clone(), Part::Qualifier(text))]);
        }
    }
}
