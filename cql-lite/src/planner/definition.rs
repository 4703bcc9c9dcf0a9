//! Turns CREATE, ALTER, DROP and TRUNCATE into a change of the schema.
//!
//! Only what the statement itself gets wrong is refused here. Whether it fits the schema is
//! decided where changes are put in order.

use quoit_model::schema::{
    MAX_COLUMNS, MIN_GRACE_SECONDS, NewColumn, SchemaChange, Table, TableChange, TypeChange,
    check_bytes, declaration_bytes,
};
use quoit_model::value::{Field, UserType};

use super::{Context, family_options, index, keyspace, table, types};
use crate::ast::{self, Declaration, Edit, TypeName};
use crate::error::{Result, excerpt, invalid};
use crate::plan::Definition;

/// An index's name has the same limit.
pub(super) const MAX_TABLE_NAME_LENGTH: usize = 222;

pub(super) fn plan(definition: &ast::Definition, context: &Context) -> Result<Definition> {
    let change = change(definition, context)?;
    let mut warnings = warnings(&change, context);
    if let Edit::AlterKeyspace(options) = &definition.edit {
        warnings.extend(keyspace::surprise(options, &change, context));
    }
    warnings.extend(sloppiness_warning(&change, context));
    warnings.extend(family_warnings(&change, context));
    Ok(Definition { change, is_conditional: definition.is_conditional, warnings })
}

fn change(definition: &ast::Definition, context: &Context) -> Result<SchemaChange> {
    let name = definition.name.name.clone();
    let keyspace = match &definition.edit {
        Edit::CreateKeyspace(_) => name.clone(),
        Edit::AlterKeyspace(_) | Edit::DropKeyspace => context.changeable(&name)?,
        _ => context.changeable(context.keyspace_of(&definition.name)?)?,
    };
    let fields = |declared| -> Result<Vec<Field>> {
        let field = |NewColumn { name, kind, is_family, .. }| match is_family {
            true => invalid!("field {name} cannot be a family: only a column can"),
            false => Ok(Field { name, kind }),
        };
        declare(declared, &keyspace, context)?.into_iter().map(field).collect()
    };
    Ok(match &definition.edit {
        Edit::CreateKeyspace(options) => keyspace::create(name, options, context)?,
        Edit::AlterKeyspace(options) => keyspace::alter(name, options, context)?,
        Edit::DropKeyspace => SchemaChange::DropKeyspace { name },
        Edit::CreateTable(create) => {
            SchemaChange::CreateTable(table::create(keyspace, name, create, context)?)
        }
        Edit::AlterTable(alteration) => {
            let change = table::alter(&keyspace, alteration, context)?;
            SchemaChange::AlterTable { keyspace, name, change }
        }
        Edit::DropTable => SchemaChange::DropTable { keyspace, name },
        Edit::Truncate => SchemaChange::Truncate { keyspace, name },
        Edit::CreateIndex(create) => {
            SchemaChange::CreateIndex { keyspace, table: name, index: index::create(create)? }
        }
        Edit::DropIndex => SchemaChange::DropIndex { keyspace, name },
        Edit::CreateType(declared) => {
            SchemaChange::CreateType(UserType { fields: fields(declared)?, keyspace, name })
        }
        Edit::AddField { field, if_not_exists } => {
            let field = fields(std::slice::from_ref(field))?.remove(0);
            let change = TypeChange::Add { field, if_not_exists: *if_not_exists };
            SchemaChange::AlterType { keyspace, name, change }
        }
        Edit::RenameFields { names, if_exists } => {
            check_names(names.iter().flat_map(|(old, new)| [old, new]))?;
            let change = TypeChange::Rename { names: names.clone(), if_exists: *if_exists };
            SchemaChange::AlterType { keyspace, name, change }
        }
        Edit::DropType => SchemaChange::DropType { keyspace, name },
    })
}

fn warnings(change: &SchemaChange, context: &Context) -> Vec<String> {
    let grace = match change {
        SchemaChange::CreateKeyspace { name, replication, .. }
        | SchemaChange::AlterKeyspace { name, replication: Some(replication), .. } => {
            return keyspace::shortages(name, replication, context.datacenters);
        }
        SchemaChange::CreateTable(table) => Some(table.options.gc_grace_seconds),
        SchemaChange::AlterTable { change: TableChange::Set { settings, .. }, .. } => {
            settings.gc_grace_seconds
        }
        _ => None,
    };
    let warning = grace.filter(|seconds| *seconds < MIN_GRACE_SECONDS).map(|seconds| {
        format!("gc_grace_seconds is {seconds}, and acts as {MIN_GRACE_SECONDS}: deletions are kept for at least an hour")
    });
    Vec::from_iter(warning)
}

fn family_warnings(change: &SchemaChange, context: &Context) -> Vec<String> {
    let SchemaChange::AlterTable { keyspace, name, change: TableChange::Set { families, .. } } =
        change
    else {
        return Vec::new();
    };
    let table = context.schema.keyspaces.get(keyspace).and_then(|it| it.tables.get(name));
    let warnings = families.iter().filter_map(|(name, new)| {
        let column = table?.columns.iter().find(|column| column.name == *name)?;
        family_options::loss_warning(name, table?.families.get(&column.id)?, new)
    });
    warnings.collect()
}

/// A table that comes to be in a sloppy keyspace, and whose writes never count hints.
fn sloppiness_warning(change: &SchemaChange, context: &Context) -> Option<String> {
    let keyspace = context.schema.keyspaces.get(change.keyspace())?;
    let is_strict = |table: &&Table| table.options.is_causal || table.has_counters();
    let table = match change {
        SchemaChange::CreateTable(table) if keyspace.sloppy_quorum => {
            Some(table).filter(is_strict)?
        }
        SchemaChange::AlterKeyspace { sloppy_quorum: Some(true), .. } => {
            keyspace.tables.values().map(|table| &**table).find(is_strict)?
        }
        _ => return None,
    };
    Some(format!(
        "keyspace {} has a sloppy quorum, but writes to {} never count hints: causal and counter \
         tables need their replicas",
        keyspace.name, table.name
    ))
}

/// Looks up the types of columns or fields.
pub(super) fn declare(
    declared: &[Declaration],
    keyspace: &str,
    context: &Context,
) -> Result<Vec<NewColumn>> {
    check_names(declared.iter().map(|declaration| &declaration.name))?;
    let mut bytes = 0;
    let resolve = |Declaration { name, kind, is_static }: &Declaration| {
        let is_family = matches!(kind, TypeName::Family(_));
        let kind = types::resolve_column(kind, keyspace, context.schema)?;
        bytes += declaration_bytes(name, &kind);
        check_bytes(bytes)?;
        Ok(NewColumn { name: name.clone(), kind, is_static: *is_static, is_family })
    };
    declared.iter().map(resolve).collect()
}

/// Keeps a change small, as every node logs it even if it is then refused.
pub(super) fn check_names<'a>(names: impl Iterator<Item = &'a String> + Clone) -> Result<()> {
    if names.clone().count() > MAX_COLUMNS {
        invalid!("a definition may name {MAX_COLUMNS} columns or fields");
    }
    Ok(check_bytes(names.map(String::len).sum())?)
}

/// Why this cannot be the name of a keyspace or a table, if it cannot.
pub(super) fn name_fault(name: &str, max_length: usize) -> Option<String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (!is_plain || name.len() > max_length).then(|| {
        format!(
            "the name {} must be at most {max_length} letters, digits and underscores",
            excerpt(name)
        )
    })
}
