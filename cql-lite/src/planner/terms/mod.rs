//! Gives expressions their types. A literal or a marker takes that of the place where it stands.

mod arithmetic;
mod fit;
mod functions;
mod history;
mod literals;
mod overloads;
mod parts;
mod signatures;

use std::fmt::Display;
use std::sync::Arc;

use quoit_model::schema::{Schema, Table};
use quoit_model::value::Type;

use super::types;
use crate::ast::{Expr, Statement, TypeName};
use crate::error::{Result, excerpt, invalid};
use crate::plan::{Aggregate, Choice, ColumnSpec, FamilyPart, Fold, Term};
use crate::suggest::did_you_mean;
use fit::{Fit, accepts, has_own_type};

/// Each marker is named after its column, so a short statement can repeat a long name.
const MAX_MARKER_NAME_BYTES: usize = 4 << 20;

/// Likewise a few words can name a type of many parts. This bounds the parts that they come to.
const MAX_TYPE_PARTS: usize = 1 << 20;

/// Names a marker, or the spot of a mistake. Most are never spelled out.
type Place<'a> = &'a dyn Display;

/// The table of a statement, and the markers and aggregates that have been met in it.
pub(super) struct Scope<'a> {
    pub table: &'a Arc<Table>,
    /// What each [`Term::Aggregate`] stands for.
    pub aggregates: Vec<Aggregate>,
    /// What each [`Term::Family`] stands for.
    pub families: Vec<FamilyPart>,
    schema: &'a Schema,
    in_selector: bool,
    marker_names: &'a [Option<String>],
    markers: Vec<Option<ColumnSpec>>,
    marker_name_bytes: usize,
    type_parts: usize,
}

impl<'a> Scope<'a> {
    pub fn new(table: &'a Arc<Table>, statement: &'a Statement, schema: &'a Schema) -> Self {
        Self {
            table,
            aggregates: Vec::new(),
            families: Vec::new(),
            schema,
            in_selector: false,
            marker_names: &statement.markers,
            markers: vec![None; statement.markers.len()],
            marker_name_bytes: 0,
            type_parts: 0,
        }
    }

    /// Between a batch's statements, they are the first ones of the text.
    pub fn markers_met(&self) -> usize {
        self.markers.partition_point(Option::is_some)
    }

    pub fn into_markers(self) -> Vec<ColumnSpec> {
        self.markers.into_iter().map(|marker| marker.expect("every marker is planned")).collect()
    }

    pub fn column(&self, name: &str) -> Result<usize> {
        let Table { keyspace, name: table, columns, .. } = &**self.table;
        match columns.iter().position(|column| column.name == name) {
            Some(index) => Ok(index),
            None => invalid!(
                "table {keyspace}.{table} has no column {}{}",
                excerpt(name),
                did_you_mean(name, columns.iter().map(|column| &column.name))
            ),
        }
    }

    /// Plans a value for the place with this name and type.
    pub fn term(&mut self, expr: &Expr, place: &str, kind: &Type) -> Result<Term> {
        self.assign(expr, &place, kind)
    }

    pub fn optional_term(
        &mut self,
        expr: &Option<Expr>,
        place: &str,
        kind: &Type,
    ) -> Result<Option<Term>> {
        expr.as_ref().map(|expr| self.term(expr, place, kind)).transpose()
    }

    /// Plans the marker of `IN ?`.
    pub fn listed(&mut self, marker: &Expr, place: &str, element: &Type) -> Result<Choice> {
        self.term(marker, &format!("in({place})"), &Type::list(element.clone())).map(Choice::List)
    }

    /// Plans a selector, and gives its column the name that it has without an alias.
    pub fn selector(&mut self, expr: &Expr) -> Result<(Term, ColumnSpec)> {
        self.in_selector = true;
        let (term, kind) = self.infer(expr, None)?;
        self.in_selector = false;
        self.spend_on(&kind)?;
        let name = expr.spelled(Some(self.table));
        Ok((term, ColumnSpec { name, kind }))
    }

    fn assign(&mut self, expr: &Expr, place: Place, kind: &Type) -> Result<Term> {
        match expr {
            Expr::Null => Ok(Term::Null),
            Expr::Marker(index) => self.marker(*index, place, kind),
            Expr::Tuple(items) if items.len() == 1 && !matches!(kind, Type::Tuple(_)) => {
                self.assign(&items[0], place, kind)
            }
            Expr::Typed(name, inner) if !self.in_selector => {
                let hint = self.hint(name)?;
                self.hinted(inner, &hint, place, kind)
            }
            Expr::Constant(constant) => literals::constant(constant, place, kind),
            Expr::List(_) | Expr::Set(_) | Expr::Map(_) | Expr::Tuple(_) => {
                self.literal(expr, place, kind)
            }
            _ => match self.infer(expr, Some(kind))? {
                (term, actual) if accepts(kind, &actual) => Ok(term),
                (_, actual) => {
                    invalid!("{} has the type {actual}, and {place} needs {kind}", shown(expr))
                }
            },
        }
    }

