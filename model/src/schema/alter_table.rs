//! ALTER TABLE. It waits for no data to be rewritten: cells name their column by an id.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};
use super::user_types::as_tuples;
use super::{Column, ColumnId, Family, Hint, Role, SchemaError, SyncMode, Table, TableOptions};
use crate::value::Type;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TableChange {
    Add {
        columns: Vec<NewColumn>,
        if_not_exists: bool,
    },
    Drop {
        names: Vec<String>,
        if_exists: bool,
        when: DropTime,
    },
    /// Each pair is an old name and a new one.
    Rename {
        names: Vec<(String, String)>,
        if_exists: bool,
    },
    Set {
        settings: Settings,
        /// Each replaces all the options of the family of that name.
        families: BTreeMap<String, Family>,
        /// In Unix seconds.
        now: u32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NewColumn {
    pub name: String,
    pub kind: Type,
    pub is_static: bool,
    pub is_family: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct DropTime {
    pub timestamp: i64,
    /// With `USING TIMESTAMP`, the cells written after it come back if the column does.
    pub spares_later_cells: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DroppedColumn {
    pub id: ColumnId,
    /// With tuples in place of user types, so that those can be dropped.
    pub kind: Type,
    pub is_static: bool,
    pub is_family: bool,
    pub when: DropTime,
}

/// The table options that a statement gives. The others stay as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub comment: Option<String>,
    pub default_time_to_live: Option<u32>,
    pub gc_grace_seconds: Option<u32>,
    pub sync: Option<SyncMode>,
    pub is_causal: Option<bool>,
    pub hints: BTreeMap<String, Hint>,
}

impl Settings {
    pub fn over(self, mut old: TableOptions) -> TableOptions {
        old.hints.extend(self.hints);
        TableOptions {
            comment: self.comment.unwrap_or(old.comment),
            default_time_to_live: self.default_time_to_live.unwrap_or(old.default_time_to_live),
            gc_grace_seconds: self.gc_grace_seconds.unwrap_or(old.gc_grace_seconds),
            sync: self.sync.unwrap_or(old.sync),
            is_causal: self.is_causal.unwrap_or(old.is_causal),
            hints: old.hints,
        }
    }
}

impl Table {
    pub(super) fn alter(&mut self, change: TableChange) -> Result {
        match change {
            TableChange::Add { columns, if_not_exists } => {
                for column in columns {
                    match self.column(&column.name) {
                        None => self.add_column(column)?,
                        Some(_) if if_not_exists => {}
                        Some(_) => refuse!("column {} already exists", column.name),
                    }
                }
                let key = self.partition_key().len() + self.clustering().len();
                self.columns[key..]
                    .sort_by_cached_key(|it| (it.role != Role::Static, it.name.clone()));
            }
            TableChange::Drop { mut names, if_exists, when } => {
                names.sort_unstable();
                names.dedup();
                for name in names {
                    if let Some(index) = self.position(&name, if_exists)? {
                        self.drop_column(index, when)?;
                    }
                }
            }
            TableChange::Rename { names, if_exists } => {
                for (old, new) in names {
                    if let Some(index) = self.position(&old, if_exists)? {
                        self.rename_column(index, new)?;
                    }
                }
            }
            TableChange::Set { settings, families, now } => {
                if settings.is_causal.is_some_and(|is_causal| is_causal != self.options.is_causal) {
                    refuse!("a table's conflict_resolution cannot be changed");
                }
                self.options = settings.over(self.options.clone());
                for (name, family) in families {
                    self.reconfigure_family(&name, family, now)?;
                }
            }
        }
        Ok(())
    }

    fn position(&self, name: &str, may_be_missing: bool) -> Result<Option<usize>> {
        if !may_be_missing {
            self.find_column(name)?;
        }
        Ok(self.columns.iter().position(|column| column.name == name))
    }

    fn add_column(&mut self, NewColumn { name, kind, is_static, is_family }: NewColumn) -> Result {
        if self.has_counters() != (kind == Type::Counter) {
            let rule = if self.has_counters() { "only counters" } else { "no counter" };
            return Err(SchemaError::Misconfigured(format!(
                "table {} can be given {rule}: counters have tables of their own",
                self.name
            )));
        }
        let mut id = self.next_column_id();
        if let Some(dropped) = self.dropped.get(&name) {
            let stored = as_tuples(&kind);
            if dropped.is_static != is_static {
                let was = if dropped.is_static { "static" } else { "not static" };
                refuse!("column {name} was {was} when it was dropped, and can return only as that");
            }
            if !may_follow(&stored, &dropped.kind) {
                refuse!(
                    "column {name} was dropped as {}, and cannot return as {}",
                    declared(&dropped.kind, dropped.is_family),
                    declared(&kind, is_family)
                );
            }
            if kind == Type::Counter {
                refuse!("counter {name} was dropped, and cannot return");
            }
            if is_family && dropped.when.spares_later_cells {
                refuse!("column {name} was dropped USING TIMESTAMP, and cannot return as a family");
            }
            if dropped.when.spares_later_cells {
                id = dropped.id;
            }
        }
        let role = if is_static { Role::Static } else { Role::Regular };
        self.columns.push(Column { id, name, kind, role });
        self.families.extend(is_family.then(|| (id, Family::default())));
        Ok(())
    }

    fn drop_column(&mut self, index: usize, mut when: DropTime) -> Result {
        self.check_unindexed(&self.columns[index], "dropped")?;
        let Column { id, name, kind, role } = self.columns.remove(index);
        let is_family = self.families.remove(&id).is_some();
        if when.spares_later_cells && (is_family || self.options.is_causal) {
            refuse!("a family, or a column of a causal table, cannot be dropped USING TIMESTAMP");
        }
        if role.is_key() {
            refuse!("column {name} is in the PRIMARY KEY, and cannot be dropped");
        }
        if kind.is_multi_cell() && !kind.is_collection() {
            refuse!("column {name} is of a user type that is not frozen, and cannot be dropped");
        }
        // What an earlier drop took may be gone from some replicas, so it cannot come back.
        if let Some(earlier) = self.dropped.get(&name).filter(|it| it.id == id) {
            when.timestamp = when.timestamp.max(earlier.when.timestamp);
        }
        let is_static = role == Role::Static;
        self.dropped
            .insert(name, DroppedColumn { id, kind: as_tuples(&kind), is_static, is_family, when });
        Ok(())
    }

    fn rename_column(&mut self, index: usize, new: String) -> Result {
        let Column { name, role, .. } = &self.columns[index];
        if !role.is_key() {
            refuse!("only columns of the PRIMARY KEY can be renamed, and {name} is not one");
        }
        if self.column(&new).is_some() {
            refuse!("column {name} cannot be renamed to {new}, which already exists");
        }
        self.check_unindexed(&self.columns[index], "renamed")?;
        self.columns[index].name = new;
        Ok(())
    }

    /// Above the id of every column that the table has had.
    pub(crate) fn next_column_id(&self) -> ColumnId {
        // Each dropped column's id is on record, or else a higher one that took over its name.
        let used = self.columns.iter().map(|it| it.id).chain(self.dropped.values().map(|it| it.id));
        used.max().map_or(ColumnId::FIRST, |last| ColumnId(last.0 + 1))
    }
}

/// Whether Cassandra lets a name return with another type. Every old value is one of that type.
fn may_follow(new: &Type, old: &Type) -> bool {
    match (new, old) {
        (Type::Text, Type::Ascii)
        | (Type::Uuid, Type::TimeUuid)
        | (Type::BigInt, Type::Timestamp)
        | (Type::Timestamp, Type::BigInt)
        | (Type::Blob, Type::Date | Type::Time | Type::SmallInt | Type::TinyInt) => true,
        (Type::Blob, _) => old.width().is_none() && !old.is_multi_cell(),
        _ => has_grown_from(new, old),
    }
}

/// Whether they are the same, but for fields that were added to tuples at any depth.
fn has_grown_from(new: &Type, old: &Type) -> bool {
    let outline = |kind: &Type| kind.map_parts(&|_| Type::Blob);
    let is_alike = match (new, old) {
        (Type::Tuple(new), Type::Tuple(old)) => new.len() >= old.len(),
        _ => outline(new) == outline(old),
    };
    is_alike && new.parts().zip(old.parts()).all(|(new, old)| has_grown_from(new, old))
}

/// A column's type as a statement gives it.
fn declared(kind: &Type, is_family: bool) -> String {
    match kind {
        Type::Map { value, .. } if is_family => format!("family<{value}>"),
        _ => kind.to_string(),
    }
}
