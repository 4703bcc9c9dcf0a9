use unicode_width::UnicodeWidthStr;

use super::tokens::tokens;
use crate::client::printable;

/// Characters shown on each side of the place, so that the line does not wrap under its caret.
const CONTEXT: usize = 50;

/// What an error may say that there is none of.
const NAMED: [&str; 5] = ["column", "field", "keyspace", "table", "type"];

/// Where in a statement an error is.
#[derive(Debug, PartialEq)]
pub struct Place<'a> {
    /// Of the statement, from 0.
    pub line: usize,
    /// That line, with a caret under the place.
    pub excerpt: String,
    /// The message without its position, which counts from the statement and not from the file.
    pub cause: &'a str,
}

pub fn point<'a>(message: &'a str, statement: &str) -> Option<Place<'a>> {
    let ((line, column), cause) = stated_place(message)
        .or_else(|| Some((place_of(unknown_name(message)?, statement)?, message)))?;
    Some(Place { line, excerpt: excerpt(statement.split('\n').nth(line)?, column), cause })
}

fn excerpt(line: &str, column: usize) -> String {
    let characters: Vec<char> = line.replace('\t', " ").chars().collect();
    let (before, after) = characters.split_at(column.min(characters.len()));
    let (before, opening) = match before.len().checked_sub(CONTEXT) {
        Some(hidden @ 1..) => (&before[hidden..], "..."),
        _ => (before, ""),
    };
    let (after, closing) =
        if after.len() > CONTEXT { (&after[..CONTEXT], "...") } else { (after, "") };
    let before = format!("  {opening}{}", printable(&String::from_iter(before)));
    let after = printable(&String::from_iter(after));
    format!("{before}{after}{closing}\n{}^", " ".repeat(before.width()))
}

/// A syntax error starts `line L:C`, with lines from 1. Here both count from 0.
fn stated_place(message: &str) -> Option<((usize, usize), &str)> {
    let (line, rest) = message.strip_prefix("line ")?.split_once(':')?;
    let (column, cause) = rest.split_once(|c: char| !c.is_ascii_digit())?;
    Some(((line.parse::<usize>().ok()?.checked_sub(1)?, column.parse().ok()?), cause.trim_start()))
}

/// A plan has no positions, so its errors give only the name.
fn unknown_name(message: &str) -> Option<&str> {
    let words = Vec::from_iter(message.split([' ', ';', ',']));
    let name = words.windows(3).find_map(|words| match *words {
        ["no", kind, name] if name != "is" && NAMED.contains(&kind) => Some(name),
        [name, "does", "not"] | [name, "is", "no"] => Some(name),
        _ => None,
    });
    name?.rsplit('.').next()
}

/// Only of a name that the statement has once: a wrong guess would mislead.
fn place_of(name: &str, statement: &str) -> Option<(usize, usize)> {
    let mut uses =
        tokens(statement).filter(|it| it.name().as_deref() == Some(name.trim_matches('"')));
    let before = &statement[..uses.next().filter(|_| uses.next().is_none())?.start];
    Some((before.matches('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_is_under_the_place() {
        let shown = point("line 2:6 expected FROM", "SELECT\n\t'日本' FORM t").unwrap().excerpt;
        assert_eq!(shown, "   '日本' FORM t\n          ^");
    }

    #[test]
    fn an_unknown_name_is_a_place() {
        let message = "table a.b has no column nme; did you mean name?";
        assert_eq!(point(message, "SELECT 'nme',\n NME").unwrap().excerpt, "   NME\n   ^");
        assert_eq!(point(message, "SELECT nme FROM nme"), None);
    }

    #[test]
    fn a_long_line_is_cut_around_the_place() {
        let shown = point("line 1:500 x", &format!("{0}!{0}", "a".repeat(500))).unwrap().excerpt;
        let (line, caret) = shown.split_once('\n').unwrap();
        assert!(line.len() < 110);
        assert_eq!(line.find('!'), caret.find('^'));
    }

    #[test]
    fn a_message_without_a_place_in_the_statement_gets_none() {
        for message in ["no such table", "line 0:-1 at the end", "line 0:0", "line 9:1 x"] {
            assert_eq!(point(message, "SELECT"), None);
        }
    }
}
