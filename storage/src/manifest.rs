//! Which files hold the node's data. Whatever it does not name is left over from a crash.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use quoit_model::schema::ColumnId;
use quoit_model::{Generation, Token};
use quoit_platform::FileFormat;
use serde::{Deserialize, Serialize};

use crate::TokenRanges;
use crate::directory::Directory;
use crate::error::Result;
use crate::layout::Group;
use crate::sstable::{FileInfo, SsTable};
use crate::tree::{Layer, Tree};
use crate::version::Trees;

const FORMAT: FileFormat = FileFormat { name: "manifest", magic: *b"QUOITMAN", version: 2 };

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The log segments to replay. All that earlier ones hold, for any table, is in SSTables.
    pub segments: Range<u64>,
    tables: Vec<(Generation, Vec<LayerRecord>)>,
}

#[derive(Serialize, Deserialize)]
struct LayerRecord {
    id: u64,
    group: Group,
    families: BTreeSet<ColumnId>,
    start: Token,
    /// Each with the ranges that have been dropped from it.
    files: Vec<(FileInfo, TokenRanges)>,
}

impl Manifest {
    pub fn of(segments: Range<u64>, trees: &Trees) -> Self {
        let record = |layer: &Layer| LayerRecord {
            id: layer.id,
            group: layer.group.clone(),
            families: layer.families.clone(),
            start: layer.start,
            files: layer.files.iter().map(|file| (file.info, file.dropped.clone())).collect(),
        };
        let tables = trees
            .iter()
            .map(|(&generation, tree)| (generation, tree.layers.iter().map(record).collect()));
        Self { segments, tables: tables.collect() }
    }

    pub fn load(directory: &Directory) -> Result<Option<Self>> {
        Ok(FORMAT.load(&*directory.files, &directory.manifest_path())?)
    }

    pub fn save(&self, directory: &Directory) -> Result<()> {
        Ok(FORMAT.save(&*directory.files, &directory.manifest_path(), self)?)
    }

    pub fn open_trees(&self, directory: &Directory) -> Result<Trees> {
        let layer = |record: &LayerRecord| {
            let files = record.files.iter().map(|(info, dropped)| {
                Ok(Arc::new(SsTable::open(directory, *info)?.hiding(dropped.clone())))
            });
            Ok(Layer {
                id: record.id,
                group: record.group.clone(),
                families: record.families.clone(),
                start: record.start,
                files: files.collect::<Result<_>>()?,
            })
        };
        let tree = |(generation, layers): &(Generation, Vec<LayerRecord>)| {
            Ok((
                *generation,
                Arc::new(Tree {
                    layers: layers.iter().map(layer).collect::<Result<_>>()?,
                    ..Tree::default()
                }),
            ))
        };
        self.tables.iter().map(tree).collect()
    }
}
