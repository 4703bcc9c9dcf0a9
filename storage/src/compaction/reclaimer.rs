//! Works out, partition by partition, what a merge of some layers may let go of.

use quoit_model::data::{CLOCK_SKEW_SECONDS, Reclaim, Trim};
use quoit_model::key::KeyRange;
use quoit_model::{Generation, Token};
use quoit_platform::Wait;

use crate::Layout;
use crate::engine::Engine;
use crate::error::Result;
use crate::sstable::Access;
use crate::version::Version;

pub struct Reclaimer<'a> {
    engine: &'a Engine,
    version: &'a Version,
    generation: Generation,
    inputs: &'a [u64],
    token: Option<Token>,
    reclaim: Reclaim,
}

impl<'a> Reclaimer<'a> {
    pub fn new(
        engine: &'a Engine,
        version: &'a Version,
        generation: Generation,
        inputs: &'a [u64],
    ) -> Self {
        let mut layers =
            version.layers(generation).iter().filter(|layer| inputs.contains(&layer.id));
        let is_mortal = layers.any(|layer| layer.contents().is_mortal);
        // Files on their way in may have anything that a tombstone covers.
        let may_purge = is_mortal && !engine.ingests.has_open(generation);
        let reclaim = Reclaim {
            // Behind every reader, so that compaction changes no answer.
            expired_by: engine.platform.clock.unix_seconds().saturating_sub(2 * CLOCK_SKEW_SECONDS),
            horizon: if may_purge { engine.retention.load().horizon(generation) } else { 0 },
            oldest_elsewhere: i64::MIN,
        };
        Self { engine, version, generation, inputs, token: None, reclaim }
    }

    /// The stage that applies what [`Self::at`] gives, and lets go of trimmed versions too.
    pub fn trim<'l>(&self, layout: &'l Layout) -> Trim<'l> {
        Trim::new(&layout.families, self.reclaim.expired_by)
    }

    #[inline]
    pub fn at(&mut self, token: Token) -> Result<Reclaim> {
        if self.reclaim.horizon > 0 && self.token.replace(token) != Some(token) {
            self.reclaim.oldest_elsewhere = self.oldest_elsewhere(token)?;
        }
        Ok(self.reclaim)
    }

    /// A tombstone must stay while any other holder of its partition may have what it covers.
    fn oldest_elsewhere(&self, token: Token) -> Result<i64> {
        let in_memory =
            self.version.memtables().filter(|it| it.partition(self.generation, token).is_some());
        let mut oldest =
            in_memory.map(|memtable| memtable.oldest_timestamp()).min().unwrap_or(i64::MAX);
        let (range, access) =
            (KeyRange::tokens(token, token), Access::Cached(&self.engine.cache, Wait::Allowed));
        let others =
            self.version.layers(self.generation).iter().filter(|it| !self.inputs.contains(&it.id));
        for file in others.filter_map(|layer| layer.file_for(token)) {
            if file.info.contents.oldest < oldest && file.may_hold(&range, access)? {
                oldest = file.info.contents.oldest;
            }
        }
        Ok(oldest)
    }
}
