//! What holds for every table and type, however it came to be.

use super::error::{Result, refuse};
use super::{Column, Hint, Keyspace, Role, SchemaError, Table, TableOptions};
use crate::value::{Type, UserType};

/// The most that a table's or a type's definition may take, encoded.
const MAX_DEFINITION_BYTES: usize = 512 << 10;
pub const MAX_COLUMNS: usize = 4096;

impl Table {
    pub fn check(&self) -> Result {
        if self.columns.len() > MAX_COLUMNS {
            refuse!("a table may have {MAX_COLUMNS} columns");
        }
        check_bytes(self.definition_bytes())?;
        self.check_families()?;
        for Column { name, kind, role, .. } in &self.columns {
            check_type(name, kind)?;
            if role.is_key() && kind.is_multi_cell() {
                refuse!("{name} cannot be in the PRIMARY KEY, because {kind} is not frozen");
            }
            if role.is_key() && kind.holds_duration() {
                refuse!("{name} cannot be in the PRIMARY KEY, because durations have no order");
            }
            if *role == Role::Static && self.clustering().is_empty() {
                refuse!("static columns need a table with a clustering column");
            }
            if kind.is_multi_cell() && kind.parts().any(Type::is_multi_cell) {
                refuse!(
                    "column {name} is not frozen, so the collections in its type {kind} must be"
                );
            }
        }
        self.check_counters()?;
        self.check_causal()
    }

    pub fn definition_bytes(&self) -> usize {
        let columns = self.columns.iter().map(|it| declaration_bytes(&it.name, &it.kind));
        let dropped = self.dropped.iter().map(|(name, it)| declaration_bytes(name, &it.kind) + 12);
        let families = self.families.values().map(|it| 64 + 18 * it.rules.len());
        let indexes = self.indexes.iter().map(|it| 80 + it.name.len());
        let parts = columns.chain(dropped).chain(families).chain(indexes);
        512 + self.options.definition_bytes() + parts.sum::<usize>()
    }
}

impl TableOptions {
    pub fn definition_bytes(&self) -> usize {
        let hints = self.hints.values().map(|hint| match hint {
            Hint::Text(text) => text.len(),
            Hint::Map(map) => map.iter().map(|(key, value)| key.len() + value.len() + 4).sum(),
        });
        self.comment.len() + hints.sum::<usize>()
    }
}

impl Keyspace {
    pub(super) fn definition_bytes(&self) -> usize {
        let tables = self.tables.values().map(|table| table.definition_bytes());
        128 + tables.chain(self.types.values().map(|it| user_type_bytes(it))).sum::<usize>()
    }
}

/// About how much a column or a field takes when encoded.
pub fn declaration_bytes(name: &str, kind: &Type) -> usize {
    let inside = match kind {
        Type::User { definition, .. } => user_type_bytes(definition),
        _ => kind.parts().map(|part| declaration_bytes("", part)).sum(),
    };
    8 + name.len() + inside
}

fn user_type_bytes(UserType { keyspace, name, fields }: &UserType) -> usize {
    let fields = fields.iter().map(|field| declaration_bytes(&field.name, &field.kind));
    keyspace.len() + name.len() + fields.sum::<usize>()
}

pub fn check_bytes(definition_bytes: usize) -> Result {
    if definition_bytes > MAX_DEFINITION_BYTES {
        refuse!("a table's or a type's definition may take {} KiB", MAX_DEFINITION_BYTES >> 10);
    }
    Ok(())
}

pub(super) fn check_type(name: &str, kind: &Type) -> Result {
    kind.check_size().map_err(|error| SchemaError::Invalid(error.0))?;
    check_bytes(declaration_bytes(name, kind))?;
    if kind.parts().any(|part| part.any(&|kind| *kind == Type::Counter)) {
        refuse!("{name} cannot hold a counter: only a column can be one");
    }
    let orders_durations = |kind: &Type| match kind {
        Type::Set { element: key, .. } | Type::Map { key, .. } => key.holds_duration(),
        _ => false,
    };
    if kind.any(&orders_durations) {
        refuse!("{name} cannot have durations in a set or in a map's keys: they have no order");
    }
    Ok(())
}
