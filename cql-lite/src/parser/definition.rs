//! CREATE, ALTER and DROP, from their second word on.

use quoit_model::value::is_reserved_for_types;

use super::Parser;
use super::options::KEYSPACE_OPTIONS;
use crate::QualifiedName;
use crate::ast::{Alteration, CreateTable, Declaration, Definition, Edit, PrimaryKey, Properties};
use crate::error::{Result, invalid, unsupported};

pub(super) const MISSING_OBJECTS: &[(&str, &str)] = &[
    ("MATERIALIZED", "materialized views"),
    ("FUNCTION", "user-defined functions"),
    ("AGGREGATE", "user-defined aggregates"),
];

/// These are not described by their kind, so after DESCRIBE they are ordinary names.
const MISSING_DEFINITIONS: &[(&str, &str)] = &[("TRIGGER", "triggers"), ("IDENTITY", "identities")];

const COMPACT_STORAGE: &[(&str, &str)] = &[("COMPACT", "COMPACT STORAGE")];

#[derive(Clone, Copy)]
enum Object {
    Keyspace,
    Table,
    Type,
}

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Definition> {
        if self.eat_synonym("OR") {
            self.expect("REPLACE")?;
            self.refuse(&MISSING_OBJECTS[1..])?;
            return Err(self.missing("FUNCTION or AGGREGATE"));
        }
        let is_custom = self.at("CUSTOM");
        if self.eat_phrase(&["CUSTOM", "INDEX"])? || self.eat("INDEX") {
            return self.create_index(is_custom);
        }
        self.definition(&["IF", "NOT", "EXISTS"], |parser, object| match object {
            Object::Keyspace => {
                parser.expect("WITH")?;
                parser.options(KEYSPACE_OPTIONS).map(Edit::CreateKeyspace)
            }
            Object::Table => parser.create_table().map(Edit::CreateTable),
            Object::Type => parser.elements(Self::field).map(Edit::CreateType),
        })
    }

    pub(super) fn alter(&mut self) -> Result<Definition> {
        self.definition(&["IF", "EXISTS"], |parser, object| match object {
            Object::Keyspace => {
                parser.expect("WITH")?;
                parser.options(KEYSPACE_OPTIONS).map(Edit::AlterKeyspace)
            }
            Object::Table => parser.alter_table().map(Edit::AlterTable),
            Object::Type => parser.alter_type(),
        })
    }

    pub(super) fn drop(&mut self) -> Result<Definition> {
        if self.eat("INDEX") {
            let is_conditional = self.eat_phrase(&["IF", "EXISTS"])?;
            return Ok(Definition {
                name: self.qualified_name()?,
                is_conditional,
                edit: Edit::DropIndex,
            });
        }
        self.definition(&["IF", "EXISTS"], |_, object| {
            Ok(match object {
                Object::Keyspace => Edit::DropKeyspace,
                Object::Table => Edit::DropTable,
                Object::Type => Edit::DropType,
            })
        })
    }

    pub(super) fn truncate(&mut self) -> Result<Definition> {
        self.eat_table();
        Ok(Definition { name: self.qualified_name()?, is_conditional: false, edit: Edit::Truncate })
    }

    /// The kind of object, the condition and the name, and then whatever `rest` reads.
    fn definition(
        &mut self,
        condition: &[&'static str],
        rest: impl FnOnce(&mut Self, Object) -> Result<Edit>,
    ) -> Result<Definition> {
        self.refuse(MISSING_OBJECTS)?;
        self.refuse(MISSING_DEFINITIONS)?;
        let object = if self.eat("KEYSPACE") || self.eat_synonym("SCHEMA") {
            Object::Keyspace
        } else if self.eat_table() {
            Object::Table
        } else {
            self.expect("TYPE").map(|()| Object::Type)?
        };
        let is_conditional = self.eat_phrase(condition)?;
        let name = match object {
            Object::Keyspace => QualifiedName { keyspace: None, name: self.name()? },
            Object::Table => self.qualified_name()?,
            Object::Type => self.user_type_name()?,
        };
        Ok(Definition { name, is_conditional, edit: rest(self, object)? })
    }

    fn user_type_name(&mut self) -> Result<QualifiedName> {
        let written = self.peek(if self.sees(1, ".") { 2 } else { 0 }).1.to_ascii_lowercase();
        let is_taken = is_reserved_for_types(&written);
        self.checked(Self::qualified_name, |_| {
            is_taken.then_some("a name that no built-in type has")
        })
    }

    /// One or more items in parentheses, of which the last may have a comma after it too.
    fn elements<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let mut items = vec![item(self)?];
        while self.eat(",") {
            if !self.at(")") && !self.at(",") {
                items.push(item(self)?);
            }
        }
        self.expect(")").map(|()| items)
    }

    fn field(&mut self) -> Result<Declaration> {
        Ok(Declaration { name: self.name()?, kind: self.kind()?, is_static: false })
    }

    fn column(&mut self) -> Result<Declaration> {
        let field = self.field()?;
        let is_static = self.eat("STATIC");
        self.refuse(&[("MASKED", "masking")]).map(|()| Declaration { is_static, ..field })
    }

    fn create_table(&mut self) -> Result<CreateTable> {
        let mut table = CreateTable::default();
        self.elements(|parser| parser.table_element(&mut table))?;
        if self.eat("WITH") {
            self.separated("AND", |parser| parser.table_property(&mut table))?;
        }
        Ok(table)
    }

    fn table_element(&mut self, table: &mut CreateTable) -> Result<()> {
        if self.eat_phrase(&["PRIMARY", "KEY"])? {
            self.expect("(")?;
            let partition =
                if self.at("(") { self.parenthesized(Self::name)? } else { vec![self.name()?] };
            let clustering =
                if self.eat(",") { self.separated(",", Self::name)? } else { Vec::new() };
            table.primary_keys.push(PrimaryKey { partition, clustering });
            return self.expect(")");
        }
        let column = self.column()?;
        if self.eat_phrase(&["PRIMARY", "KEY"])? {
            let partition = vec![column.name.clone()];
            table.primary_keys.push(PrimaryKey { partition, clustering: Vec::new() });
        }
        table.columns.push(column);
        Ok(())
    }

    fn table_property(&mut self, table: &mut CreateTable) -> Result<()> {
        self.refuse(COMPACT_STORAGE)?;
        if self.eat_phrase(&["CLUSTERING", "ORDER", "BY"])? {
            table.clustering_order.extend(self.parenthesized(Self::ordering)?);
            return Ok(());
        }
        self.property(&mut table.properties)
    }

    fn alter_table(&mut self) -> Result<Alteration> {
        if self.eat("ADD") {
            self.refuse_column_before_declaration()?;
            let if_not_exists = self.eat_phrase(&["IF", "NOT", "EXISTS"])?;
            Ok(Alteration::Add { columns: self.one_or_more(Self::column)?, if_not_exists })
        } else if self.eat("DROP") {
            self.refuse_column_before_name()?;
            if self.sees(1, "STORAGE") {
                self.refuse(COMPACT_STORAGE)?;
            }
            let if_exists = self.eat_phrase(&["IF", "EXISTS"])?;
            let names = self.one_or_more(Self::name)?;
            Ok(Alteration::Drop { names, if_exists, timestamp: self.drop_timestamp()? })
        } else if self.eat("RENAME") {
            self.refuse_column_before_name()?;
            let if_exists = self.eat_phrase(&["IF", "EXISTS"])?;
            Ok(Alteration::Rename { names: self.renamings()?, if_exists })
        } else if self.eat_synonym("ALTER") {
            self.retyping("column")
        } else {
            self.expect("WITH")?;
            let mut properties = Properties::default();
            self.separated("AND", |parser| parser.property(&mut properties))?;
            Ok(Alteration::With(properties))
        }
    }

    fn alter_type(&mut self) -> Result<Edit> {
        if self.eat("ADD") {
            let if_not_exists = self.eat_phrase(&["IF", "NOT", "EXISTS"])?;
            Ok(Edit::AddField { field: self.field()?, if_not_exists })
        } else if self.eat_synonym("ALTER") {
            self.retyping("field")
        } else {
            self.expect("RENAME")?;
            let if_exists = self.eat_phrase(&["IF", "EXISTS"])?;
            Ok(Edit::RenameFields { names: self.renamings()?, if_exists })
        }
    }

    /// Cassandra reads `ALTER name TYPE type`, only to refuse it.
    fn retyping<T>(&mut self, what: &str) -> Result<T> {
        self.eat_phrase(&["IF", "EXISTS"])?;
        let name = self.name()?;
        if self.at("MASKED") || self.at("DROP") {
            return unsupported("masking");
        }
        self.expect("TYPE")?;
        self.kind()?;
        invalid!("the type of {what} {name} cannot be changed")
    }

    fn one_or_more<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.at("(") { self.parenthesized(item) } else { Ok(vec![item(self)?]) }
    }

    fn renamings(&mut self) -> Result<Vec<(String, String)>> {
        self.separated("AND", |parser| {
            let old = parser.name()?;
            parser.expect("TO")?;
            Ok((old, parser.name()?))
        })
    }

    fn drop_timestamp(&mut self) -> Result<Option<i64>> {
        if !self.eat_phrase(&["USING", "TIMESTAMP"])? {
            return Ok(None);
        }
        let number = |parser: &mut Self| Ok(parser.option_text()?.parse().ok());
        self.checked(number, |number| number.is_none().then_some("a whole number"))
    }
}
