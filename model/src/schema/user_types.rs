//! User types. Whatever uses one holds a copy of it, so a change to one rewrites all its users.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::error::{Result, refuse};
use super::rules::check_type;
use super::{Keyspace, SchemaError, Table};
use crate::Generation;
use crate::value::{Field, Type, UserType};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TypeChange {
    Add {
        field: Field,
        if_not_exists: bool,
    },
    /// Each pair is an old name and a new one. They all take effect at once.
    Rename {
        names: Vec<(String, String)>,
        if_exists: bool,
    },
}

impl Keyspace {
    /// Its types, each after those that it uses.
    pub fn types_in_order(&self) -> Vec<&Arc<UserType>> {
        fn depth(kind: &Type) -> usize {
            1 + kind.parts().map(depth).max().unwrap_or(0)
        }
        let mut types = Vec::from_iter(self.types.values());
        types.sort_by_cached_key(|it| it.fields.iter().map(|field| depth(&field.kind)).max());
        types
    }

    pub(super) fn create_type(&mut self, definition: UserType, fresh: Generation) -> Result {
        if self.types.contains_key(&definition.name) {
            let UserType { keyspace, name, .. } = definition;
            return Err(SchemaError::TypeExists { keyspace, name });
        }
        self.type_generations.insert(definition.name.clone(), fresh);
        self.put_type(definition)
    }

    pub(super) fn alter_type(&mut self, name: &str, change: TypeChange) -> Result {
        let old = self.find_type(name)?.clone();
        let mut new = UserType::clone(&old);
        match change {
            TypeChange::Add { field, if_not_exists } => {
                match old.position(&field.name) {
                    Some(_) if if_not_exists => return Ok(()),
                    Some(_) => refuse!("type {name} already has a field {}", field.name),
                    None => self.check_extension(name, &field)?,
                }
                new.fields.push(field);
            }
            TypeChange::Rename { names, if_exists } => {
                for (from, to) in names {
                    match old.position(&from) {
                        Some(index) => new.fields[index].name = to,
                        None if if_exists => {}
                        None => {
                            let (keyspace, kind) = (self.name.clone(), name.into());
                            return Err(SchemaError::NoField { keyspace, kind, name: from });
                        }
                    }
                }
            }
        }
        let users = self.types_in_order().into_iter().filter(|other| type_uses(other, name));
        let users: Vec<_> = users.map(|user| UserType::clone(user)).collect();
        [new].into_iter().chain(users).try_for_each(|definition| self.put_type(definition))?;
        let tables = self.tables.values().filter(|table| table_uses(table, name));
        let tables: Vec<_> = tables.map(|table| Table::clone(table)).collect();
        tables.into_iter().try_for_each(|table| self.put_table(table))
    }

    fn check_extension(&self, name: &str, field: &Field) -> Result {
        if uses(&self.up_to_date(&field.kind)?, name) {
            refuse!("field {} would make type {name} contain itself", field.name);
        }
        // A key's token comes from its bytes, which a further null field would change.
        let is_keyed =
            |table: &&Arc<Table>| table.partition_key().iter().any(|it| uses(&it.kind, name));
        if let Some(table) = self.tables.values().find(is_keyed) {
            refuse!("type {name} is in the partition key of table {}, and cannot grow", table.name);
        }
        Ok(())
    }

    pub(super) fn drop_type(&mut self, name: &str) -> Result {
        self.find_type(name)?;
        if let Some(user) = self.types.values().find(|other| type_uses(other, name)) {
            refuse!("type {name} is still used by type {}", user.name);
        }
        if let Some(user) = self.tables.values().find(|table| table_uses(table, name)) {
            refuse!("type {name} is still used by table {}", user.name);
        }
        self.types.remove(name);
        self.type_generations.remove(name);
        Ok(())
    }

    fn find_type(&self, name: &str) -> Result<&Arc<UserType>> {
        let missing = || SchemaError::NoType { keyspace: self.name.clone(), name: name.into() };
        self.types.get(name).ok_or_else(missing)
    }

    fn put_type(&mut self, mut definition: UserType) -> Result {
        let mut names = BTreeSet::new();
        for Field { name, kind } in &mut definition.fields {
            if !names.insert(name.clone()) {
                refuse!("type {} would have two fields named {name}", definition.name);
            }
            if let Type::User { frozen: false, .. } = kind {
                refuse!("field {name} is of a user type, which must be frozen inside another");
            }
            *kind = self.up_to_date(kind)?;
        }
        let definition = Arc::new(definition);
        check_type(
            &definition.name,
            &Type::User { definition: definition.clone(), frozen: false },
        )?;
        self.types.insert(definition.name.clone(), definition);
        Ok(())
    }

    /// The type, with the user types in it as they are now.
    pub(super) fn up_to_date(&self, kind: &Type) -> Result<Type> {
        fn swap(kind: &Type, keyspace: &Keyspace) -> Type {
            let Type::User { definition, frozen } = kind else {
                return kind.map_parts(&|part| swap(part, keyspace));
            };
            let current = keyspace.types.get(&definition.name).unwrap_or(definition);
            Type::User { definition: current.clone(), frozen: *frozen }
        }
        let kind = swap(kind, self);
        kind.check_size().map_err(|error| SchemaError::Invalid(error.0))?;
        if kind.any(&|it| user_name(it).is_some_and(|name| !self.types.contains_key(name))) {
            refuse!("a user type in {kind} has just been dropped");
        }
        Ok(kind)
    }
}

/// The same values' type, with a tuple for each user type.
pub(super) fn as_tuples(kind: &Type) -> Type {
    match kind {
        Type::User { frozen: true, .. } => {
            Type::Tuple(kind.parts().map(|field| as_tuples(&field.freeze())).collect())
        }
        _ => kind.map_parts(&as_tuples),
    }
}

fn user_name(kind: &Type) -> Option<&str> {
    if let Type::User { definition, .. } = kind { Some(&definition.name) } else { None }
}

fn uses(kind: &Type, name: &str) -> bool {
    kind.any(&|part| user_name(part) == Some(name))
}

fn type_uses(definition: &UserType, name: &str) -> bool {
    definition.fields.iter().any(|field| uses(&field.kind, name))
}

fn table_uses(table: &Table, name: &str) -> bool {
    table.columns.iter().any(|column| uses(&column.kind, name))
}
