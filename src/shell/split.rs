//! Cuts lines of CQL into statements, at each `;` outside strings, quoted names and comments.

use std::mem;

#[derive(Debug, Default)]
pub struct Statement {
    /// From its first word up to, and without, its `;`.
    pub text: String,
    /// Where that first word is in the input, from 1.
    pub line: usize,
    /// The text with a space for each comment.
    code: String,
}

impl Statement {
    pub fn words(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.code.split_whitespace()
    }

    /// Without its comments.
    pub fn code(&self) -> &str {
        &self.code
    }

    pub fn starts_with(&self, keywords: &[&str]) -> bool {
        let first = self.words().next().unwrap_or_default();
        keywords.iter().any(|keyword| keyword.eq_ignore_ascii_case(first))
    }

    /// A batch has semicolons inside it, and runs until APPLY BATCH.
    fn is_open_batch(&self) -> bool {
        let mut last = self.code.rsplit(|c: char| c.is_whitespace() || c == ';');
        let mut ends_with = |keyword: &str| {
            last.find(|word| !word.is_empty())
                .is_some_and(|word| word.eq_ignore_ascii_case(keyword))
        };
        let is_batch = self.words().take(3).any(|word| word.eq_ignore_ascii_case("BATCH"));
        self.starts_with(&["BEGIN"]) && is_batch && !(ends_with("BATCH") && ends_with("APPLY"))
    }
}

/// Text in which a `;` means nothing. A doubled quote needs no rule: it closes and opens again.
#[derive(Clone, Copy, Debug)]
struct Enclosure {
    open: &'static str,
    close: &'static str,
    name: &'static str,
}

const COMMENT: &str = "comment";
const ENCLOSURES: [Enclosure; 6] = [
    Enclosure { open: "'", close: "'", name: "string" },
    Enclosure { open: "$$", close: "$$", name: "string" },
    Enclosure { open: "\"", close: "\"", name: "quoted name" },
    Enclosure { open: "/*", close: "*/", name: COMMENT },
    Enclosure { open: "--", close: "\n", name: COMMENT },
    Enclosure { open: "//", close: "\n", name: COMMENT },
];

#[derive(Default)]
pub struct Splitter {
    line: usize,
    pending: Statement,
    /// With the line on which it opened.
    inside: Option<(Enclosure, usize)>,
}

impl Splitter {
    /// Takes a line without its ending, and returns the statements that it completes.
    pub fn push(&mut self, line: &str) -> Vec<Statement> {
        self.line += 1;
        let line = format!("{}\n", line.strip_prefix('\u{feff}').unwrap_or(line));
        let mut rest = line.as_str();
        let mut complete = Vec::new();
        while let Some(next) = rest.chars().next() {
            let length = if let Some((enclosure, _)) = self.inside {
                let end = rest.find(enclosure.close).map(|at| at + enclosure.close.len());
                self.append(&rest[..end.unwrap_or(rest.len())]);
                self.inside.take_if(|_| end.is_some());
                end.unwrap_or(rest.len())
            } else if let Some(enclosure) = ENCLOSURES.iter().find(|e| rest.starts_with(e.open)) {
                self.inside = Some((*enclosure, self.line));
                self.append(enclosure.open);
                enclosure.open.len()
            } else if next == ';' && !self.pending.is_open_batch() {
                complete.extend(self.take());
                1
            } else {
                self.append(&rest[..next.len_utf8()]);
                next.len_utf8()
            };
            rest = &rest[length..];
        }
        complete
    }

    fn append(&mut self, piece: &str) {
        let is_comment = self.inside.is_some_and(|(enclosure, _)| enclosure.name == COMMENT);
        if self.pending.text.is_empty() {
            if is_comment || piece.trim().is_empty() {
                return;
            }
            self.pending.line = self.line;
        }
        self.pending.text += piece;
        self.pending.code += if is_comment { " " } else { piece };
    }

    /// Removes whatever has been begun.
    pub fn take(&mut self) -> Option<Statement> {
        self.inside = None;
        Some(mem::take(&mut self.pending)).filter(|statement| !statement.text.is_empty())
    }

    pub fn is_idle(&self) -> bool {
        self.pending.text.is_empty() && self.inside.is_none()
    }

    /// What the last line began and left without a `;`: a shell command needs none.
    pub(super) fn bare_line(&self) -> Option<&Statement> {
        (self.inside.is_none() && self.pending.line == self.line).then_some(&self.pending)
    }

    /// What is still open, such as "string", and the line on which it began.
    pub fn unclosed(&self) -> Option<(&'static str, usize)> {
        self.inside.map(|(enclosure, line)| (enclosure.name, line))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn split(input: &str) -> Vec<(usize, String)> {
        let mut splitter = Splitter::default();
        let statements = input.lines().flat_map(|line| splitter.push(line));
        statements.map(|statement| (statement.line, statement.text)).collect()
    }

    #[test]
    fn a_semicolon_ends_a_statement_only_in_code() {
        for statement in [
            "a 'b;''c;' d",
            "a \"b;\"\";\" d",
            "a $$b;'$;\n$$ d",
            "a /* ;\n' */ d",
            "a /*/ ; */ d",
            "a -- ;'\nd",
            "a // ;\"\nd",
            "a '--' '/*' d",
            "BEGIN UNLOGGED BATCH a; b;APPLY /**/ batch",
        ] {
            let texts = split(&format!("{statement};x;")).into_iter().map(|(_, text)| text);
            assert_eq!(texts.collect::<Vec<_>>(), [statement, "x"]);
        }
    }

    #[test]
    fn a_statement_starts_at_its_first_word() {
        let found = split("\u{feff}-- a;\r\n\r\n /* b */ one;; two\r\n 2;\r\n-- c");
        assert_eq!(found, [(3, "one".into()), (3, "two\n 2".into())]);
    }

    #[test]
    fn what_is_left_open_is_named_with_its_line() {
        let mut splitter = Splitter::default();
        for line in ["a", "'b;", "c;"] {
            assert!(splitter.push(line).is_empty());
        }
        assert_eq!(splitter.unclosed(), Some(("string", 2)));
    }

    #[test]
    fn any_statement_found_in_noise_splits_again_to_itself() {
        let pieces = ["'", "\"", "$", "/", "*", "-", ";", ";", "\n", " ", "é", "語", "a"];
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..3000 {
            let length = random.random_range(0..30);
            let noise: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            for (_, text) in split(&noise) {
                assert!(noise.contains(&text), "{noise:?}");
                assert_eq!(split(&format!("{text};")), [(1, text)], "{noise:?}");
            }
        }
    }
}
