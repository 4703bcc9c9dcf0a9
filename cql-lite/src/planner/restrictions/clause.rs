//! Checks each relation of a WHERE clause, and gathers those of one column.

use std::collections::BTreeMap;

use quoit_model::schema::{Column, Role};
use quoit_model::value::Type;

use super::names_of;
use crate::ast::{Comparison, Expr, Relation, Test};
use crate::error::{Result, invalid};
use crate::plan::{Bound, Bounds, Choice, Function, Member, Restriction, Term};
use crate::planner::terms::Scope;

const TOKEN: &str = "partition key token";

pub(super) struct Clause<'s, 'a> {
    scope: &'s mut Scope<'a>,
    by_column: BTreeMap<usize, Restriction>,
    token: Option<Restriction>,
}

impl<'s, 'a> Clause<'s, 'a> {
    /// What is asked of each column, and of the token.
    pub fn plan(
        relations: &[Relation],
        scope: &'s mut Scope<'a>,
    ) -> Result<(BTreeMap<usize, Restriction>, Bounds)> {
        let mut clause = Self { scope, by_column: BTreeMap::new(), token: None };
        relations.iter().try_for_each(|relation| clause.add(relation))?;
        let followers = clause.by_column.keys().skip(1);
        for ((first, restriction), next) in clause.by_column.iter().zip(followers) {
            if first + width_of(restriction) > *next {
                let name = &clause.column(*next).name;
                invalid!("{name} is in two restrictions that do not start with the same column");
            }
        }
        let tokens = match clause.token {
            Some(Restriction::Within(bounds)) => bounds,
            Some(Restriction::Among(Choice::One(value))) => {
                let bound = Some(Bound { values: vec![value], inclusive: true, is_tuple: false });
                Bounds { lower: bound.clone(), upper: bound }
            }
            _ => Bounds::default(),
        };
        Ok((clause.by_column, tokens))
    }

    fn column(&self, index: usize) -> &'a Column {
        &self.scope.table.columns[index]
    }

    fn add(&mut self, relation: &Relation) -> Result<()> {
        match relation {
            Relation::Column(name, test) => self.add_column(self.scope.column(name)?, test),
            Relation::Columns(names, test) => self.add_columns(names, test),
            Relation::Token(names, comparison, value) => self.add_token(names, *comparison, value),
            Relation::Contains(name, value) => self.add_member(name, None, Some(value)),
            Relation::ContainsKey(name, key) => self.add_member(name, Some(key), None),
            Relation::Entry { map, key, comparison: Comparison::Equal, value } => {
                self.add_member(map, Some(key), Some(value))
            }
            Relation::Entry { .. } => invalid!("an entry of a map can only be restricted by ="),
        }
    }

    fn restrict(&mut self, index: usize, restriction: Restriction) -> Result<()> {
        let both = combine(self.by_column.remove(&index), restriction, &self.column(index).name)?;
        self.by_column.insert(index, both);
        Ok(())
    }

    /// Gives each column from `first` on its one value.
    fn fix(&mut self, first: usize, values: Vec<Term>) -> Result<()> {
        let mut ones = (first..).zip(values.into_iter().map(Choice::One));
        ones.try_for_each(|(index, one)| self.restrict(index, Restriction::Among(one)))
    }

    fn add_column(&mut self, index: usize, test: &Test) -> Result<()> {
        let Column { name, kind, .. } = self.column(index);
        if kind.is_multi_cell() {
            let hint = if kind.is_collection() { ": restrict it by CONTAINS" } else { "" };
            invalid!("{name} is not frozen, so it cannot be compared as a whole{hint}");
        }
        let choice = match test {
            Test::Compare(comparison, value) => {
                if *comparison != Comparison::Equal && kind.holds_duration() {
                    invalid!("{name} cannot be compared, because durations have no order");
                }
                let value = self.scope.term(value, name, kind)?;
                return self.restrict(index, compared(*comparison, vec![value], false));
            }
            Test::In(values) => match &values[..] {
                [only] => Choice::One(self.scope.term(only, name, kind)?),
                _ => {
                    let values = values.iter().map(|value| self.scope.term(value, name, kind));
                    Choice::Several(values.collect::<Result<_>>()?)
                }
            },
            Test::InList(marker) => self.scope.listed(marker, name, kind)?,
        };
        self.restrict(index, Restriction::Among(choice))
    }

    fn add_columns(&mut self, names: &[String], test: &Test) -> Result<()> {
        let first = self.scope.column(&names[0])?;
        for (expected, name) in (first..).zip(names) {
            let index = self.scope.column(name)?;
            if !matches!(self.column(index).role, Role::Clustering(_)) {
                invalid!(
                    "only clustering columns can be restricted together, and {name} is not one"
                );
            }
            if index != expected {
                invalid!(
                    "columns that are restricted together must follow one another as they do in ({})",
                    names_of(self.scope.table.clustering())
                );
            }
        }
        let columns = &self.scope.table.columns[first..first + names.len()];
        let kind = Type::Tuple(columns.iter().map(|column| column.kind.clone()).collect());
        let place = format!("({})", names.join(","));
        let mut fields = |tuple: &Expr| match tuple {
            Expr::Tuple(values) if values.len() != columns.len() => {
                invalid!("{place} needs {} values, not {}", columns.len(), values.len())
            }
            Expr::Tuple(values) => (values.iter().zip(columns))
                .map(|(value, column)| self.scope.term(value, &column.name, &column.kind))
                .collect(),
            marker => self.scope.term(marker, &place, &kind).map(|tuple| {
                let field = |index| Term::Call(Function::Field(index), vec![tuple.clone()]);
                (0..columns.len()).map(field).collect::<Vec<_>>()
            }),
        };
        let tuples = match test {
            Test::Compare(Comparison::Equal, tuple) => {
                return fields(tuple).and_then(|values| self.fix(first, values));
            }
            Test::Compare(comparison, tuple) => {
                let bound = compared(*comparison, fields(tuple)?, true);
                return self.restrict(first, bound);
            }
            Test::In(tuples) if tuples.len() == 1 => {
                return fields(&tuples[0]).and_then(|values| self.fix(first, values));
            }
            Test::In(tuples) => {
                let pack = |values| Term::Call(Function::Pack(kind.clone()), values);
                let tuples = tuples.iter().map(|tuple| fields(tuple).map(pack));
                Choice::Several(tuples.collect::<Result<_>>()?)
            }
            Test::InList(marker) => self.scope.listed(marker, &names.join(","), &kind)?,
        };
        self.restrict(first, Restriction::Among(Choice::Tuples(columns.len(), tuples.into())))
    }

    fn add_token(&mut self, names: &[String], comparison: Comparison, value: &Expr) -> Result<()> {
        let key = self.scope.table.partition_key();
        if !names.iter().eq(key.iter().map(|column| &column.name)) {
            invalid!("token() must name the partition key: ({})", names_of(key));
        }
        let restriction =
            compared(comparison, vec![self.scope.term(value, TOKEN, &Type::BigInt)?], false);
        self.token = Some(combine(self.token.take(), restriction, "the token")?);
        Ok(())
    }

    fn add_member(&mut self, name: &str, key: Option<&Expr>, value: Option<&Expr>) -> Result<()> {
        let index = self.scope.column(name)?;
        let (key_type, value_type) = match (&self.column(index).kind, key, value) {
            (Type::Map { frozen: true, .. }, Some(_), Some(_)) => {
                invalid!("{name} is frozen, so its entries cannot be restricted")
            }
            (Type::Map { key, value, .. }, ..) => (key, value),
            (Type::List { element, .. } | Type::Set { element, .. }, None, _) => (element, element),
            (kind, Some(_), _) => invalid!("only a map has keys, and {name} is a {kind}"),
            (kind, None, _) => invalid!("CONTAINS needs a collection, and {name} is a {kind}"),
        };
        let mut plan = |expr: Option<&Expr>, part, kind| {
            expr.map(|expr| self.scope.term(expr, &format!("{part}({name})"), kind)).transpose()
        };
        let member =
            Member { key: plan(key, "key", key_type)?, value: plan(value, "value", value_type)? };
        self.restrict(index, Restriction::Holds(vec![member]))
    }
}

