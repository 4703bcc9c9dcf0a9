//! Values and selectors.

use super::Parser;
use crate::ast::{Expr, Form, STAMP_FUNCTIONS};
use crate::error::{Result, unsupported};
use crate::lexer::Kind;
use crate::plan::Operator;

/// From the loosest to the tightest.
const PRECEDENCE: [&[Operator]; 2] = [
    &[Operator::Add, Operator::Subtract],
    &[Operator::Multiply, Operator::Divide, Operator::Remainder],
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Value,
    Selector,
}

impl Parser<'_> {
    /// It ends before `+ column`, which an assignment may go on with.
    pub(super) fn value(&mut self) -> Result<Expr> {
        self.expression(Place::Value)
    }

    pub(super) fn selector(&mut self) -> Result<Expr> {
        self.expression(Place::Selector)
    }

    /// What LIMIT, TTL and TIMESTAMP take.
    pub(super) fn integer_or_marker(&mut self) -> Result<Expr> {
        if let (Kind::Constant(Form::Integer), _) = self.peek(0) {
            return self.primary(Place::Value);
        }
        self.optional_marker()?.ok_or_else(|| self.missing("a whole number or a marker"))
    }

    /// Whether the token that far ahead names a column, and starts no value.
    pub(super) fn sees_column(&self, ahead: usize) -> bool {
        self.sees_name(ahead) && !self.sees_call(ahead)
    }

    fn sees_call(&self, ahead: usize) -> bool {
        (self.sees_name(ahead) || self.sees(ahead, "TOKEN"))
            && (self.sees(ahead + 1, "(") || self.sees(ahead + 1, ".") && self.sees(ahead + 3, "("))
    }

    fn expression(&mut self, place: Place) -> Result<Expr> {
        self.nested(|parser| parser.operations(place, &PRECEDENCE))
    }

    fn operations(&mut self, place: Place, levels: &[&[Operator]]) -> Result<Expr> {
        let Some((operators, tighter)) = levels.split_first() else { return self.operand(place) };
        let (first, mut rest) = (self.operations(place, tighter)?, Vec::new());
        while let Some(&operator) = operators.iter().find(|it| self.at(it.symbol())) {
            if place == Place::Value && operator == Operator::Add && self.sees_column(1) {
                break;
            }
            self.advance();
            rest.push((operator, self.operations(place, tighter)?));
        }
        Ok(if rest.is_empty() { first } else { Expr::Arithmetic(first.into(), rest) })
    }

    fn operand(&mut self, place: Place) -> Result<Expr> {
        if !self.sees_constant(0) && self.eat_synonym("-") {
            return Ok(Expr::Negate(self.nested(|parser| parser.operand(place))?.into()));
        }
        let whole = self.primary(place)?;
        if place == Place::Selector { self.parts_of(whole) } else { Ok(whole) }
    }

    /// Any number of `.field`, `[key]` and `[from..to]`.
    fn parts_of(&mut self, whole: Expr) -> Result<Expr> {
        let part = if self.eat_synonym(".") {
            Expr::Field(whole.into(), self.name()?)
        } else if self.eat_synonym("[") {
            let part = self.subscript(whole.into())?;
            self.expect("]").map(|()| part)?
        } else {
            return Ok(whole);
        };
        self.nested(|parser| parser.parts_of(part))
    }

    fn subscript(&mut self, whole: Box<Expr>) -> Result<Expr> {
        if self.eat("..") {
            return Ok(Expr::Slice(whole, [None, Some(self.value()?.into())]));
        }
        let first = self.value()?.into();
        if !self.eat("..") {
            return Ok(Expr::Element(whole, first));
        }
        let last = if self.at("]") { None } else { Some(self.value()?.into()) };
        Ok(Expr::Slice(whole, [Some(first), last]))
    }

    fn primary(&mut self, place: Place) -> Result<Expr> {
        if let Some(constant) = self.optional_constant() {
            Ok(Expr::Constant(constant))
        } else if let Some(marker) = self.optional_marker()? {
            Ok(marker)
        } else if self.eat_synonym("NULL") {
            Ok(Expr::Null)
        } else if self.sees_type_hint(place) {
            self.advance();
            let kind = self.kind()?;
            self.expect(")")?;
            Ok(Expr::Typed(kind, self.nested(|parser| parser.primary(place))?.into()))
        } else if self.at("(") {
            self.parenthesized(|parser| parser.expression(place)).map(Expr::Tuple)
        } else if self.eat_synonym("[") {
            self.items_until("]", |parser| parser.expression(place)).map(Expr::List)
        } else if self.eat_synonym("{") {
            self.braces(place)
        } else if self.sees_call(0) {
            self.call(place)
        } else if place == Place::Selector {
            let what = "a column, a function or a value";
            // FROM more likely follows a stray comma than names a column.
            let missing = if self.at("FROM") { Self::missing } else { Self::missing_name };
            self.optional_name().map(Expr::Column).ok_or_else(|| missing(self, what))
        } else {
            Err(self.missing_value("a value"))
        }
    }

    /// In a selector, `(name)` is a column unless an operand follows.
    fn sees_type_hint(&self, place: Place) -> bool {
        if !self.at("(") || !(self.sees_name(1) || self.sees(1, "SET")) {
            return false;
        }
        let close = if self.sees(2, ".") { 4 } else { 2 };
        let next = close + 1;
        let operand_follows = self.sees_constant(next)
            || self.sees_name(next) && !self.sees(next, "AS")
            || ["?", ":", "(", "[", "{", "NULL", "TOKEN"].iter().any(|it| self.sees(next, it));
        self.sees(2, "<") || self.sees(close, ")") && (place == Place::Value || operand_follows)
    }

    fn items_until<T>(
        &mut self,
        close: &'static str,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let items = if self.at(close) { Vec::new() } else { self.separated(",", item)? };
        self.expect(close).map(|()| items)
    }

    /// A set, a map or a user type's value.
    fn braces(&mut self, place: Place) -> Result<Expr> {
        if self.eat_synonym("}") {
            return Ok(Expr::Set(Vec::new()));
        }
        let has_fields = place == Place::Value && self.sees_column(0) && self.sees(1, ":");
        let key = |parser: &mut Self| match has_fields {
            true => parser.name().map(Expr::Column),
            false => parser.expression(place),
        };
        let first = key(self)?;
        let literal = if self.eat(":") {
            let mut pairs = vec![(first, self.expression(place)?)];
            while self.eat(",") {
                pairs.push((key(self)?, self.expect(":").and_then(|()| self.expression(place))?));
            }
            Expr::Map(pairs)
        } else {
            let mut elements = vec![first];
            while self.eat(",") {
                elements.push(key(self)?);
            }
            Expr::Set(elements)
        };
        self.expect("}").map(|()| literal)
    }

    fn call(&mut self, place: Place) -> Result<Expr> {
        if self.sees(1, ".") {
            if self.name()? != "system" {
                return unsupported("user-defined functions");
            }
            self.advance();
        }
        let function = if self.eat_synonym("TOKEN") { "token".into() } else { self.name()? };
        self.expect("(")?;
        if function == "cast" {
            let value = self.expression(place)?;
            self.expect("AS")?;
            let kind = self.scalar_kind()?;
            return self.expect(")").map(|()| Expr::Cast(value.into(), kind));
        }
        if place == Place::Selector && STAMP_FUNCTIONS.contains(&&function[..]) {
            let column = Expr::Column(self.name()?);
            let arguments = vec![self.parts_of(column)?];
            return self.expect(")").map(|()| Expr::Call { function, arguments });
        }
        let is_count = function == "count" && place == Place::Selector;
        if is_count && self.eat_phrase(&["*", ")"])? {
            return Ok(Expr::CountRows);
        }
        let arguments = self.items_until(")", |parser| parser.expression(place))?;
        Ok(match &arguments[..] {
            [Expr::Constant(_)] if is_count => Expr::CountRows,
            [] if function == "count_rows" => Expr::CountRows,
            _ => Expr::Call { function, arguments },
        })
    }
}
