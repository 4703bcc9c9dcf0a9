//! CREATE INDEX.

use quoit_model::schema::IndexTarget;

use super::Parser;
use super::options::INDEX_OPTIONS;
use crate::ast::{CreateIndex, Definition, Edit, Options};
use crate::error::{Result, invalid};

const TARGETS: [(&str, IndexTarget); 4] = [
    ("KEYS", IndexTarget::Keys),
    ("VALUES", IndexTarget::Values),
    ("ENTRIES", IndexTarget::Entries),
    ("FULL", IndexTarget::Whole),
];

impl Parser<'_> {
    /// From the word after INDEX.
    pub(super) fn create_index(&mut self, is_custom: bool) -> Result<Definition> {
        let is_conditional = self.eat_phrase(&["IF", "NOT", "EXISTS"])?;
        let name = if self.at("ON") { None } else { Some(self.name()?) };
        self.expect("ON")?;
        let (table, targets) = (self.qualified_name()?, self.arguments(Self::index_target)?);
        let class = self.eat("USING").then(|| self.option_text()).transpose()?;
        let options = if self.eat("WITH") { self.options(INDEX_OPTIONS)? } else { Options::new() };
        let Ok([(column, target)]) = <[_; 1]>::try_from(targets) else {
            invalid!("an index is on exactly one column")
        };
        let index = CreateIndex { name, column, target, is_custom, class, options };
        Ok(Definition { name: table, is_conditional, edit: Edit::CreateIndex(index) })
    }

    fn index_target(&mut self) -> Result<(String, Option<IndexTarget>)> {
        let found = TARGETS.into_iter().find(|(word, _)| self.at(word) && self.sees(1, "("));
        let Some((word, target)) = found else { return Ok((self.name()?, None)) };
        self.eat_phrase(&[word, "("])?;
        let column = self.name()?;
        self.expect(")").map(|()| (column, Some(target)))
    }
}
