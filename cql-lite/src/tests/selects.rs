//! What a SELECT takes of causal tables and families, and which index it uses.

use quoit_model::schema::ColumnId;

use super::{assert_refused, marker_names, plan_in, schema};
use crate::plan::{Action, Qualifiers, Select};

fn select(text: &str) -> Select {
    let Action::Select(select) = plan_in(&schema(), text).expect(text).action else { panic!() };
    select
}

#[test]
fn a_context_covers_the_columns_that_are_shown() {
    for (selectors, covered, newest_only) in [
        ("siblings(items), context()", &["items"][..], 0),
        ("note, items, siblings(items), context()", &["items", "note"], 1),
        ("*, context()", &["items", "note"], 2),
        ("c, context()", &["items", "note"], 0),
    ] {
        let plan = select(&format!("SELECT {selectors} FROM cart"));
        let ids = covered.iter().map(|name| plan.table.column(name).unwrap().id);
        assert_eq!(
            plan.context_columns,
            Vec::from_iter([ColumnId::ROW_MARKER].into_iter().chain(ids))
        );
        assert_eq!(plan.newest_only_columns.len(), newest_only, "{selectors}");
    }
}

#[test]
fn only_the_parts_of_families_that_are_named_are_needed() {
    for (selectors, filter, parts) in [
        ("site", "", ""),
        ("*", "", "anchor all, contents all"),
        ("writetime(anchor['a']), toJson(anchor[?..])", "", "anchor one, anchor between"),
        ("versions(contents['a'], 2)", "", "contents one versions"),
        ("versions(page(anchor, ?, 5), 1, null)", "", "anchor page versions"),
        ("site", "WHERE anchor['a'] = 'b' AND contents CONTAINS 0x", "anchor one, contents all"),
    ] {
        let plan = select(&format!("SELECT {selectors} FROM web {filter} ALLOW FILTERING"));
        let found = plan.families.iter().map(|part| {
            let qualifiers = match part.qualifiers {
                Qualifiers::All => "all",
                Qualifiers::One(_) => "one",
                Qualifiers::Between(_) => "between",
                Qualifiers::Page { .. } => "page",
            };
            let versions = if part.versions.is_some() { " versions" } else { "" };
            format!("{} {qualifiers}{versions}", plan.table.columns[part.column].name)
        });
        assert_eq!(Vec::from_iter(found).join(", "), parts);
    }
    let text = "SELECT versions(page(anchor, ?, ?), ?, ?, ?) FROM web";
    assert_eq!(
        marker_names(text),
        "after(anchor) count(anchor) from(anchor) to(anchor) versions(anchor)"
    );
}

#[test]
fn an_index_is_chosen_and_allow_filtering_is_asked_for_the_rest() {
    for (clause, column, needs_permission) in [
        ("v = 1", Some("v"), false),
        ("p = 1 AND c = 1 AND v = 1", Some("v"), false),
        ("token(p) > 0 AND v = 1", Some("v"), false),
        ("c = 1", Some("c"), false),
        ("p = 1 AND c = 1", None, false),
        ("c = 1 AND v = 1", Some("v"), true),
        ("v > 1", None, true),
        ("v IN (1, 2)", None, true),
        ("n > 1 AND n < 5", Some("n"), false),
        ("n > 1 AND m CONTAINS KEY 1 AND m CONTAINS KEY 2", Some("m"), false),
        ("n > 1 AND v = 1", Some("v"), true),
        ("m CONTAINS 1", None, true),
        ("m CONTAINS 1 AND m CONTAINS KEY 1", Some("m"), false),
    ] {
        let text = format!("SELECT * FROM found WHERE {clause}");
        let Select { table, index, filters, .. } = select(&format!("{text} ALLOW FILTERING"));
        let served = index.map(|lookup| &table.columns[filters[lookup.filter].0]);
        assert_eq!(served.map(|it| &it.name[..]), column, "{clause}");
        assert_eq!(served.map(|it| it.id), index.map(|lookup| table.indexes[lookup.index].column));
        assert_eq!(plan_in(&schema(), &text).is_err(), needs_permission, "{clause}");
    }
}

#[test]
fn refusals_name_their_cause() {
    for (text, cause) in [
        ("SELECT siblings(v) FROM t", "conflict_resolution"),
        ("SELECT siblings(c) FROM cart", "PRIMARY KEY"),
        ("SELECT count(*), context() FROM cart", "of one row"),
        ("SELECT context() FROM cart GROUP BY p", "of one row"),
        ("SELECT DISTINCT p, context() FROM cart", "of one row"),
        ("DELETE FROM cart USING CONTEXT context() WHERE p = 1 AND c = 1", "only in a selector"),
        ("SELECT versions(m) FROM n", "take a family"),
        ("SELECT page(anchor, site, 1) FROM web", "the same for every row"),
        ("SELECT writetime(n) FROM hits", "of a counter"),
        ("SELECT * FROM found WHERE p = 1 AND v = 1 ORDER BY c DESC", "uses an index"),
        ("SELECT * FROM found WHERE p IN (1, 2) AND v = 1", "uses an index"),
    ] {
        assert_refused(text, cause);
    }
}
