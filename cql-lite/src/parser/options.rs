//! The options of keyspaces and tables. As in Cassandra, an unknown one, or one of the wrong shape,
//! is a syntax error.

use std::collections::BTreeMap;

use quoit_model::schema::Hint;

use super::Parser;
use crate::ast::{Options, Properties};
use crate::error::{Result, unsupported};
use crate::{CqlError, did_you_mean};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Text,
    Integer,
    Number,
    Boolean,
    Map,
    /// A map that was once a word.
    MapOrText,
}

pub(super) type Shapes = [(&'static str, Shape)];

pub(super) const KEYSPACE_OPTIONS: &Shapes = &[
    ("durable_writes", Shape::Boolean),
    ("replication", Shape::Map),
    ("sloppy_quorum", Shape::Boolean),
];

pub(super) const INDEX_OPTIONS: &Shapes = &[("options", Shape::Map)];

const TABLE_OPTIONS: &Shapes = &[
    ("additional_write_policy", Shape::Text),
    ("allow_auto_snapshot", Shape::Boolean),
    ("bloom_filter_fp_chance", Shape::Number),
    ("caching", Shape::MapOrText),
    ("cdc", Shape::Boolean),
    ("comment", Shape::Text),
    ("compaction", Shape::Map),
    ("compression", Shape::Map),
    ("conflict_resolution", Shape::Text),
    ("crc_check_chance", Shape::Number),
    ("default_time_to_live", Shape::Integer),
    ("extensions", Shape::Map),
    ("gc_grace_seconds", Shape::Integer),
    ("id", Shape::Text),
    ("incremental_backups", Shape::Boolean),
    ("max_index_interval", Shape::Integer),
    ("memtable", Shape::Text),
    ("memtable_flush_period_in_ms", Shape::Integer),
    ("min_index_interval", Shape::Integer),
    ("read_repair", Shape::Text),
    ("speculative_retry", Shape::Text),
    ("sync", Shape::Text),
    // Those of earlier versions of Cassandra.
    ("dclocal_read_repair_chance", Shape::Number),
    ("index_interval", Shape::Integer),
    ("populate_io_cache_on_flush", Shape::Boolean),
    ("read_repair_chance", Shape::Number),
    ("replicate_on_write", Shape::Boolean),
];

impl Parser<'_> {
    pub(super) fn options(&mut self, shapes: &Shapes) -> Result<Options> {
        let mut options = Options::new();
        self.separated("AND", |parser| parser.option(&mut options, shapes))?;
        Ok(options)
    }

    /// An option of a table, or all those of one of its families.
    pub(super) fn property(
        &mut self,
        Properties { options, families }: &mut Properties,
    ) -> Result<()> {
        if !self.eat_synonym("FAMILY") {
            return self.option(options, TABLE_OPTIONS);
        }
        let is_new =
            |name: &String| families.contains_key(name).then_some("a family not yet given");
        let name = self.checked(Self::name, is_new)?;
        self.expect("=")?;
        families.insert(name, self.option_map()?);
        Ok(())
    }

    fn option(&mut self, options: &mut Options, shapes: &Shapes) -> Result<()> {
        let shape_of = |name: &str| Some(shapes.iter().find(|(known, _)| *known == name)?.1);
        let written = self.peek(0).1.to_ascii_lowercase();
        let name = self.checked(Self::name, |name| match shape_of(name) {
            None => Some("a known option"),
            Some(_) => options.contains_key(name).then_some("an option not yet given"),
        });
        let name = name.map_err(|mut error| {
            if let (CqlError::Syntax(error), None) = (&mut error, shape_of(&written)) {
                error.found += &did_you_mean(&written, shapes.iter().map(|(known, _)| known));
            }
            error
        })?;
        self.expect("=")?;
        let value = match shape_of(&name) {
            Some(Shape::Map) => Hint::Map(self.option_map()?),
            Some(Shape::MapOrText) if self.at("{") => Hint::Map(self.option_map()?),
            Some(Shape::Boolean) => Hint::Text(self.option_truth()?.to_string()),
            shape => Hint::Text(self.checked(Self::option_text, |text| match shape {
                Some(Shape::Integer) if text.parse::<i32>().is_err() => Some("a whole number"),
                Some(Shape::Number) if text.parse::<f64>().is_err() => Some("a number"),
                _ => None,
            })?),
        };
        if name == "cdc" && value == Hint::Text("true".into()) {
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

    fn option_truth(&mut self) -> Result<bool> {
        let truth = |parser: &mut Self| {
            Ok(match &parser.option_text()?.to_ascii_lowercase()[..] {
                "true" | "yes" | "1" => Some(true),
                "false" | "no" | "0" => Some(false),
                _ => None,
            })
        };
        Ok(self.checked(truth, |truth| truth.is_none().then_some("true or false"))? == Some(true))
    }

    pub(super) fn option_text(&mut self) -> Result<String> {
        self.optional_constant()
            .map(|constant| constant.text)
            .ok_or_else(|| self.missing("a constant"))
    }
}
