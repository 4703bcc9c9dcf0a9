//! Writes a table's ascending entries to new files, one for each group that has any.

use std::collections::BTreeSet;
use std::sync::Arc;

use quoit_model::Token;
use quoit_model::data::{Entry, family_of};
use quoit_model::key::token_of;
use quoit_model::schema::{ColumnId, Compression};

use crate::directory::FileKind;
use crate::engine::Engine;
use crate::error::Result;
use crate::layout::{Group, Layout};
use crate::sstable::{SsTable, SsTableWriter};

/// A file that is not yet in the manifest.
#[derive(Clone)]
pub struct Written {
    pub group: Group,
    pub families: BTreeSet<ColumnId>,
    pub file: Arc<SsTable>,
}

impl Written {
    pub fn discard(&self, engine: &Engine) {
        engine.directory.discard(FileKind::SsTable, self.file.info.number);
    }
}

/// Dropping it removes the files that are unfinished.
pub struct Output<'a> {
    engine: &'a Engine,
    layout: &'a Layout,
    default_compression: Option<Compression>,
    open: Vec<OpenFile>,
    last_token: Token,
}

struct OpenFile {
    group: Group,
    families: BTreeSet<ColumnId>,
    writer: SsTableWriter,
}

impl<'a> Output<'a> {
    pub fn new(engine: &'a Engine, layout: &'a Layout) -> Self {
        Self { engine, layout, default_compression: None, open: Vec::new(), last_token: Token::MIN }
    }

    /// For the groups that name no compression.
    pub fn compressing(self, default_compression: Option<Compression>) -> Self {
        Self { default_compression, ..self }
    }

    /// Whether the files should end before an entry with this token.
    #[inline]
    pub fn ends_before(&self, token: Token) -> bool {
        let size = || self.open.iter().map(|file| file.writer.size()).sum::<u64>();
        token != self.last_token && !self.open.is_empty() && size() >= self.engine.config.file_bytes
    }

    #[inline]
    pub fn push(&mut self, entry: Entry<'_>) -> Result<()> {
        self.engine.check_running()?;
        self.last_token = token_of(entry.key);
        let family = family_of(&entry);
        let group = family.and_then(|it| self.layout.group_of(it)).unwrap_or(&Group::OWN);
        let file = match self.open.iter().position(|file| file.group == *group) {
            Some(index) => &mut self.open[index],
            None => self.start(group)?,
        };
        file.families.extend(family);
        file.writer.push(entry)
    }

    fn start(&mut self, group: &Group) -> Result<&mut OpenFile> {
        let Engine { directory, config, .. } = self.engine;
        let number = self.engine.new_file_number();
        let compression = group.compression.or(self.default_compression);
        let writer = SsTableWriter::create(directory, number, config.block_bytes, compression)?;
        let index = self.open.len();
        self.open.push(OpenFile { group: group.clone(), families: BTreeSet::new(), writer });
        Ok(&mut self.open[index])
    }

    /// Completes the files so far: all of them, or none. Further entries start new ones.
    pub fn finish(&mut self) -> Result<Vec<Written>> {
        let (engine, mut written) = (self.engine, Vec::new());
        let outcome = self.open.drain(..).try_for_each(|OpenFile { group, families, writer }| {
            let info = writer.finish(engine.new_file_id())?;
            let file = SsTable::open(&engine.directory, info)
                .inspect_err(|_| engine.directory.discard(FileKind::SsTable, info.number))?;
            written.push(Written { group, families, file: Arc::new(file) });
            Ok(())
        });
        outcome.inspect_err(|_| written.iter().for_each(|it| it.discard(engine))).map(|()| written)
    }
}
