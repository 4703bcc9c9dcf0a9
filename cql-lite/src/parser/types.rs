//! The names of types.

use quoit_model::value::Type;

use super::Parser;
use crate::ast::{Form, TypeName};
use crate::error::{Result, unsupported};
use crate::lexer::Kind;

impl Parser<'_> {
    pub(super) fn kind(&mut self) -> Result<TypeName> {
        if let (Kind::Constant(Form::String), _) = self.peek(0) {
            return unsupported("custom types");
        }
        if self.sees(1, "<") || self.at("SET") {
            return self.nested(Self::composite_kind);
        }
        if let Some(scalar) = self.optional_scalar_kind() {
            return Ok(TypeName::Scalar(scalar));
        }
        match self.sees_name(0) {
            true => self.qualified_name().map(TypeName::User),
            false => Err(self.missing("a type")),
        }
    }

    pub(super) fn scalar_kind(&mut self) -> Result<Type> {
        self.optional_scalar_kind().ok_or_else(|| self.missing("a scalar type"))
    }

    fn optional_scalar_kind(&mut self) -> Option<Type> {
        Type::scalar(&self.peek(0).1.to_ascii_lowercase()).inspect(|_| self.advance())
    }

    fn composite_kind(&mut self) -> Result<TypeName> {
        let kind = if self.eat_phrase(&["LIST", "<"])? {
            TypeName::List(self.kind()?.into())
        } else if self.eat_phrase(&["SET", "<"])? {
            TypeName::Set(self.kind()?.into())
        } else if self.eat_phrase(&["MAP", "<"])? {
            let key = self.kind()?;
            self.expect(",")?;
            TypeName::Map(key.into(), self.kind()?.into())
        } else if self.eat_phrase(&["TUPLE", "<"])? {
            TypeName::Tuple(self.separated(",", Self::kind)?)
        } else if self.eat_phrase(&["VECTOR", "<"])? {
            let element = self.kind()?;
            self.expect(",")?;
            TypeName::Vector(element.into(), self.dimension()?)
        } else if self.eat_phrase(&["FAMILY", "<"])? {
            TypeName::Family(self.kind()?.into())
        } else if self.eat_phrase(&["FROZEN", "<"])? {
            let has_parts = |kind: &TypeName| {
                matches!(kind, TypeName::Scalar(_))
                    .then_some("a collection, a tuple or a user type")
            };
            TypeName::Frozen(self.checked(Self::kind, has_parts)?.into())
        } else {
            return Err(self.unexpected());
        };
        self.expect(">").map(|()| kind)
    }

    /// One that is not positive is zero, which planning refuses.
    fn dimension(&mut self) -> Result<usize> {
        let Ok(dimension) = self.peek(0).1.parse::<i32>() else {
            return Err(self.missing("the number of elements"));
        };
        self.advance();
        Ok(dimension.try_into().unwrap_or(0))
    }
}