    /// Plans an expression that has a type of its own. Where it could have several, `wanted` decides.
    fn infer(&mut self, expr: &Expr, wanted: Option<&Type>) -> Result<(Term, Type)> {
        match expr {
            Expr::Column(name) => {
                let index = self.column(name)?;
                let kind = self.table.columns[index].kind.clone();
                self.spend_on(&kind).map(|()| (Term::Column(index), kind))
            }
            Expr::Typed(name, inner) => {
                let kind = self.hint(name)?;
                let place = std::fmt::from_fn(|f| f.write_str(&shown(expr)));
                Ok((self.assign(inner, &place, &kind)?, kind))
            }
            Expr::Call { function, arguments } => self.call(function, arguments, wanted),
            Expr::CountRows => self.count_rows(),
            Expr::Cast(inner, kind) => self.cast(inner, kind),
            Expr::Arithmetic(first, rest) => self.arithmetic(first, rest, wanted),
            Expr::Negate(inner) => self.negate(inner, wanted),
            Expr::Element(whole, key) => self.element(whole, key),
            Expr::Slice(whole, bounds) => self.slice(whole, bounds),
            Expr::Field(whole, name) => self.field(whole, name),
            Expr::Tuple(items) if items.len() == 1 => self.infer(&items[0], wanted),
            _ if has_own_type(expr) => self.infer_literal(expr),
            _ => Err(unknown_type(expr)),
        }
    }

    fn hint(&mut self, name: &TypeName) -> Result<Type> {
        let kind = types::resolve(name, &self.table.keyspace, self.schema)?;
        self.spend_on(&kind).map(|()| kind)
    }

    /// In a value, a hint only chooses among signatures. What follows it is still planned for its place.
    fn hinted(&mut self, expr: &Expr, hint: &Type, place: Place, kind: &Type) -> Result<Term> {
        if !accepts(kind, hint) {
            invalid!("{} is given the type {hint}, and {place} needs {kind}", shown(expr));
        }
        let fits = !has_own_type(expr) && Fit::of_untyped(hint, expr) != Fit::No;
        self.assign(expr, place, if fits { kind } else { hint })
    }

    fn marker(&mut self, index: usize, place: Place, kind: &Type) -> Result<Term> {
        let name = self.marker_names[index].clone().unwrap_or_else(|| match self.in_selector {
            true => "[selection]".into(),
            false => place.to_string(),
        });
        self.marker_name_bytes += name.len();
        if self.marker_name_bytes > MAX_MARKER_NAME_BYTES {
            invalid!("the markers' names may add up to {} MiB", MAX_MARKER_NAME_BYTES >> 20);
        }
        self.spend_on(kind)?;
        self.markers[index] = Some(ColumnSpec { name, kind: kind.clone() });
        Ok(Term::Marker(index))
    }

    fn spend_on(&mut self, kind: &Type) -> Result<()> {
        match kind.size() {
            Ok(parts) => self.spend(parts),
            Err(cause) => invalid!("an expression's type is too large: {cause}"),
        }
    }

    fn spend(&mut self, type_parts: usize) -> Result<()> {
        self.type_parts += type_parts;
        if self.type_parts > MAX_TYPE_PARTS {
            invalid!("the types in a statement may have {MAX_TYPE_PARTS} parts in all");
        }
        Ok(())
    }

    fn count_rows(&mut self) -> Result<(Term, Type)> {
        let argument = Term::Constant(Vec::new());
        Ok((
            self.aggregate(Aggregate { fold: Fold::Count, argument, kind: Type::Blob })?,
            Type::BigInt,
        ))
    }

    fn aggregate(&mut self, aggregate: Aggregate) -> Result<Term> {
        if aggregate.argument.any(|term| matches!(term, Term::Aggregate(_))) || !self.in_selector {
            invalid!("an aggregate can stand only in a selector, and not within another aggregate");
        }
        self.aggregates.push(aggregate);
        Ok(Term::Aggregate(self.aggregates.len() - 1))
    }
}

fn shown(expr: &Expr) -> String {
    excerpt(&expr.to_string())
}

fn unknown_type(expr: &Expr) -> crate::CqlError {
    crate::CqlError::Invalid(format!(
        "the type of {} is not known here: put one before it, as in (int)1",
        shown(expr)
    ))
}
