//! CREATE INDEX.

use quoit_model::schema::{Hint, NewIndex};

use super::definition::{MAX_TABLE_NAME_LENGTH, name_fault};
use crate::ast::CreateIndex;
use crate::error::{Result, excerpt, invalid, misconfigured, unsupported};

const SAI_CLASSES: [&str; 3] =
    ["sai", "StorageAttachedIndex", "org.apache.cassandra.index.sai.StorageAttachedIndex"];

/// SAI's options for text, each with the value at which it changes nothing.
const TEXT_OPTIONS: [(&str, &str); 3] =
    [("case_sensitive", "true"), ("normalize", "false"), ("ascii", "false")];

const VECTOR_OPTIONS: [&str; 4] =
    ["similarity_function", "maximum_node_connections", "construction_beam_width", "optimize_for"];

pub(super) fn create(index: &CreateIndex) -> Result<NewIndex> {
    let CreateIndex { name, column, target, is_custom, class, options } = index;
    if let Some(fault) = name.as_ref().and_then(|name| name_fault(name, MAX_TABLE_NAME_LENGTH)) {
        misconfigured!("{fault}");
    }
    let sai_class = match class.as_deref() {
        Some(class) if SAI_CLASSES.iter().any(|it| it.eq_ignore_ascii_case(class)) => {
            Some(class.into())
        }
        Some(class) if class.ends_with("SASIIndex") => return unsupported("SASI indexes"),
        None if !is_custom => None,
        Some(class) if !is_custom && class.eq_ignore_ascii_case("legacy_local_table") => None,
        _ => misconfigured!(
            "an index can be USING 'sai', or 'legacy_local_table' if it is not CUSTOM"
        ),
    };
    if let Some(Hint::Map(options)) = options.get("options") {
        if sai_class.is_none() {
            invalid!("only an index USING 'sai' takes options");
        }
        options.iter().try_for_each(|(name, value)| check_sai_option(name, value))?;
    }
    Ok(NewIndex { name: name.clone(), column: column.clone(), target: *target, sai_class })
}

fn check_sai_option(name: &str, value: &str) -> Result<()> {
    match TEXT_OPTIONS.iter().find(|(known, _)| *known == name) {
        Some((_, usual)) if value.eq_ignore_ascii_case(usual) => Ok(()),
        Some(_) => {
            unsupported(format!("analyzed text in indexes ('{name}': '{}')", excerpt(value)))
        }
        None if VECTOR_OPTIONS.contains(&name) => unsupported(format!("vector search ({name})")),
        None => misconfigured!("an index has no option '{}'", excerpt(name)),
    }
}
