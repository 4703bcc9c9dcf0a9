//! Elements, slices and fields of values, and the write times and TTLs of cells.

use quoit_model::schema::Role;
use quoit_model::value::Type;

use super::literals::field_index;
use super::{Scope, shown};
use crate::ast::Expr;
use crate::error::{Result, invalid, unsupported};
use crate::plan::{Function, Measure, Stamps, Term};

impl Scope<'_> {
    pub(super) fn element(&mut self, whole: &Expr, key: &Expr) -> Result<(Term, Type)> {
        let (term, kind) = self.infer(whole, None)?;
        let key = self.key(whole, &kind, key)?;
        let result = kind.parts().last().expect("a set or a map").clone();
        Ok((Term::Call(Function::Element(kind), vec![term, key]), result))
    }

    pub(super) fn slice(
        &mut self,
        whole: &Expr,
        bounds: &[Option<Box<Expr>>; 2],
    ) -> Result<(Term, Type)> {
        let (term, kind) = self.infer(whole, None)?;
        let [from, to] = self.bounds(whole, &kind, bounds)?;
        Ok((Term::Call(Function::Slice(kind.clone()), vec![term, from, to]), kind))
    }

    pub(super) fn bounds(
        &mut self,
        whole: &Expr,
        kind: &Type,
        [from, to]: &[Option<Box<Expr>>; 2],
    ) -> Result<[Term; 2]> {
        let mut bound =
            |key: Option<&Expr>| key.map_or(Ok(Term::Null), |key| self.key(whole, kind, key));
        Ok([bound(from.as_deref())?, bound(to.as_deref())?])
    }

    pub(super) fn key(&mut self, whole: &Expr, kind: &Type, key: &Expr) -> Result<Term> {
        let (side, key_type) = match kind {
            Type::Set { element, .. } => ("value", element),
            Type::Map { key, .. } => ("key", key),
            _ => invalid!("{} has the type {kind}, and [] needs a set or a map", shown(whole)),
        };
        let in_selector = std::mem::take(&mut self.in_selector);
        let term = self.assign(key, &format_args!("{side}({whole})"), key_type)?;
        self.in_selector = in_selector;
        if term == Term::Null {
            invalid!("null cannot choose elements of {}", shown(whole));
        }
        Ok(term)
    }

    pub(super) fn field(&mut self, whole: &Expr, name: &str) -> Result<(Term, Type)> {
        match self.infer(whole, None)? {
            (term, Type::User { definition, .. }) => {
                let index = field_index(&definition, name)?;
                let kind = definition.fields[index].kind.clone();
                Ok((Term::Call(Function::Field(index), vec![term]), kind))
            }
            (_, kind) => invalid!("{} has the type {kind}, which has no fields", shown(whole)),
        }
    }

    pub(super) fn stamps(
        &mut self,
        function: &str,
        subject: &Expr,
        measure: Measure,
        takes_greatest: bool,
    ) -> Result<(Term, Type)> {
        let mut root = subject;
        while let Expr::Element(whole, _) | Expr::Slice(whole, _) | Expr::Field(whole, _) = root {
            root = whole;
        }
        let Expr::Column(name) = root else {
            invalid!("{function} can stand only in a selector");
        };
        let column = self.column(name)?;
        if !matches!(self.table.columns[column].role, Role::Static | Role::Regular) {
            invalid!("{name} has no {function}, because it is in the PRIMARY KEY");
        }
        let (subject, selected) = self.infer(subject, None)?;
        let kind = self.table.columns[column].kind.clone();
        if kind == Type::Counter && measure == Measure::WriteTime {
            return unsupported(format!(
                "{function} of a counter, whose increments have no timestamps"
            ));
        }
        let is_list = kind.is_multi_cell() && selected.is_multi_cell() && !takes_greatest;
        let one = if measure == Measure::Ttl { Type::Int } else { Type::BigInt };
        let result = if is_list { Type::list(one) } else { one };
        Ok((Term::Stamps(Stamps { measure, is_list, column, kind, subject }.into()), result))
    }
}
