//! Names of keyspaces and tables, as a command line gives them.

use anyhow::{Result, ensure};

/// As in CQL, a name keeps its case only in double quotes.
pub fn fold_name(name: &str) -> Result<String> {
    let name = match name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(quoted) => quoted.replace("\"\"", "\""),
        None => name.to_lowercase(),
    };
    ensure!(!name.is_empty(), "a name is empty");
    Ok(name)
}

/// Quotes a keyspace, or one with its table, so that whatever they hold stays a name.
pub fn quote_scope(scope: &str) -> Result<String> {
    let quote = |name| Ok(format!("\"{}\"", fold_name(name)?.replace('"', "\"\"")));
    let names = scope.splitn(2, '.').map(quote);
    Ok(names.collect::<Result<Vec<_>>>()?.join("."))
}

pub fn quote_keyspace(name: &str) -> Result<String> {
    ensure!(!name.contains('.'), "that is a table's name, not a keyspace's");
    quote_scope(name)
}

pub fn quote_table(name: &str) -> Result<String> {
    ensure!(name.contains('.'), "name its keyspace too");
    quote_scope(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_fold_as_in_cql_and_stay_names() {
        assert_eq!(quote_scope("Shop.Orders").unwrap(), r#""shop"."orders""#);
        assert_eq!(quote_scope(r#"shop."Orders""#).unwrap(), r#""shop"."Orders""#);
        assert_eq!(quote_scope(r#"a"; b"#).unwrap(), r#""a""; b""#);
        assert!(quote_scope("").is_err());
        assert!(quote_scope("shop.").is_err());
    }
}
