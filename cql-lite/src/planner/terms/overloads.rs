//! Chooses among the signatures of a function or an operator.

use quoit_model::value::Type;

use super::fit::{Fit, accepts, has_own_type};
use super::{Place, Scope, shown};
use crate::ast::Expr;
use crate::error::{Result, excerpt, invalid};
use crate::plan::Term;

/// An argument. Each is planned once: at once if it has a type, or else when one is chosen for it.
pub(super) enum Operand<'e> {
    Typed(Term, Type),
    /// `(type) value`, outside a selector.
    Hinted(&'e Expr, Type),
    Untyped(&'e Expr),
}

impl Operand<'_> {
    pub fn kind(&self) -> Option<&Type> {
        if let Self::Typed(_, kind) | Self::Hinted(_, kind) = self { Some(kind) } else { None }
    }

    /// A counter as its total, to compute with.
    pub fn counted(self) -> Self {
        match self {
            Self::Typed(term, Type::Counter) => Self::Typed(term, Type::BigInt),
            other => other,
        }
    }

    fn fit(&self, wanted: &Type) -> Fit {
        match self {
            Self::Typed(_, actual) | Self::Hinted(_, actual) => Fit::of_type(wanted, actual),
            Self::Untyped(expr) => Fit::of_untyped(wanted, expr),
        }
    }

    fn describe(&self) -> String {
        match self {
            Self::Typed(_, kind) | Self::Hinted(_, kind) => kind.to_string(),
            Self::Untyped(expr) => shown(expr),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Signature {
    pub parameters: Vec<Type>,
    pub result: Type,
}

impl Signature {
    pub fn new(parameters: &[Type], result: Type) -> Self {
        Self { parameters: parameters.into(), result }
    }

    fn fit(&self, operands: &[Operand]) -> Fit {
        if operands.len() != self.parameters.len() {
            return Fit::No;
        }
        let fits = operands.iter().zip(&self.parameters).map(|(operand, kind)| operand.fit(kind));
        fits.min().unwrap_or(Fit::Exact)
    }
}

impl Scope<'_> {
    pub(super) fn operand<'e>(
        &mut self,
        expr: &'e Expr,
        wanted: Option<&Type>,
    ) -> Result<Operand<'e>> {
        Ok(match expr {
            Expr::Typed(name, inner) if !self.in_selector => {
                Operand::Hinted(inner, self.hint(name)?)
            }
            _ if has_own_type(expr) => {
                let (term, kind) = self.infer(expr, wanted)?;
                Operand::Typed(term, kind)
            }
            _ => Operand::Untyped(expr),
        })
    }

    pub(super) fn operands<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        wanted: Option<&Type>,
    ) -> Result<Vec<Operand<'e>>> {
        exprs.into_iter().map(|expr| self.operand(expr, wanted)).collect()
    }

    /// Gives an operand the type that was chosen for it.
    pub(super) fn settle(&mut self, operand: Operand, place: Place, kind: &Type) -> Result<Term> {
        match operand {
            Operand::Untyped(expr) => self.assign(expr, place, kind),
            Operand::Hinted(expr, hint) => self.hinted(expr, &hint, place, kind),
            Operand::Typed(term, actual) if accepts(kind, &actual) => Ok(term),
            Operand::Typed(_, actual) => invalid!("{place} needs {kind}, and is given {actual}"),
        }
    }

    pub(super) fn settle_all<'e>(
        &mut self,
        function: &str,
        operands: impl IntoIterator<Item = Operand<'e>>,
        signature: &Signature,
    ) -> Result<Vec<Term>> {
        let settle = |(index, (operand, kind))| {
            self.settle(operand, &format_args!("arg{index}(system.{function})"), kind)
        };
        operands.into_iter().zip(&signature.parameters).enumerate().map(settle).collect()
    }
}

/// The signature that fits exactly, or else the only one that fits at all. Those whose result is
/// `wanted` come first, and `tiebreak` may pick one of several.
pub(super) fn choose<'s>(
    name: &str,
    signatures: &'s [Signature],
    operands: &[Operand],
    wanted: Option<&Type>,
    tiebreak: impl Fn(&Signature) -> bool,
) -> Result<&'s Signature> {
    let fitting = signatures.iter().map(|signature| (signature, signature.fit(operands)));
    let mut fitting: Vec<_> = fitting.filter(|(_, fit)| *fit != Fit::No).collect();
    let is_wanted = |signature: &Signature| wanted.is_some_and(|it| accepts(it, &signature.result));
    if fitting.iter().any(|(signature, _)| is_wanted(signature)) {
        fitting.retain(|(signature, _)| is_wanted(signature));
    }
    let exact = fitting.iter().find(|(_, fit)| *fit == Fit::Exact);
    let only = fitting.first().filter(|_| fitting.len() == 1);
    if let Some((signature, _)) =
        exact.or(only).or_else(|| fitting.iter().find(|it| tiebreak(it.0)))
    {
        return Ok(signature);
    }
    let given: Vec<_> = operands.iter().take(8).map(Operand::describe).collect();
    let given = given.join(", ");
    if !fitting.is_empty() {
        invalid!("{name} of ({given}) could mean several things: give a type, as in (int)1");
    }
    let spell = |signature: &Signature| {
        let parameters: Vec<_> = signature.parameters.iter().map(Type::to_string).collect();
        format!("({})", parameters.join(", "))
    };
    let known: Vec<_> = signatures.iter().map(spell).collect();
    invalid!("{name} cannot take ({given}): it takes {}", excerpt(&known.join(" or ")))
}
