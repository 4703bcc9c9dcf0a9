//! A recursive-descent parser. Each method reads the piece of grammar that it is named after.

mod backup;
mod condition;
mod cursor;
mod definition;
mod expression;
mod grant;
mod hints;
mod index;
mod options;
mod relation;
mod ring_order;
mod role;
mod select;
mod types;
mod write;

use cursor::Parser;
pub(crate) use cursor::is_iso_duration;
pub use quoit_model::value::is_reserved;

use quoit_model::Chore;

use crate::ast::{Body, Statement};
use crate::error::{Result, unsupported};
use crate::{CqlError, Describe, DescribeTarget};

const MISSING_STATEMENTS: &[(&str, &str)] = &[("ADD", "identities")];

pub fn parse(text: &str) -> std::result::Result<Statement, CqlError> {
    let mut parser = Parser::new(text)?;
    let body = parser.body()?;
    while parser.eat(";") {}
    Ok(Statement { body, length: parser.length(), markers: parser.finish()? })
}

impl Parser<'_> {
    fn body(&mut self) -> Result<Body> {
        if let Some(backup) = self.optional_backup()? {
            return Ok(Body::Backup(backup));
        }
        if let Some(access) = self.optional_access()? {
            return Ok(Body::Access(access));
        }
        self.refuse(MISSING_STATEMENTS)?;
        if self.eat("SELECT") {
            self.select().map(Body::Select)
        } else if let Some(write) = self.optional_write()? {
            Ok(Body::Write(write))
        } else if self.eat("BEGIN") {
            self.batch().map(Body::Batch)
        } else if self.eat("USE") {
            self.name().map(Body::Use)
        } else if self.eat("CREATE") {
            self.create().map(Body::Define)
        } else if self.eat("ALTER") {
            match self.optional_ring_setting()? {
                Some(order) => Ok(Body::Ring(order)),
                None => self.alter().map(Body::Define),
            }
        } else if self.eat("DROP") {
            self.drop().map(Body::Define)
        } else if self.eat("TRUNCATE") {
            self.truncate().map(Body::Define)
        } else if self.eat("DESCRIBE") || self.eat_synonym("DESC") {
            self.describe().map(Body::Describe)
        } else if self.eat_synonym("INSPECT") {
            self.expect("SELECT")?;
            self.select().map(Body::Inspect)
        } else if self.eat("FLUSH") {
            self.maintain(Chore::Flush)
        } else if self.eat("COMPACT") {
            self.maintain(Chore::Compact)
        } else if self.eat("VERIFY") {
            self.maintain(Chore::Verify)
        } else if self.eat("REPAIR") {
            self.maintain(Chore::Repair)
        } else if let Some(order) = self.optional_ring_order()? {
            Ok(Body::Ring(order))
        } else {
            Err(self.missing_statement())
        }
    }

    fn maintain(&mut self, chore: Chore) -> Result<Body> {
        let keyspace = self.optional_name();
        let table = if keyspace.is_some() && self.eat(".") { Some(self.name()?) } else { None };
        Ok(Body::Maintain { chore, keyspace, table })
    }

    fn describe(&mut self) -> Result<Describe> {
        self.refuse(definition::MISSING_OBJECTS)?;
        let target = if self.eat("CLUSTER") {
            DescribeTarget::Cluster
        } else if self.at("SCHEMA") || self.at("FULL") {
            let full = self.eat("FULL");
            self.expect("SCHEMA")?;
            DescribeTarget::Schema { full }
        } else if self.eat("KEYSPACES") {
            DescribeTarget::Keyspaces
        } else if self.at("KEYSPACE") || self.at("ONLY") {
            let only = self.eat("ONLY");
            self.expect("KEYSPACE")?;
            DescribeTarget::Keyspace { name: self.optional_name(), only }
        } else if self.eat("TABLES") || self.eat_synonym("COLUMNFAMILIES") {
            DescribeTarget::Tables
        } else if self.eat_table() {
            DescribeTarget::Table(self.qualified_name()?)
        } else if self.eat("INDEX") {
            DescribeTarget::Index(self.qualified_name()?)
        } else if self.eat("TYPE") {
            DescribeTarget::Type(self.qualified_name()?)
        } else if self.eat("TYPES") {
            DescribeTarget::Types
        } else if self.eat("FUNCTIONS") {
            DescribeTarget::Functions
        } else if self.eat("AGGREGATES") {
            DescribeTarget::Aggregates
        } else {
            DescribeTarget::Named(self.qualified_name()?)
        };
        Ok(Describe { target, internals: self.eat_phrase(&["WITH", "INTERNALS"])? })
    }

    fn eat_table(&mut self) -> bool {
        self.eat("TABLE") || self.eat_synonym("COLUMNFAMILY")
    }

    /// Refuses the feature that the next token starts, if it is one of these.
    fn refuse(&self, features: &[(&str, &str)]) -> Result<()> {
        features
            .iter()
            .find(|(start, _)| self.at(start))
            .map_or(Ok(()), |(_, feature)| unsupported(feature))
    }
}
