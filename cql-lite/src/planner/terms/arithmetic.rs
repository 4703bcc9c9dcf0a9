//! Operators, and CAST.

use std::sync::LazyLock;

use quoit_model::value::Type;
use quoit_model::value::number::{self, Math, Operator};

use super::Scope;
use super::overloads::{Operand, Signature, choose};
use super::signatures::{casts_to, numeric};
use crate::ast::Expr;
use crate::error::Result;
use crate::plan::{Function, Term};

/// Those of `+`. The operators that take less have the first of them.
static SIGNATURES: LazyLock<Vec<Signature>> = LazyLock::new(|| {
    use Type::{Ascii, Date, Duration, Text, Timestamp};
    let with = |left: Type| {
        number::TYPES.map(|right| {
            let result = number::common_type(&left, &right);
            Signature { parameters: vec![left.clone(), right], result }
        })
    };
    let others = [
        Signature::new(&[Timestamp, Duration], Timestamp),
        Signature::new(&[Date, Duration], Date),
        Signature::new(&[Text, Text], Text),
        Signature::new(&[Text, Ascii], Text),
        Signature::new(&[Ascii, Text], Text),
        Signature::new(&[Ascii, Ascii], Ascii),
    ];
    number::TYPES.into_iter().flat_map(with).chain(others).collect()
});

/// An operator's signatures, and the function that Cassandra names its markers after.
fn definition(operator: Operator) -> (&'static [Signature], &'static str) {
    let numbers = number::TYPES.len().pow(2);
    match operator {
        Operator::Add => (&SIGNATURES, "_add"),
        Operator::Subtract => (&SIGNATURES[..numbers + 2], "_substract"),
        Operator::Multiply => (&SIGNATURES[..numbers], "_multiply"),
        Operator::Divide => (&SIGNATURES[..numbers], "_divide"),
        Operator::Remainder => (&SIGNATURES[..numbers], "_modulo"),
    }
}

impl Scope<'_> {
    /// However long a chain is, it is one call, so nothing recurses along it.
    pub(super) fn arithmetic(
        &mut self,
        first: &Expr,
        rest: &[(Operator, Expr)],
        wanted: Option<&Type>,
    ) -> Result<(Term, Type)> {
        let mut left = self.operand(first, wanted)?.counted();
        let (mut arguments, mut steps, mut result) = (Vec::new(), Vec::new(), Type::Int);
        for (operator, right) in rest {
            let (signatures, function) = definition(*operator);
            let operands = [left, self.operand(right, wanted)?.counted()];
            let has_marker =
                operands.iter().any(|it| matches!(it, Operand::Untyped(Expr::Marker(_))));
            let all_wanted =
                |it: &Signature| !has_marker && it.parameters.iter().all(|it| Some(it) == wanted);
            let signature = choose(operator.symbol(), signatures, &operands, wanted, all_wanted)?;
            let terms = self.settle_all(function, operands, signature)?;
            arguments.extend(terms.into_iter().skip(usize::from(!steps.is_empty())));
            steps.push((*operator, [0, 1].map(|side| signature.parameters[side].clone())));
            result = signature.result.clone();
            // The result so far is no term of its own.
            left = Operand::Typed(Term::Null, result.clone());
        }
        Ok((Term::Call(Function::Arithmetic(steps), arguments), result))
    }

    pub(super) fn negate(&mut self, inner: &Expr, wanted: Option<&Type>) -> Result<(Term, Type)> {
        let operand = self.operand(inner, wanted)?;
        let (term, kind) = self.of_number("-", "_negate", operand, wanted)?;
        Ok((Term::Call(Function::Math(Math::Negate, kind.clone()), vec![term]), kind))
    }

    /// The argument of a function from any number to its own type, as errors and markers name it.
    pub(super) fn of_number(
        &mut self,
        name: &str,
        function: &str,
        argument: Operand,
        wanted: Option<&Type>,
    ) -> Result<(Term, Type)> {
        let (operands, signatures) = ([argument.counted()], numeric());
        let signature = choose(name, &signatures, &operands, wanted, |_| false)?;
        Ok((self.settle_all(function, operands, signature)?.remove(0), signature.result.clone()))
    }

    pub(super) fn cast(&mut self, inner: &Expr, to: &Type) -> Result<(Term, Type)> {
        let operand = match self.in_selector {
            true => self.infer(inner, None).map(|(term, kind)| Operand::Typed(term, kind))?,
            false => self.operand(inner, None)?,
        };
        let operand = if *to == Type::Counter { operand } else { operand.counted() };
        let name = format!("cast_as_{to}");
        if operand.kind() == Some(to) {
            return Ok((
                self.settle(operand, &format_args!("arg0(system.{name})"), to)?,
                to.clone(),
            ));
        }
        let operands = [operand];
        let signatures = casts_to(to);
        let signature =
            choose(&format!("a cast to {to}"), &signatures, &operands, None, |_| false)?;
        let function = Function::Cast { from: signature.parameters[0].clone(), to: to.clone() };
        let arguments = self.settle_all(&name, operands, signature)?;
        Ok((Term::Call(function, arguments), to.clone()))
    }
}
