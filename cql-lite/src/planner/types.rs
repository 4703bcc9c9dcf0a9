//! From the name of a type to the type.

use quoit_model::schema::Schema;
use quoit_model::value::Type;

use crate::ast::TypeName;
use crate::error::{Result, excerpt, invalid};
use crate::suggest::did_you_mean;

/// The type that a name stands for in a keyspace.
pub(super) fn resolve(name: &TypeName, keyspace: &str, schema: &Schema) -> Result<Type> {
    let kind = Resolver { keyspace, schema }.resolve(name, false)?;
    match kind.check_size() {
        Ok(()) => Ok(kind),
        Err(cause) => invalid!("{} is too large: {cause}", excerpt(&name.to_string())),
    }
}

/// As [`resolve`], where a family will do. Its type is that of a map from its qualifiers.
pub(super) fn resolve_column(name: &TypeName, keyspace: &str, schema: &Schema) -> Result<Type> {
    let TypeName::Family(values) = name else { return resolve(name, keyspace, schema) };
    match resolve(values, keyspace, schema)? {
        Type::Counter => invalid!("a family cannot hold counters"),
        kind if kind.is_multi_cell() => {
            invalid!("{} must be frozen to be in a family", excerpt(&values.to_string()))
        }
        kind => Ok(Type::map(Type::Text, kind)),
    }
}

struct Resolver<'a> {
    keyspace: &'a str,
    schema: &'a Schema,
}

impl Resolver<'_> {
    fn resolve(&self, name: &TypeName, frozen: bool) -> Result<Type> {
        let shown = || excerpt(&name.to_string());
        let element = |inner: &TypeName| match self.resolve(inner, frozen)? {
            kind if kind.is_multi_cell() => {
                invalid!("{} must be frozen to be in {}", excerpt(&inner.to_string()), shown())
            }
            kind => Ok(kind.into()),
        };
        let key = |inner: &TypeName| match inner {
            TypeName::Scalar(Type::Duration) => {
                invalid!("{} cannot be put in order, because durations have none", shown())
            }
            _ => element(inner),
        };
        Ok(match name {
            TypeName::Scalar(kind) => kind.clone(),
            TypeName::Frozen(inner) => self.resolve(inner, true)?,
            TypeName::Family(_) => invalid!("only a column can be a family, and only as a whole"),
            TypeName::List(inner) => Type::List { element: element(inner)?, frozen },
            TypeName::Set(inner) => Type::Set { element: key(inner)?, frozen },
            TypeName::Map(keys, values) => {
                Type::Map { key: key(keys)?, value: element(values)?, frozen }
            }
            TypeName::Tuple(fields) => Type::Tuple(
                fields.iter().map(|field| self.resolve(field, true)).collect::<Result<_>>()?,
            ),
            TypeName::Vector(_, 0) => invalid!("a vector needs at least one element"),
            TypeName::Vector(inner, dimension) => {
                Type::Vector { element: self.resolve(inner, true)?.into(), dimension: *dimension }
            }
            TypeName::User(user) => match &user.keyspace {
                Some(other) if other != self.keyspace => invalid!(
                    "{} belongs to the keyspace {}, so it cannot be used in {}",
                    shown(),
                    excerpt(other),
                    self.keyspace
                ),
                _ => self.user_type(&user.name, frozen)?,
            },
        })
    }

    fn user_type(&self, name: &str, frozen: bool) -> Result<Type> {
        let types = self.schema.keyspaces.get(self.keyspace).map(|keyspace| &keyspace.types);
        if let Some(definition) = types.and_then(|types| types.get(name)) {
            return Ok(Type::User { definition: definition.clone(), frozen });
        }
        let known = types.into_iter().flat_map(|types| types.keys().cloned());
        let hint = did_you_mean(name, known.chain(Type::scalar_names().map(String::from)));
        invalid!("keyspace {} has no type {}{hint}", self.keyspace, excerpt(name))
    }
}
