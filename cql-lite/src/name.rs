//! Names in statements.

/// A name that may say its keyspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QualifiedName {
    pub keyspace: Option<String>,
    pub name: String,
}

/// A name as a statement must spell it.
pub fn identifier(name: &str) -> String {
    quoit_model::value::quote_name(name).into_owned()
}
