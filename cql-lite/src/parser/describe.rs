//! DESCRIBE, from its second word on.

use super::Parser;
use super::definition::MISSING_OBJECTS;
use crate::error::Result;
use crate::{Describe, DescribeTarget};

impl Parser<'_> {
    pub(super) fn describe(&mut self) -> Result<Describe> {
        self.refuse(MISSING_OBJECTS)?;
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
}
