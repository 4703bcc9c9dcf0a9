//! Takes in tables that were defined elsewhere: in a snapshot, or before they were dropped.

use std::sync::Arc;

use super::error::{Result, refuse};
use super::{Index, Keyspace, Schema, SchemaError, Table};
use crate::Generation;
use crate::value::{Type, UserType};

impl Schema {
    /// Adds the tables of `foreign`, which keep their generations, and whatever of its types and
    /// of the keyspace itself is missing. With `overwrite`, they replace their namesakes.
    pub fn adopt(&mut self, foreign: &Keyspace, overwrite: bool, fresh: &mut Generation) -> Result {
        let existing = self.keyspaces.get(&foreign.name).cloned();
        let mut keyspace = existing.unwrap_or_else(|| foreign.without_contents());
        for name in foreign.tables.keys() {
            if keyspace.tables.remove(name).is_some() && !overwrite {
                let (keyspace, name) = (keyspace.name, name.clone());
                return Err(SchemaError::TableExists { keyspace, name });
            }
        }
        for definition in foreign.types_in_order() {
            if !keyspace.types.contains_key(&definition.name) {
                keyspace.create_type(UserType::clone(definition), fresh.take())?;
            }
        }
        for table in foreign.tables.values() {
            keyspace.adopt_table(Table::clone(table), fresh)?;
        }
        self.put_keyspace(keyspace)
    }
}

impl Keyspace {
    /// Its name and its options.
    pub fn without_contents(&self) -> Self {
        Self {
            sloppy_quorum: self.sloppy_quorum,
            durable_writes: self.durable_writes,
            ..Self::new(self.name.clone(), self.replication.clone())
        }
    }

    fn adopt_table(&mut self, mut table: Table, fresh: &mut Generation) -> Result {
        if table.partition_key().is_empty() {
            refuse!("table {} has no partition key", table.name);
        }
        for (position, column) in table.columns.iter().enumerate() {
            self.adopt_types_in(&column.kind, position < table.partition_key().len(), fresh)?;
        }
        let (name, indexes) = (table.name.clone(), std::mem::take(&mut table.indexes));
        self.put_table(Table { keyspace: self.name.clone(), ..table })?;
        for mut index in indexes {
            let table = &self.tables[&name];
            let Some(column) = table.columns.iter().find(|it| it.id == index.column) else {
                refuse!("index {} is on no column of table {name}", index.name);
            };
            if self.index(&index.name).is_some() {
                index.name = self.default_index_name(&name, &column.name);
            }
            let index = Index { generation: fresh.take().local(), ..index };
            self.tables.entry(name.clone()).and_modify(|it| Arc::make_mut(it).indexes.push(index));
        }
        Ok(())
    }

    /// A type that is here already must read the same values. It may have grown since, unless that
    /// would change the bytes of a partition key.
    fn adopt_types_in(&mut self, kind: &Type, is_key: bool, fresh: &mut Generation) -> Result {
        kind.parts().try_for_each(|part| self.adopt_types_in(part, is_key, fresh))?;
        let Type::User { definition, .. } = kind else { return Ok(()) };
        let Some(present) = self.types.get(&definition.name) else {
            let moved = UserType { keyspace: self.name.clone(), ..UserType::clone(definition) };
            return self.create_type(moved, fresh.take());
        };
        let kinds = |it: &UserType| Vec::from_iter(it.fields.iter().map(|it| it.kind.to_string()));
        let (now, then) = (kinds(present), kinds(definition));
        if !now.starts_with(&then) || (is_key && now != then) {
            refuse!(
                "type {}.{} has fields of ({}), but the table needs ({}): bring the table back \
                 into another keyspace",
                self.name,
                present.name,
                now.join(", "),
                then.join(", ")
            );
        }
        Ok(())
    }
}
