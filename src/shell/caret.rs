use unicode_width::UnicodeWidthStr;

use crate::client::printable;

/// Characters shown on each side of the place, so that the line does not wrap under its caret.
const CONTEXT: usize = 50;

/// For a message that starts `line L:C`, that line of the statement with a caret under the place.
/// Lines count from 1, and characters from 0.
pub fn point(message: &str, statement: &str) -> Option<String> {
    let (line, rest) = message.strip_prefix("line ")?.split_once(':')?;
    let column: usize = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
    let line = statement.split('\n').nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;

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
    Some(format!("{before}{after}{closing}\n{}^", " ".repeat(before.width())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_is_under_the_place() {
        let shown = point("line 2:6 expected FROM", "SELECT\n\t'日本' FORM t").unwrap();
        assert_eq!(shown, "   '日本' FORM t\n          ^");
    }

    #[test]
    fn a_long_line_is_cut_around_the_place() {
        let shown = point("line 1:500 x", &format!("{0}!{0}", "a".repeat(500))).unwrap();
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
