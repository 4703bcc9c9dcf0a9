//! CREATE, ALTER and DROP, as they were written.

use std::collections::BTreeMap;

use quoit_model::schema::{Hint, IndexTarget, Order};

use super::TypeName;
use crate::QualifiedName;

#[derive(Clone, Debug)]
pub(crate) struct Definition {
    /// A keyspace's own name has no keyspace. For CREATE INDEX, it is the table's.
    pub name: QualifiedName,
    /// `IF EXISTS` or `IF NOT EXISTS`
    pub is_conditional: bool,
    pub edit: Edit,
}

#[derive(Clone, Debug)]
pub(crate) enum Edit {
    CreateKeyspace(Options),
    AlterKeyspace(Options),
    DropKeyspace,
    CreateTable(CreateTable),
    AlterTable(Alteration),
    DropTable,
    Truncate,
    CreateIndex(CreateIndex),
    DropIndex,
    CreateType(Vec<Declaration>),
    AddField { field: Declaration, if_not_exists: bool },
    RenameFields { names: Vec<(String, String)>, if_exists: bool },
    DropType,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CreateTable {
    pub columns: Vec<Declaration>,
    /// Every one that was declared.
    pub primary_keys: Vec<PrimaryKey>,
    pub clustering_order: Vec<(String, Order)>,
    pub properties: Properties,
}

/// What follows a table's WITH.
#[derive(Clone, Debug, Default)]
pub(crate) struct Properties {
    pub options: Options,
    /// Each `FAMILY name = {...}`.
    pub families: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Clone, Debug)]
pub(crate) struct CreateIndex {
    pub name: Option<String>,
    pub column: String,
    pub target: Option<IndexTarget>,
    pub is_custom: bool,
    /// `USING`
    pub class: Option<String>,
    pub options: Options,
}

#[derive(Clone, Debug)]
pub(crate) enum Alteration {
    Add { columns: Vec<Declaration>, if_not_exists: bool },
    Drop { names: Vec<String>, if_exists: bool, timestamp: Option<i64> },
    Rename { names: Vec<(String, String)>, if_exists: bool },
    With(Properties),
}

/// A column, or a field of a type.
#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub name: String,
    pub kind: TypeName,
    pub is_static: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct PrimaryKey {
    pub partition: Vec<String>,
    pub clustering: Vec<String>,
}

/// Each has the shape that its name calls for, and a boolean is spelled `true` or `false`.
pub(crate) type Options = BTreeMap<String, Hint>;
