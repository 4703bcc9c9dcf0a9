//! A recursive-descent parser. Each method reads the piece of grammar that it is named after.

mod backup;
mod condition;
mod cursor;
mod definition;
mod describe;
mod expression;
mod grant;
mod habits;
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

use quoit_model::Chore;

use crate::CqlError;
use crate::ast::{Body, Statement};
use crate::error::{Result, unsupported};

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
