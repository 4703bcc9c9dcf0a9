//! The parser's place among the tokens, and what it has looked for there.

use quoit_model::value::is_reserved;

use crate::ast::{Constant, Expr, Form};
use crate::error::{Result, invalid};
use crate::lexer::{Kind, Token, tokenize, unquote};
use crate::{CqlError, QualifiedName, SyntaxError};

const MAX_NESTING: usize = 32;
/// The protocol counts values, and the bytes of a name, in 16 bits.
const MAX_MARKERS: usize = u16::MAX as usize;
const MAX_NAME_BYTES: usize = u16::MAX as usize;

pub(super) struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    position: usize,
    /// What was tried at `position` and not found.
    expected: Vec<&'static str>,
    depth: usize,
    markers: Vec<Option<String>>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let tokens = tokenize(text)?;
        if tokens.iter().any(|token| is_name(token.kind) && token.span.len() > MAX_NAME_BYTES) {
            invalid!("a name is longer than the limit of {MAX_NAME_BYTES} bytes");
        }
        Ok(Self { text, tokens, position: 0, expected: Vec::new(), depth: 0, markers: Vec::new() })
    }

    pub fn length(&self) -> crate::Length {
        crate::Length { bytes: self.text.len(), tokens: self.tokens.len() - 1 }
    }

    /// Checks that nothing is left, and gives the markers' names.
    pub fn finish(mut self) -> Result<Vec<Option<String>>> {
        match self.peek(0) {
            (Kind::End, _) => Ok(self.markers),
            _ => Err(self.missing("the end of the statement")),
        }
    }

    pub fn peek(&self, ahead: usize) -> (Kind, &'a str) {
        let token = &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)];
        (token.kind, &self.text[token.span.clone()])
    }

    pub fn advance(&mut self) {
        self.position += 1;
        self.expected.clear();
    }

    /// Whether the token that far ahead is this keyword or symbol.
    pub fn sees(&self, ahead: usize, token: &str) -> bool {
        self.peek(ahead).1.eq_ignore_ascii_case(token)
    }

    pub fn at(&self, token: &str) -> bool {
        self.sees(0, token)
    }

    pub fn eat(&mut self, token: &'static str) -> bool {
        self.expected.push(token);
        self.eat_synonym(token)
    }

    /// Takes a token that is not worth suggesting in an error.
    pub fn eat_synonym(&mut self, token: &str) -> bool {
        self.at(token).then(|| self.advance()).is_some()
    }

    pub fn eat_both(&mut self, first: &str, second: &str) -> bool {
        self.sees(1, second) && self.eat_synonym(first) && self.eat_synonym(second)
    }

    pub fn expect(&mut self, token: &'static str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Takes all of a phrase, if its first word is next.
    pub fn eat_phrase(&mut self, words: &[&'static str]) -> Result<bool> {
        if !self.eat(words[0]) {
            return Ok(false);
        }
        words[1..].iter().try_for_each(|word| self.expect(word)).map(|()| true)
    }

    pub fn optional_name(&mut self) -> Option<String> {
        let name = match self.peek(0) {
            (Kind::QuotedName, text) => Some(unquote(text)),
            (Kind::Word, text) => Some(text.to_ascii_lowercase()).filter(|word| !is_reserved(word)),
            _ => None,
        };
        name.inspect(|_| self.advance())
    }

    pub fn name(&mut self) -> Result<String> {
        self.optional_name().ok_or_else(|| self.missing_name("a name"))
    }

    pub fn qualified_name(&mut self) -> Result<QualifiedName> {
        let first = self.name()?;
        Ok(match self.eat_synonym(".") {
            true => QualifiedName { keyspace: Some(first), name: self.name()? },
            false => QualifiedName { keyspace: None, name: first },
        })
    }

    /// Whether the token that far ahead is a name.
    pub fn sees_name(&self, ahead: usize) -> bool {
        match self.peek(ahead) {
            (Kind::Word, text) => {
                !is_reserved(&text.to_ascii_lowercase()) && !is_iso_duration(text)
            }
            (kind, _) => kind == Kind::QuotedName,
        }
    }

    pub fn sees_constant(&self, ahead: usize) -> bool {
        self.constant_at(ahead).is_some()
    }

    /// The form of the constant that starts that far ahead, and its text after any lone `-`.
    fn constant_at(&self, ahead: usize) -> Option<(Form, &'a str)> {
        let has_sign = self.sees(ahead, "-");
        let (kind, text) = self.peek(ahead + usize::from(has_sign));
        let is = |word| text.eq_ignore_ascii_case(word);
        let form = match kind {
            Kind::Word if is("nan") || is("infinity") => Form::Float,
            Kind::Constant(Form::Duration) => Form::Duration,
            Kind::Word if is_iso_duration(text) => Form::Duration,
            _ if has_sign => return None,
            Kind::Word if is("true") || is("false") => Form::Boolean,
            Kind::Constant(form) => form,
            _ => return None,
        };
        Some((form, text))
    }

    pub fn optional_constant(&mut self) -> Option<Constant> {
        let (form, text) = self.constant_at(0)?;
        let sign = if self.eat_synonym("-") { "-" } else { "" };
        let text = match form {
            Form::String => unquote(text),
            _ if text.eq_ignore_ascii_case("nan") => "NaN".into(),
            _ if text.eq_ignore_ascii_case("infinity") => format!("{sign}Infinity"),
            _ => [sign, text].concat(),
        };
        self.advance();
        Some(Constant { form, text })
    }

    pub fn optional_text(&mut self) -> Option<String> {
        let (Kind::Constant(Form::String), text) = self.peek(0) else { return None };
        self.advance();
        Some(unquote(text))
    }

    pub fn optional_marker(&mut self) -> Result<Option<Expr>> {
        let name = if self.eat_synonym(":") {
            Some(self.name()?)
        } else if self.eat_synonym("?") {
            None
        } else {
            return Ok(None);
        };
        if self.markers.len() == MAX_MARKERS {
            invalid!("the statement has more than the limit of {MAX_MARKERS} markers");
        }
        self.markers.push(name);
        Ok(Some(Expr::Marker(self.markers.len() - 1)))
    }

    /// One or more items.
    pub fn separated<T>(
        &mut self,
        separator: &'static str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// One or more items, with commas, in parentheses.
    pub fn parenthesized<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = self.separated(",", item)?;
        self.expect(")").map(|()| items)
    }

    /// As [`Self::parenthesized`], but there may be none.
    pub fn arguments<T>(&mut self, item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.at("(") && self.sees(1, ")") {
            return self.eat_phrase(&["(", ")"]).map(|_| Vec::new());
        }
        self.parenthesized(item)
    }

    /// Every recursion goes through here, which bounds the stack of all that walks a statement.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            invalid!("the statement nests deeper than the limit of {MAX_NESTING} levels");
        }
        self.depth += 1;
        inner(self).inspect(|_| self.depth -= 1)
    }

    /// Reads an item, and makes it a syntax error if `check` says what should be there instead.
    pub fn checked<T>(
        &mut self,
        item: impl FnOnce(&mut Self) -> Result<T>,
        check: impl FnOnce(&T) -> Option<&'static str>,
    ) -> Result<T> {
        let start = self.position;
        let item = item(self)?;
        let Some(expected) = check(&item) else { return Ok(item) };
        self.position = start;
        self.expected.clear();
        Err(self.missing(expected))
    }

    pub fn missing(&mut self, what: &'static str) -> CqlError {
        self.expected.push(what);
        self.unexpected()
    }

    pub fn unexpected(&self) -> CqlError {
        let show = |what: &&str| {
            if what.starts_with(char::is_alphabetic) { (*what).into() } else { format!("'{what}'") }
        };
        let mut choices: Vec<String> = self.expected.iter().map(show).collect();
        let last = choices.pop().unwrap_or_default();
        let expected =
            if choices.is_empty() { last } else { format!("{} or {last}", choices.join(", ")) };
        self.expecting(expected)
    }

    /// An error at the next token, in these words and not those of what was tried there.
    pub fn expecting(&self, expected: impl ToString) -> CqlError {
        SyntaxError::new(self.text, self.tokens[self.position].span.clone(), expected).into()
    }
}

fn is_name(kind: Kind) -> bool {
    matches!(kind, Kind::Word | Kind::QuotedName)
}

/// `P1Y2M` is a duration, though it looks like a name.
pub(crate) fn is_iso_duration(word: &str) -> bool {
    matches!(
        word.as_bytes(),
        [b'P', b'0'..=b'9', .., b'A'..=b'Z'] | [b'P', b'T', b'0'..=b'9', .., b'A'..=b'Z']
    )
}
