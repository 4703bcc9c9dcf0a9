//! Values, selectors, types and the relations of a WHERE clause.

use quoit_model::value::Type;

use super::Parser;
use crate::ast::{Constant, Expr, Form, Relation, Subject, Test};
use crate::error::{Result, unsupported};
use crate::lexer::Kind;

pub(super) const PARTS: &[(&str, &str)] =
    &[("[", "elements of collections"), (".", "fields of user-defined types")];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Value,
    Selector,
}

impl Parser<'_> {
    pub(super) fn value(&mut self) -> Result<Expr> {
        self.expression(Place::Value)
    }

    pub(super) fn selector(&mut self) -> Result<Expr> {
        self.expression(Place::Selector)
    }

    /// What LIMIT, TTL and TIMESTAMP take.
    pub(super) fn integer_or_marker(&mut self) -> Result<Expr> {
        if let (Kind::Constant(Form::Integer), _) = self.peek(0) {
            return self.value();
        }
        self.optional_marker()?.ok_or_else(|| self.missing("a whole number or a marker"))
    }

    fn expression(&mut self, place: Place) -> Result<Expr> {
        let operand = self.nested(|parser| parser.operand(place))?;
        self.refuse(PARTS)?;
        self.refuse_arithmetic(0).map(|()| operand)
    }

    /// In `a -1` the minus has been read as a part of the number.
    fn refuse_arithmetic(&self, ahead: usize) -> Result<()> {
        if self.peek(ahead).1.starts_with(['+', '-', '*', '/', '%']) {
            return unsupported("arithmetic, counters or appending to collections");
        }
        Ok(())
    }

    fn operand(&mut self, place: Place) -> Result<Expr> {
        if let Some(constant) = self.optional_constant() {
            return Ok(Expr::Constant(constant));
        }
        if let Some(marker) = self.optional_marker()? {
            return Ok(marker);
        }
        self.refuse(&[
            ("[", "collections or vectors"),
            ("{", "collections or user-defined types"),
            ("-", "arithmetic"),
        ])?;
        let is_name = matches!(self.peek(0).0, Kind::Word | Kind::QuotedName);
        if self.eat_synonym("NULL") {
            Ok(Expr::Null)
        } else if self.eat_synonym("(") {
            self.after_parenthesis(place)
        } else if is_name && (self.sees(1, "(") || self.sees(1, ".") && self.sees(3, "(")) {
            self.call(place)
        } else if place == Place::Selector {
            self.optional_name()
                .map(Expr::Column)
                .ok_or_else(|| self.missing("a column, a function or a value"))
        } else {
            if is_name {
                self.refuse_arithmetic(1)?;
            }
            Err(self.missing("a value"))
        }
    }

    fn after_parenthesis(&mut self, place: Place) -> Result<Expr> {
        let names_type = Type::scalar(&self.peek(0).1.to_ascii_lowercase()).is_some();
        if names_type && self.sees(1, ")") || self.sees(1, "<") {
            let kind = self.kind()?;
            self.expect(")")?;
            return Ok(Expr::Typed(kind, self.expression(place)?.into()));
        }
        let inner = self.expression(place)?;
        self.refuse(&[(",", "tuples")])?;
        self.expect(")").map(|()| inner)
    }

    fn call(&mut self, place: Place) -> Result<Expr> {
        self.refuse(&[("CAST", "CAST")])?;
        let function = if self.eat_synonym("TOKEN") {
            "token".into()
        } else {
            let name = self.qualified_name()?;
            if name.keyspace.is_some_and(|keyspace| keyspace != "system") {
                return unsupported("user-defined functions");
            }
            name.name
        };
        if function == "count" && self.sees(1, "*") {
            return self.eat_phrase(&["(", "*", ")"]).map(|_| Expr::CountRows);
        }
        let arguments = self.arguments(|parser| parser.expression(place))?;
        Ok(match &arguments[..] {
            [Expr::Constant(Constant { form: Form::Integer, text })]
                if function == "count" && text == "1" =>
            {
                Expr::CountRows
            }
            _ => Expr::Call { function, arguments },
        })
    }

    pub(super) fn kind(&mut self) -> Result<Type> {
        self.refuse(&[
            ("LIST", "collections (list)"),
            ("SET", "collections (set)"),
            ("MAP", "collections (map)"),
            ("FROZEN", "frozen collections, tuples or user-defined types"),
            ("TUPLE", "tuples"),
            ("VECTOR", "vectors"),
            ("COUNTER", "counters"),
            ("FAMILY", "families"),
        ])?;
        if let (Kind::Constant(Form::String), _) = self.peek(0) {
            return unsupported("custom types");
        }
        let name = self.optional_name().ok_or_else(|| self.missing("a type"))?;
        Type::scalar(&name).map_or_else(
            || unsupported(format!("user-defined types, and {name} is no other type")),
            Ok,
        )
    }

    pub(super) fn relations(&mut self) -> Result<Vec<Relation>> {
        self.separated("AND", Self::relation)
    }

    fn relation(&mut self) -> Result<Relation> {
        if self.eat_synonym("(") {
            if self.sees(1, ",") || self.sees(1, ")") {
                return unsupported("multi-column restrictions");
            }
            let inner = self.nested(Self::relation)?;
            return self.expect(")").map(|()| inner);
        }
        if self.at("EXPR") && self.sees(1, "(") {
            return unsupported("indexes");
        }
        let subject = match self.eat_synonym("TOKEN") {
            true => Subject::Token(self.parenthesized(Self::name)?),
            false => Subject::Column(self.name()?),
        };
        Ok(Relation { subject, test: self.test()? })
    }

    fn test(&mut self) -> Result<Test> {
        self.refuse(PARTS)?;
        self.refuse(&[
            ("!=", "the != operator"),
            ("CONTAINS", "CONTAINS"),
            ("LIKE", "LIKE"),
            ("IS", "IS NOT NULL"),
        ])?;
        let inclusive = self.at(">=") || self.at("<=");
        if self.eat("=") {
            self.value().map(Test::Equal)
        } else if self.eat("<") || self.eat("<=") {
            Ok(Test::Below { value: self.value()?, inclusive })
        } else if self.eat(">") || self.eat(">=") {
            Ok(Test::Above { value: self.value()?, inclusive })
        } else {
            self.expect("IN")?;
            match self.optional_marker()? {
                Some(list) => Ok(Test::InList(list)),
                None => self.arguments(Self::value).map(Test::In),
            }
        }
    }
}
