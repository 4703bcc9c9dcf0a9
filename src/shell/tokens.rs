//! As much of CQL's lexer as the shell needs. Unlike the server's, it takes unfinished text.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A keyword, a name or a number.
    Word,
    QuotedName,
    Text,
    Symbol,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub start: usize,
    pub source: &'a str,
}

impl Token<'_> {
    pub fn is(&self, word_or_symbol: &str) -> bool {
        self.source.eq_ignore_ascii_case(word_or_symbol)
    }

    pub fn end(&self) -> usize {
        self.start + self.source.len()
    }

    /// What it names, if it can be a name.
    pub fn name(&self) -> Option<String> {
        match self.kind {
            Kind::Word => Some(self.source.to_lowercase()),
            Kind::QuotedName => Some(self.unquoted()),
            Kind::Text | Kind::Symbol => None,
        }
    }

    pub fn unquoted(&self) -> String {
        if matches!(self.kind, Kind::Word | Kind::Symbol) {
            return self.source.into();
        }
        let (quote, inside) = self.source.split_at(1);
        inside.strip_suffix(quote).unwrap_or(inside).replace(&quote.repeat(2), quote)
    }
}

pub fn tokens(text: &str) -> impl Iterator<Item = Token<'_>> {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_start();
        let (kind, length) = match rest.chars().next()? {
            '\'' => (Kind::Text, quoted_length(rest)),
            '"' => (Kind::QuotedName, quoted_length(rest)),
            first if is_word(first) => (Kind::Word, rest.find(|c| !is_word(c))),
            first => (Kind::Symbol, Some(first.len_utf8())),
        };
        let start = text.len() - rest.len();
        let (source, after) = rest.split_at(length.unwrap_or(rest.len()));
        rest = after;
        Some(Token { kind, start, source })
    })
}

/// Of the quoted text that `text` starts with, if it is closed.
pub fn quoted_length(text: &str) -> Option<usize> {
    let quote = &text[..1];
    let mut length = 0;
    // A doubled quote closes the text and opens it again.
    while text[length..].starts_with(quote) {
        length += text[length + 1..].find(quote)? + 2;
    }
    Some(length)
}
