//! Constants, and the literals of collections, vectors, tuples and user types.

use quoit_model::value::{Type, UserType};

use super::fit::can_spell;
use super::overloads::Operand;
use super::{Place, Scope, shown, unknown_type};
use crate::ast::{Constant, Expr};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Function, Term};
use crate::suggest::did_you_mean;

pub(super) fn constant(constant: &Constant, place: Place, kind: &Type) -> Result<Term> {
    let shown = || excerpt(&constant.to_string());
    if !can_spell(constant.form, kind) {
        invalid!("{} cannot be a value for {place}, whose type is {kind}", shown());
    }
    match kind.parse(&constant.text) {
        Ok(value) => Ok(Term::Constant(value)),
        Err(cause) => invalid!("{} is no valid {kind} for {place}: {cause}", shown()),
    }
}

impl Scope<'_> {
    pub(super) fn literal(&mut self, expr: &Expr, place: Place, kind: &Type) -> Result<Term> {
        let (key_place, value_place) =
            (format_args!("key({place})"), format_args!("value({place})"));
        let mut parts = Vec::new();
        match (expr, kind) {
            (Expr::List(items), Type::Vector { dimension, .. }) if items.len() != *dimension => {
                invalid!("{place} needs {dimension} elements, and not {}", items.len())
            }
            (Expr::List(items), Type::List { element, .. } | Type::Vector { element, .. })
            | (Expr::Set(items), Type::Set { element, .. }) => {
                for item in items {
                    parts.push(self.assign(item, &value_place, element)?);
                }
            }
            (Expr::Set(items), Type::Map { .. }) if items.is_empty() => {}
            (Expr::Map(pairs), Type::Map { key: keys, value: values, .. })
                if self.in_selector || !matches!(pairs[0].0, Expr::Column(_)) =>
            {
                for (key, value) in pairs {
                    parts.push(self.assign(key, &key_place, keys)?);
                    parts.push(self.assign(value, &value_place, values)?);
                }
            }
            (Expr::Tuple(items), Type::Tuple(fields)) if items.len() <= fields.len() => {
                for (index, (item, field)) in items.iter().zip(&**fields).enumerate() {
                    parts.push(self.assign(item, &format_args!("{place}[{index}]"), field)?);
                }
            }
            (Expr::Map(pairs), Type::User { definition, .. }) => {
                parts = self.fields(pairs, place, definition)?;
            }
            _ => invalid!("{} cannot be a value for {place}, whose type is {kind}", shown(expr)),
        }
        self.pack(parts, place, kind)
    }

    fn fields(
        &mut self,
        pairs: &[(Expr, Expr)],
        place: Place,
        kind: &UserType,
    ) -> Result<Vec<Term>> {
        self.spend(kind.fields.len())?;
        let mut fields = vec![Term::Null; kind.fields.len()];
        for (name, value) in pairs {
            let Expr::Column(name) = name else {
                invalid!("{place} needs the names of fields, and {} is not one", shown(name))
            };
            let index = field_index(kind, name)?;
            fields[index] =
                self.assign(value, &format_args!("{place}.{name}"), &kind.fields[index].kind)?;
        }
        Ok(fields)
    }

    /// Plans a literal that takes its type from those of its items that have one.
    pub(super) fn infer_literal(&mut self, expr: &Expr) -> Result<(Term, Type)> {
        let items: Vec<_> = match expr {
            Expr::List(items) | Expr::Set(items) | Expr::Tuple(items) => items.iter().collect(),
            Expr::Map(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).collect(),
            _ => return Err(unknown_type(expr)),
        };
        let operands = self.operands(items, None)?;
        let first_type = |start: usize, step: usize| {
            let mut kinds = operands[start..].iter().step_by(step).filter_map(Operand::kind);
            kinds.next().map(Type::freeze).ok_or_else(|| unknown_type(expr))
        };
        let kind = match expr {
            Expr::List(_) => Type::list(first_type(0, 1)?),
            Expr::Set(_) => Type::set(first_type(0, 1)?),
            Expr::Map(_) => Type::map(first_type(0, 2)?, first_type(1, 2)?),
            _ => {
                Type::Tuple((0..operands.len()).map(|it| first_type(it, 1)).collect::<Result<_>>()?)
            }
        };
        self.spend_on(&kind)?;
        let place = &"an item of a literal";
        let parts = operands.into_iter().zip(kind.part_types());
        let parts = parts.map(|(operand, kind)| self.settle(operand, place, kind));
        let parts = parts.collect::<Result<_>>()?;
        Ok((self.pack(parts, place, &kind)?, kind))
    }

    /// A literal of constants is a constant.
    fn pack(&self, parts: Vec<Term>, place: Place, kind: &Type) -> Result<Term> {
        if self.in_selector && matches!(kind, Type::List { .. }) {
            return Ok(Term::Call(Function::List, parts));
        }
        let constants = parts.iter().map(|part| match part {
            Term::Constant(value) => Some(Some(value)),
            Term::Null => Some(None),
            _ => None,
        });
        match constants.collect::<Option<Vec<_>>>().map(|constants| kind.pack(&constants)) {
            Some(Ok(value)) => Ok(Term::Constant(value)),
            Some(Err(cause)) => invalid!("the value for {place} is no valid {kind}: {cause}"),
            None => Ok(Term::Call(Function::Pack(kind.clone()), parts)),
        }
    }
}

pub(super) fn field_index(kind: &UserType, name: &str) -> Result<usize> {
    match kind.position(name) {
        Some(index) => Ok(index),
        None => invalid!(
            "type {} has no field {}{}",
            kind.name,
            excerpt(name),
            did_you_mean(name, kind.fields.iter().map(|field| &field.name))
        ),
    }
}
