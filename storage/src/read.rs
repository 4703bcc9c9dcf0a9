//! A read: from the cache of rows if that has the partition, and otherwise from all its sources.

use quoit_model::data::{Answer, ReadRequest};
use quoit_model::key::token_of;
use quoit_platform::Wait;

use crate::engine::Engine;
use crate::error::Result;
use crate::memtable::Partition;
use crate::sources::{PartitionSources, TableSources};
use crate::sstable::Access;
use crate::version::Version;

impl Engine {
    #[inline]
    pub fn read(&self, request: &ReadRequest, wait: Wait) -> Result<Answer> {
        let mut answer = self.read_stored(request, wait)?;
        // Otherwise read repair would write them back to the replicas that are rid of them.
        let retention = self.retention.load();
        let dropped = &retention.layout(request.generation).dropped;
        answer.runs.iter_mut().for_each(|run| dropped.remove_from(run));
        Ok(answer)
    }

    #[inline]
    fn read_stored(&self, request: &ReadRequest, wait: Wait) -> Result<Answer> {
        let (version, access) = (self.version.load(), Access::Cached(&self.cache, wait));
        let clock = || self.platform.clock.unix_seconds();
        let tree = |range| Some((range, version.trees.get(&request.generation)?));
        let Some((range, tree)) = request.all_rows_of_a_partition().and_then(tree) else {
            return version.read(request, clock, access);
        };
        let token = token_of(&range.start);
        let copies = version.copies(request.generation, token);
        let mut sources = PartitionSources { copies, layers: &[], token, focus: None, access };
        match self.rows.get(tree, range) {
            Some(rows) if sources.copies.is_empty() && request.takes_as_it_is(&rows) => {
                Ok(Answer { runs: [rows].into(), cut: None })
            }
            Some(rows) => {
                sources.copies.push(Partition::new(rows));
                request.answer(clock, &sources)
            }
            None => {
                sources.layers = &tree.layers;
                let answer = request.answer(clock, &sources)?;
                if let ([rows], None) = (&answer.runs[..], &answer.cut) {
                    self.offer_rows(&version, tree, token, rows);
                }
                Ok(answer)
            }
        }
    }
}

impl Version {
    pub fn read(
        &self,
        request: &ReadRequest,
        clock: impl Fn() -> u32,
        access: Access<'_>,
    ) -> Result<Answer> {
        let (generation, focus) = (request.generation, request.focus.as_deref());
        let Some(token) = request.single_token() else {
            return request
                .answer(clock, &TableSources { version: self, generation, focus, access });
        };
        let (copies, layers) = (self.copies(generation, token), self.layers(generation));
        request.answer(clock, &PartitionSources { copies, layers, token, focus, access })
    }
}
