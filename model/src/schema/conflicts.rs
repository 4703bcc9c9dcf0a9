//! What a table may hold, by the way that it resolves conflicts: counting, or keeping siblings.

use super::error::{Result, refuse};
use super::{Column, Role, SyncMode, Table};
use crate::value::Type;

impl Table {
    /// Whether its columns outside the key are counters. Dropping all of them does not change that.
    #[inline]
    pub fn has_counters(&self) -> bool {
        match self.columns.last().filter(|column| !column.role.is_key()) {
            Some(column) => column.kind == Type::Counter,
            None => self.dropped.values().any(|column| column.kind == Type::Counter),
        }
    }

    pub(super) fn check_counters(&self) -> Result {
        let has_counters = self.has_counters();
        for Column { name, kind, role, .. } in &self.columns {
            if role.is_key() && *kind == Type::Counter {
                refuse!("{name} is a counter, so it cannot be in the PRIMARY KEY");
            }
            if !role.is_key() && has_counters != (*kind == Type::Counter) {
                refuse!("a table with a counter can have only counters outside its PRIMARY KEY");
            }
        }
        if has_counters && self.options.default_time_to_live > 0 {
            refuse!("counters do not expire, so their table cannot have a default_time_to_live");
        }
        Ok(())
    }

    pub(super) fn check_causal(&self) -> Result {
        if !self.options.is_causal {
            return Ok(());
        }
        for Column { id, name, kind, role } in &self.columns {
            let what = match kind {
                _ if *role == Role::Static => "static columns",
                _ if self.is_family(*id) => "families",
                _ if kind.is_multi_cell() => "collections or user types that are not frozen",
                Type::Counter => "counters",
                _ => continue,
            };
            refuse!("a causal table cannot have {what}, such as {name}");
        }
        if self.options.default_time_to_live > 0 {
            refuse!("a causal table cannot have a default_time_to_live");
        }
        if self.options.sync == SyncMode::Periodic {
            refuse!("a causal table syncs every write, so it cannot have sync = 'periodic'");
        }
        Ok(())
    }
}
