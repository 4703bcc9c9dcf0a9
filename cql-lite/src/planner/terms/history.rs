//! The selectors that see more than a column's latest value: a causal table's `siblings()` and
//! `context()`, and a family's `versions()` and `page()`.

use quoit_model::value::Type;

use super::{Scope, shown};
use crate::ast::Expr;
use crate::error::{Result, invalid};
use crate::plan::{FamilyPart, Qualifiers, Term, Versions};

impl Scope<'_> {
    pub(super) fn siblings(&mut self, argument: &Expr) -> Result<(Term, Type)> {
        self.check_causal_selector("siblings")?;
        let Expr::Column(name) = argument else {
            invalid!("siblings takes a column, and {} is not one", shown(argument))
        };
        let index = self.column(name)?;
        let column = &self.table.columns[index];
        if column.role.is_key() {
            invalid!("{name} has no siblings, because it is in the PRIMARY KEY");
        }
        Ok((Term::Siblings(index), Type::list(column.kind.clone()).freeze()))
    }

    pub(super) fn context(&mut self) -> Result<(Term, Type)> {
        self.check_causal_selector("context").map(|()| (Term::Context, Type::Blob))
    }

    fn check_causal_selector(&self, function: &str) -> Result<()> {
        self.check_in_selector(function)?;
        if !self.table.options.is_causal {
            invalid!(
                "{function}() needs a table WITH conflict_resolution = 'causal', and {} is not one",
                self.table.name
            );
        }
        Ok(())
    }

    fn check_in_selector(&self, function: &str) -> Result<()> {
        if !self.in_selector {
            invalid!("{function} can stand only in a selector");
        }
        Ok(())
    }

    pub(super) fn versions(&mut self, arguments: &[Expr]) -> Result<(Term, Type)> {
        self.check_in_selector("versions")?;
        let open = &Expr::Null;
        let (subject, from, to, count) = match arguments {
            [subject] => (subject, open, open, open),
            [subject, count] => (subject, open, open, count),
            [subject, from, to] => (subject, from, to, open),
            [subject, from, to, count] => (subject, from, to, count),
            _ => invalid!("versions takes (f), (f, count), (f, from, to) or (f, from, to, count)"),
        };
        let (column, qualifiers) = self.qualifiers(subject)?;
        let versions = Versions {
            from: self.setting(from, "from", column, &Type::BigInt)?,
            to: self.setting(to, "to", column, &Type::BigInt)?,
            count: self.setting(count, "versions", column, &Type::Int)?,
        };
        let value = self.table.columns[column].kind.part(1).expect("a family is a map").clone();
        let list = Type::list(Type::Tuple([Type::BigInt, value].into())).freeze();
        let kind = match qualifiers {
            Qualifiers::One(_) => list,
            _ => Type::map(Type::Text, list),
        };
        self.family_part(FamilyPart { column, qualifiers, versions: Some(versions) }, kind)
    }

    pub(super) fn page(&mut self, arguments: &[Expr]) -> Result<(Term, Type)> {
        self.check_in_selector("page")?;
        let (column, qualifiers) = self.paged_qualifiers(arguments)?;
        let kind = self.table.columns[column].kind.clone();
        self.family_part(FamilyPart { column, qualifiers, versions: None }, kind)
    }

    fn family_part(&mut self, part: FamilyPart, kind: Type) -> Result<(Term, Type)> {
        self.spend_on(&kind)?;
        self.families.push(part);
        Ok((Term::Family(self.families.len() - 1), kind))
    }

    /// The family that an expression is a part of, and which part.
    fn qualifiers(&mut self, expr: &Expr) -> Result<(usize, Qualifiers)> {
        match expr {
            Expr::Call { function, arguments } if function == "page" => {
                self.paged_qualifiers(arguments)
            }
            Expr::Element(whole, key) => {
                let column = self.family(whole)?;
                let key = self.key(whole, &self.table.columns[column].kind, key)?;
                Ok((column, Qualifiers::One(key)))
            }
            Expr::Slice(whole, bounds) => {
                let column = self.family(whole)?;
                let bounds = self.bounds(whole, &self.table.columns[column].kind, bounds)?;
                Ok((column, Qualifiers::Between(bounds)))
            }
            whole => Ok((self.family(whole)?, Qualifiers::All)),
        }
    }

    fn paged_qualifiers(&mut self, arguments: &[Expr]) -> Result<(usize, Qualifiers)> {
        let [family, after, count] = arguments else {
            invalid!("page takes a family, the qualifier to start after or null, and a count")
        };
        let column = self.family(family)?;
        let after = self.setting(after, "after", column, &Type::Text)?;
        let count = self.setting(count, "count", column, &Type::Int)?;
        Ok((column, Qualifiers::Page { after, count }))
    }

    fn family(&self, expr: &Expr) -> Result<usize> {
        if let Expr::Column(name) = expr
            && let column = self.column(name)?
            && self.table.is_family(self.table.columns[column].id)
        {
            return Ok(column);
        }
        invalid!("versions and page take a family, and {} is not one", shown(expr))
    }

    /// An argument that says what to read of a family, and so is needed before any row is.
    fn setting(&mut self, expr: &Expr, name: &str, family: usize, kind: &Type) -> Result<Term> {
        let place = format!("{name}({})", self.table.columns[family].name);
        self.in_selector = false;
        let term = self.term(expr, &place, kind)?;
        self.in_selector = true;
        if term.depends_on_row() {
            invalid!("{place} must be the same for every row, and {} is not", shown(expr));
        }
        Ok(term)
    }
}
