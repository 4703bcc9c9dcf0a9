//! Which index serves a SELECT, and whether it then needs ALLOW FILTERING.
//!
//! Those rules are Cassandra's. There, all of a table's SAI indexes answer together, and any other
//! index answers alone. Here one index always finds the rows, and filters do the rest.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use quoit_model::schema::{Index, IndexTarget, Role, Table};

use crate::plan::{Choice, Lookup, Member, Restriction};
use crate::planner::restrictions::Restrictions;

pub(super) struct Chosen {
    pub lookup: Lookup,
    /// Whether indexes can answer all that the keys cannot.
    pub is_enough: bool,
}

/// One thing that is asked of a column.
#[derive(Clone, Copy)]
struct Demand<'a> {
    column: usize,
    restriction: &'a Restriction,
    member: usize,
}

/// The restriction that the chosen index serves is put among the filters, if it is not there.
pub(super) fn choose(restrictions: &mut Restrictions, table: &Table) -> Option<Chosen> {
    if table.indexes.is_empty() {
        return None;
    }
    let slices = restrictions.of_slices(table);
    let is_indexed = |demand: Demand| table.indexes.iter().any(|index| demand.suits(index, table));
    let is_clustering = |column: usize| matches!(table.columns[column].role, Role::Clustering(_));
    let mut filtered = restrictions.rest.iter().map(|(column, _)| *column);
    let is_scan = restrictions.partitions.is_empty();
    // Otherwise they only narrow what is read of each partition.
    let slices_count = filtered
        .any(|column| is_clustering(column) || column < table.partition_key().len())
        || is_scan && (restrictions.tokens.is_open() || demands(&slices).any(is_indexed));
    let all =
        || demands(&restrictions.rest).chain(demands(if slices_count { &slices } else { &[] }));

    let indexes = || table.indexes.iter().enumerate();
    let pairs = all().flat_map(|demand| {
        indexes()
            .filter(move |(_, index)| demand.suits(index, table))
            .map(move |(index, _)| (demand, index))
    });
    let (demand, index) = pairs.min_by_key(|(demand, _)| demand.rank(table))?;
    let has_sai = |demand: Demand| {
        table.indexes.iter().any(|index| index.sai_class.is_some() && demand.suits(index, table))
    };
    let with_sai: BTreeSet<_> = all().filter(|it| has_sai(*it)).map(|it| it.column).collect();
    let is_enough = all().count() == 1 || all().all(|demand| with_sai.contains(&demand.column));

    let (column, member, restriction) = (demand.column, demand.member, demand.restriction.clone());
    let filter = restrictions.rest.partition_point(|(other, _)| *other < column);
    if restrictions.rest.get(filter).is_none_or(|(other, _)| *other != column) {
        restrictions.rest.insert(filter, (column, restriction));
    }
    Some(Chosen { lookup: Lookup { index, filter, member }, is_enough })
}

fn demands(restrictions: &[(usize, Restriction)]) -> impl Iterator<Item = Demand<'_>> {
    restrictions.iter().flat_map(|(column, restriction)| {
        let count = if let Restriction::Holds(members) = restriction { members.len() } else { 1 };
        (0..count).map(move |member| Demand { column: *column, restriction, member })
    })
}

impl Demand<'_> {
    fn suits(self, index: &Index, table: &Table) -> bool {
        table.columns[self.column].id == index.column
            && match self.restriction {
                Restriction::Among(choice) => {
                    matches!(choice, Choice::One(_)) && index.target == IndexTarget::Whole
                }
                Restriction::Within(bounds) => index.is_ordered && !bounds.is_on_tuples(),
                Restriction::Holds(members) => index.target == target_for(&members[self.member]),
            }
    }

    /// Lower is likely to match fewer rows. Values of the key repeat the most.
    fn rank(self, table: &Table) -> impl Ord + use<> {
        let is_range = matches!(self.restriction, Restriction::Within(_));
        (is_range, Reverse(table.columns[self.column].role == Role::Regular))
    }
}

fn target_for(member: &Member) -> IndexTarget {
    match member {
        Member { key: None, .. } => IndexTarget::Values,
        Member { value: None, .. } => IndexTarget::Keys,
        _ => IndexTarget::Entries,
    }
}
