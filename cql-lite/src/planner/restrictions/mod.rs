//! Sorts a WHERE clause into what keys can answer and what is left over.

mod clause;

use std::collections::BTreeMap;

use quoit_model::schema::{Column, Table};

use super::terms::Scope;
use crate::ast::Relation;
use crate::error::Result;
use crate::plan::{Bounds, Choice, Restriction, Slices};
use clause::Clause;

pub(super) struct Restrictions {
    /// Empty unless every column of the partition key has its values.
    pub partitions: Vec<Choice>,
    pub tokens: Bounds,
    pub rows: Slices,
    /// In the order of the columns.
    pub rest: Vec<(usize, Restriction)>,
}

impl Restrictions {
    pub fn plan(relations: &[Relation], scope: &mut Scope) -> Result<Self> {
        let (by_column, tokens) = Clause::plan(relations, scope)?;
        Ok(Self::sort(by_column, tokens, scope))
    }

    /// A restriction on several columns is listed under the first of them.
    pub fn sort(
        mut by_column: BTreeMap<usize, Restriction>,
        tokens: Bounds,
        scope: &Scope,
    ) -> Self {
        let key = 0..scope.table.partition_key().len();
        let clustering = key.end..key.end + scope.table.clustering().len();
        let (mut partitions, mut rows) = (Vec::new(), Slices::default());
        if key.clone().all(|index| matches!(by_column.get(&index), Some(Restriction::Among(_)))) {
            partitions.extend(key.filter_map(|index| match by_column.remove(&index) {
                Some(Restriction::Among(choice)) => Some(choice),
                _ => None,
            }));
        }
        let mut next = clustering.start;
        while next < clustering.end && rows.bounds.is_open() {
            match by_column.remove(&next) {
                Some(Restriction::Among(choice)) => {
                    next += choice.width();
                    rows.prefix.push(choice);
                }
                Some(Restriction::Within(bounds)) => rows.bounds = bounds,
                other => {
                    by_column.extend(other.map(|restriction| (next, restriction)));
                    break;
                }
            }
        }
        Self { partitions, tokens, rows, rest: by_column.into_iter().collect() }
    }

    /// What [`Self::rows`] asks, under the first column of each restriction.
    pub fn of_slices(&self, table: &Table) -> Vec<(usize, Restriction)> {
        let (mut all, mut column) = (Vec::new(), table.partition_key().len());
        for choice in &self.rows.prefix {
            all.push((column, Restriction::Among(choice.clone())));
            column += choice.width();
        }
        if !self.rows.bounds.is_open() {
            all.push((column, Restriction::Within(self.rows.bounds.clone())));
        }
        all
    }

    pub fn names_rows(&self) -> bool {
        !self.rows.is_all()
    }

    /// Whether there is an IN on the partition key.
    pub fn lists_partitions(&self) -> bool {
        !self.partitions.iter().all(Choice::is_one)
    }

    /// Says of each column of the table whether `=` gives it its one value.
    pub fn fixed_columns(&self, scope: &Scope) -> Vec<bool> {
        let mut fixed: Vec<_> = self.partitions.iter().map(Choice::is_one).collect();
        fixed.resize(scope.table.partition_key().len(), false);
        for choice in &self.rows.prefix {
            fixed.resize(fixed.len() + choice.width(), choice.is_one());
        }
        fixed.resize(scope.table.columns.len(), false);
        for (index, restriction) in &self.rest {
            fixed[*index] = matches!(restriction, Restriction::Among(Choice::One(_)));
        }
        fixed
    }
}

pub(super) fn names_of(columns: &[Column]) -> String {
    columns.iter().map(|column| &column.name[..]).collect::<Vec<_>>().join(", ")
}
