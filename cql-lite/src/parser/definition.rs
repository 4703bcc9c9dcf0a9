//! CREATE and DROP, from their second word on.

use std::collections::BTreeMap;

use quoit_model::schema::Hint;

use super::Parser;
use crate::ast::{Body, ColumnDefinition, CreateKeyspace, CreateTable, Options, PrimaryKey};
use crate::error::{Result, unsupported};

pub(super) const MISSING_OBJECTS: &[(&str, &str)] = &[
    ("TYPE", "user-defined types"),
    ("INDEX", "indexes"),
    ("MATERIALIZED", "materialized views"),
    ("FUNCTION", "user-defined functions"),
    ("AGGREGATE", "user-defined aggregates"),
];

/// These are not described by their kind, so after DESCRIBE they are ordinary names.
const MISSING_DEFINITIONS: &[(&str, &str)] = &[
    ("CUSTOM", "indexes"),
    ("OR", "user-defined functions or aggregates"),
    ("TRIGGER", "triggers"),
    ("ROLE", "roles"),
    ("USER", "roles (USER)"),
    ("IDENTITY", "identities"),
];

/// Cassandra makes an unknown option, or one of the wrong shape, a syntax error.
#[derive(Clone, Copy)]
enum Shape {
    Text,
    Integer,
    Number,
    Boolean,
    Map,
}

fn keyspace_option(name: &str) -> Option<Shape> {
    match name {
        "replication" => Some(Shape::Map),
        "durable_writes" => Some(Shape::Boolean),
        _ => None,
    }
}

fn table_option(name: &str) -> Option<Shape> {
    Some(match name {
        "comment"
        | "id"
        | "speculative_retry"
        | "additional_write_policy"
        | "read_repair"
        | "memtable" => Shape::Text,
        "default_time_to_live" | "gc_grace_seconds" => Shape::Integer,
        "min_index_interval" | "max_index_interval" | "memtable_flush_period_in_ms" => {
            Shape::Integer
        }
        "bloom_filter_fp_chance" | "crc_check_chance" => Shape::Number,
        "cdc" | "allow_auto_snapshot" | "incremental_backups" => Shape::Boolean,
        "caching" | "compaction" | "compression" | "extensions" => Shape::Map,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Body> {
        let is_keyspace = self.keyspace_or_table()?;
        let if_not_exists = self.eat_phrase(&["IF", "NOT", "EXISTS"])?;
        if !is_keyspace {
            return self.create_table(if_not_exists).map(Body::CreateTable);
        }
        let (name, mut options) = (self.name()?, Options::new());
        self.expect("WITH")?;
        self.separated("AND", |parser| parser.option(&mut options, keyspace_option))?;
        Ok(Body::CreateKeyspace(CreateKeyspace { name, if_not_exists, options }))
    }

    pub(super) fn drop(&mut self) -> Result<Body> {
        let is_keyspace = self.keyspace_or_table()?;
        let if_exists = self.eat_phrase(&["IF", "EXISTS"])?;
        Ok(match is_keyspace {
            true => Body::DropKeyspace { name: self.name()?, if_exists },
            false => Body::DropTable { name: self.qualified_name()?, if_exists },
        })
    }

    /// True for a keyspace.
    fn keyspace_or_table(&mut self) -> Result<bool> {
        self.refuse(MISSING_OBJECTS)?;
        self.refuse(MISSING_DEFINITIONS)?;
        let is_keyspace = self.eat("KEYSPACE") || self.eat_synonym("SCHEMA");
        if is_keyspace || self.eat_table() { Ok(is_keyspace) } else { Err(self.unexpected()) }
    }

    fn create_table(&mut self, if_not_exists: bool) -> Result<CreateTable> {
        let mut table = CreateTable {
            name: self.qualified_name()?,
            if_not_exists,
            columns: Vec::new(),
            primary_keys: Vec::new(),
            clustering_order: Vec::new(),
            options: Options::new(),
        };
        self.parenthesized(|parser| parser.table_element(&mut table))?;
        if self.eat("WITH") {
            self.separated("AND", |parser| parser.table_property(&mut table))?;
        }
        Ok(table)
    }

    fn table_element(&mut self, table: &mut CreateTable) -> Result<()> {
        if self.at(")") && !table.columns.is_empty() {
            return Ok(());
        }
        if self.eat_phrase(&["PRIMARY", "KEY"])? {
            self.expect("(")?;
            let partition =
                if self.at("(") { self.parenthesized(Self::name)? } else { vec![self.name()?] };
            let clustering =
                if self.eat(",") { self.separated(",", Self::name)? } else { Vec::new() };
            table.primary_keys.push(PrimaryKey { partition, clustering });
            return self.expect(")");
        }
        let (name, kind, is_static) = (self.name()?, self.kind()?, self.eat("STATIC"));
        self.refuse(&[("MASKED", "masking")])?;
        if self.eat_phrase(&["PRIMARY", "KEY"])? {
            table
                .primary_keys
                .push(PrimaryKey { partition: vec![name.clone()], clustering: Vec::new() });
        }
        table.columns.push(ColumnDefinition { name, kind, is_static });
        Ok(())
    }

    fn table_property(&mut self, table: &mut CreateTable) -> Result<()> {
        self.refuse(&[
            ("COMPACT", "COMPACT STORAGE"),
            ("FAMILY", "families"),
            ("CONFLICT_RESOLUTION", "causal tables (conflict_resolution)"),
        ])?;
        if self.eat_phrase(&["CLUSTERING", "ORDER", "BY"])? {
            table.clustering_order.extend(self.parenthesized(Self::ordering)?);
            return Ok(());
        }
        self.option(&mut table.options, table_option)
    }

    fn option(&mut self, options: &mut Options, shape_of: fn(&str) -> Option<Shape>) -> Result<()> {
        let name = self.checked(Self::name, |name| match shape_of(name) {
            None => Some("a known option"),
            Some(_) => options.contains_key(name).then_some("an option not yet given"),
        })?;
        self.expect("=")?;
        let value = match shape_of(&name) {
            Some(Shape::Map) => Hint::Map(self.option_map()?),
            shape => Hint::Text(self.checked(Self::option_text, |text| match shape {
                Some(Shape::Integer) if text.parse::<i32>().is_err() => Some("a whole number"),
                Some(Shape::Number) if text.parse::<f64>().is_err() => Some("a number"),
                Some(Shape::Boolean) if truth_of(text).is_none() => Some("true or false"),
                _ => None,
            })?),
        };
        if name == "cdc" && matches!(&value, Hint::Text(text) if truth_of(text) == Some(true)) {
            return unsupported("change data capture (cdc)");
        }
        options.insert(name, value);
        Ok(())
    }

    fn option_map(&mut self) -> Result<BTreeMap<String, String>> {
        let mut map = BTreeMap::new();
        self.expect("{")?;
        if !self.at("}") {
            self.separated(",", |parser| {
                let is_new = |key: &String| map.contains_key(key).then_some("a key not yet given");
                let key = parser.checked(Self::option_text, is_new)?;
                parser.expect(":")?;
                Ok(map.insert(key, parser.option_text()?))
            })?;
        }
        self.expect("}").map(|()| map)
    }

    fn option_text(&mut self) -> Result<String> {
        self.optional_constant()
            .map(|constant| constant.text)
            .ok_or_else(|| self.missing("a constant"))
    }
}

fn truth_of(text: &str) -> Option<bool> {
    match &text.to_ascii_lowercase()[..] {
        "true" | "yes" | "1" => Some(true),
        "false" | "no" | "0" => Some(false),
        _ => None,
    }
}
