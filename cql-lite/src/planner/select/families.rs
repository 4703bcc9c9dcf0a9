//! What a SELECT needs of the families that it takes as maps of their newest values.

use quoit_model::schema::Table;

use crate::plan::{FamilyPart, Function, Qualifiers, Restriction, Term};

/// Has each selector that is just `f['q']` take its version, so that no map is built for it.
pub(super) fn take_directly(selectors: &mut [Term], parts: &mut Vec<FamilyPart>, table: &Table) {
    for selector in selectors {
        if let Term::Call(Function::Element(_), arguments) = selector
            && let [Term::Column(column), key] = &arguments[..]
            && table.is_family(table.columns[*column].id)
        {
            let qualifiers = Qualifiers::One(key.clone());
            parts.push(FamilyPart { column: *column, qualifiers, versions: None });
            *selector = Term::Family(parts.len() - 1);
        }
    }
}

pub(super) fn parts_in<'a>(
    terms: impl Iterator<Item = &'a Term>,
    filters: &[(usize, Restriction)],
    table: &Table,
) -> Vec<FamilyPart> {
    let mut needs = Needs { table, parts: Vec::new() };
    terms.for_each(|term| needs.add_term(term));
    for (column, restriction) in filters {
        // A map that is not frozen takes no other restriction.
        let Restriction::Holds(members) = restriction else { continue };
        for member in members {
            needs.add(*column, || member.key.clone().map_or(Qualifiers::All, Qualifiers::One));
        }
    }
    needs.parts
}

struct Needs<'a> {
    table: &'a Table,
    parts: Vec<FamilyPart>,
}

impl Needs<'_> {
    fn add_term(&mut self, term: &Term) {
        match term {
            Term::Column(column) => self.add(*column, || Qualifiers::All),
            Term::Stamps(stamps) => self.add_term(&stamps.subject),
            Term::Call(function, arguments) => match (function, &arguments[..]) {
                (Function::Element(_), [Term::Column(column), key]) => {
                    self.add(*column, || Qualifiers::One(key.clone()))
                }
                (Function::Slice(_), [Term::Column(column), from, to]) => {
                    self.add(*column, || Qualifiers::Between([from.clone(), to.clone()]))
                }
                _ => arguments.iter().for_each(|argument| self.add_term(argument)),
            },
            _ => {}
        }
    }

    fn add(&mut self, column: usize, qualifiers: impl FnOnce() -> Qualifiers) {
        if self.table.is_family(self.table.columns[column].id) {
            self.parts.push(FamilyPart { column, qualifiers: qualifiers(), versions: None });
        }
    }
}
