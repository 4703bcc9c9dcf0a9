//! Calls of the built-in functions.

use quoit_model::value::Type;

use super::fit::likely_type;
use super::overloads::{Operand, Signature, choose};
use super::signatures::{BUILTINS, Builtin};
use super::{Scope, unknown_type};
use crate::ast::Expr;
use crate::error::{Result, excerpt, invalid, unsupported};
use crate::plan::{Aggregate, Fold, Function, Measure, Term};
use crate::suggest::did_you_mean;

impl Scope<'_> {
    pub(super) fn call(
        &mut self,
        name: &str,
        arguments: &[Expr],
        wanted: Option<&Type>,
    ) -> Result<(Term, Type)> {
        let Some(builtin) = BUILTINS.get(name) else { return unknown_function(name) };
        let only = || exactly(name, arguments).map(|[only]| only);
        let (function, arguments, result) = match builtin {
            Builtin::Fixed(signatures, function) => {
                let (terms, signature) = self.arguments(name, arguments, signatures, wanted)?;
                (function(&signature), terms, signature.result)
            }
            Builtin::Math(math) => {
                let operand = self.operand(only()?, wanted)?;
                let counter = operand.kind().filter(|kind| **kind == Type::Counter).cloned();
                let (term, kind) = self.of_number(name, name, operand, wanted)?;
                (Function::Math(*math, kind.clone()), vec![term], counter.unwrap_or(kind))
            }
            Builtin::Current(function, result) => {
                let [] = exactly(name, arguments)?;
                (function.clone(), vec![Term::Call(Function::Now, Vec::new())], result.clone())
            }
            Builtin::Token => {
                let key = self.table.partition_key().iter().map(|column| column.kind.clone());
                let signature = Signature { parameters: key.collect(), result: Type::BigInt };
                (
                    Function::Token,
                    self.arguments(name, arguments, &[signature], None)?.0,
                    Type::BigInt,
                )
            }
            Builtin::ToJson => {
                let (term, kind) = self.any_argument(name, only()?)?;
                (Function::ToJson(kind), vec![term], Type::Text)
            }
            Builtin::FromJson => {
                if self.in_selector {
                    invalid!("{name} cannot stand in a selector");
                }
                let Some(kind) = wanted else {
                    invalid!(
                        "the type of {name} is not known here: put one before it, as in (int)1"
                    )
                };
                let signature = Signature::new(&[Type::Text], kind.clone());
                let (terms, _) = self.arguments(name, arguments, &[signature], None)?;
                (Function::FromJson(kind.clone()), terms, kind.clone())
            }
            Builtin::MapKeys | Builtin::MapValues | Builtin::OfCollection(_) => {
                let (term, kind) = self.any_argument(name, only()?)?;
                let Some((function, result)) = of_collection(builtin, &kind) else {
                    invalid!("{name} cannot take the type {kind}")
                };
                (function, vec![term], result)
            }
            Builtin::Stamps(measure) => return self.stamps(name, only()?, *measure, false),
            Builtin::MaxWriteTime => return self.stamps(name, only()?, Measure::WriteTime, true),
            Builtin::Siblings => return self.siblings(only()?),
            Builtin::Context => return exactly(name, arguments).and_then(|[]| self.context()),
            Builtin::Versions => return self.versions(arguments),
            Builtin::Page => return self.page(arguments),
            Builtin::Aggregate(fold) => {
                let (argument, kind) = self.any_argument(name, only()?)?;
                if matches!(fold, Fold::Sum | Fold::Average) && !kind.is_number() {
                    invalid!("{name} takes a number, and not the type {kind}");
                }
                let result = if *fold == Fold::Count { Type::BigInt } else { kind.clone() };
                let kind = if kind == Type::Counter { Type::BigInt } else { kind };
                return Ok((self.aggregate(Aggregate { fold: *fold, argument, kind })?, result));
            }
        };
        Ok((Term::Call(function, arguments), result))
    }

    fn arguments(
        &mut self,
        name: &str,
        arguments: &[Expr],
        signatures: &[Signature],
        wanted: Option<&Type>,
    ) -> Result<(Vec<Term>, Signature)> {
        if let [signature] = signatures
            && signature.parameters.len() == arguments.len()
        {
            let operands = arguments.iter().map(Operand::Untyped);
            return Ok((self.settle_all(name, operands, signature)?, signature.clone()));
        }
        let operands = self.operands(arguments, None)?;
        let signature = choose(name, signatures, &operands, wanted, |_| false)?;
        Ok((self.settle_all(name, operands, signature)?, signature.clone()))
    }

    /// The argument of a function that takes many types.
    fn any_argument(&mut self, name: &str, argument: &Expr) -> Result<(Term, Type)> {
        let operand = self.operand(argument, None)?;
        let kind = match operand.kind() {
            Some(kind) => kind.clone(),
            None if name == "count" => likely_type(argument).unwrap_or(Type::Blob),
            None => likely_type(argument).ok_or_else(|| unknown_type(argument))?,
        };
        self.spend_on(&kind)?;
        Ok((self.settle(operand, &format_args!("arg0(system.{name})"), &kind)?, kind))
    }
}

/// A collection function and its result, if it takes this type.
fn of_collection(builtin: &Builtin, kind: &Type) -> Option<(Function, Type)> {
    Some(match (builtin, kind) {
        (Builtin::MapKeys, Type::Map { key, .. }) => {
            (Function::MapKeys, Type::Set { element: key.clone(), frozen: false })
        }
        (Builtin::MapValues, Type::Map { value, .. }) => {
            (Function::MapValues, Type::List { element: value.clone(), frozen: false })
        }
        (Builtin::OfCollection(Fold::Count), _) if kind.is_collection() => {
            (Function::Size, Type::Int)
        }
        (Builtin::OfCollection(fold), Type::List { element, .. } | Type::Set { element, .. })
            if element.is_number() || matches!(fold, Fold::Min | Fold::Max) =>
        {
            (Function::Fold(*fold, Type::clone(element)), Type::clone(element))
        }
        _ => return None,
    })
}

fn exactly<'e, const N: usize>(name: &str, arguments: &'e [Expr]) -> Result<&'e [Expr; N]> {
    match arguments.try_into() {
        Ok(arguments) => Ok(arguments),
        Err(_) => invalid!("{name} takes {N} argument(s), not {}", arguments.len()),
    }
}

fn unknown_function<T>(name: &str) -> Result<T> {
    let shown = excerpt(name);
    let hint = match name {
        _ if name.starts_with("similarity_") => {
            return unsupported(format!("vector search ({shown})"));
        }
        _ if name.starts_with("mask_") => return unsupported(format!("masking ({shown})")),
        "dateof" => "; did you mean to_timestamp?".into(),
        "unixtimestampof" => "; did you mean to_unix_timestamp?".into(),
        _ => did_you_mean(name, BUILTINS.keys()),
    };
    invalid!("{shown} is no built-in function, and Quoit has no user-defined functions{hint}")
}