/// Equality takes one value.
fn compared(comparison: Comparison, mut values: Vec<Term>, is_tuple: bool) -> Restriction {
    match comparison {
        Comparison::Equal => Restriction::Among(Choice::One(values.swap_remove(0))),
        Comparison::Above { inclusive } => Restriction::Within(Bounds {
            lower: Some(Bound { values, inclusive, is_tuple }),
            upper: None,
        }),
        Comparison::Below { inclusive } => Restriction::Within(Bounds {
            lower: None,
            upper: Some(Bound { values, inclusive, is_tuple }),
        }),
    }
}

fn combine(earlier: Option<Restriction>, later: Restriction, name: &str) -> Result<Restriction> {
    use Restriction::{Among, Holds, Within};
    match (earlier, later) {
        (None, later) => Ok(later),
        (Some(Holds(mut members)), Holds(more)) => {
            members.extend(more);
            Ok(Holds(members))
        }
        (Some(Within(Bounds { lower, upper: None })), Within(Bounds { lower: None, upper }))
        | (Some(Within(Bounds { lower: None, upper })), Within(Bounds { lower, upper: None })) => {
            Ok(Within(Bounds { lower, upper }))
        }
        (Some(Within(_)), Within(_)) => invalid!("{name} has two bounds on the same side"),
        (Some(Among(_)), _) | (_, Among(_)) => {
            invalid!("{name} is restricted by = or IN, so it can have no other restriction")
        }
        _ => invalid!("{name} cannot have both a bound and CONTAINS"),
    }
}

/// How many columns a restriction is on.
fn width_of(restriction: &Restriction) -> usize {
    match restriction {
        Restriction::Among(choice) => choice.width(),
        Restriction::Within(Bounds { lower, upper }) => {
            lower.iter().chain(upper).map(|bound| bound.values.len()).fold(1, usize::max)
        }
        Restriction::Holds(_) => 1,
    }
}
