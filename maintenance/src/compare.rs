//! Compares stretches of this node's data with a peer's, and brings over the rows that differ.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use quoit_model::data::{CLOCK_SKEW_SECONDS, Mutation, Run, difference, merge_runs};
use quoit_model::key::KeyRange;
use quoit_model::{Generation, NodeId};
use quoit_replica::message::{Purpose, Reply};
use quoit_storage::ExcerptOptions;

use crate::Maintenance;
use crate::error::{Error, Result};
use crate::message::{Request, Stretch, Summary, Verdict};

/// One fingerprint stands for about this many rows, until it is found to differ.
const PIECE_ENTRIES: usize = 128;
/// For a piece of no more, naming each row costs less than asking twice.
const FEW_ENTRIES: usize = 4;
pub const BATCH_PIECES: usize = 1024;
const BATCH_BYTES: usize = 2 << 20;
/// What a piece counts as besides its rows, so that empty ones are not free.
const PIECE_BYTES: usize = 256;
const WRITE_TIMEOUT: Duration = Duration::from_secs(10);

/// A short stretch, and what this node has in it.
pub struct Piece {
    pub generation: Generation,
    pub range: KeyRange,
    pub own: Run,
    /// See [`quoit_storage::Excerpt::damage`].
    pub damage: Option<i64>,
    is_detailed: bool,
}

impl Maintenance {
    pub(crate) fn excerpt_options(&self) -> ExcerptOptions {
        let expired_by = self.now().saturating_sub(CLOCK_SKEW_SECONDS);
        ExcerptOptions { entries: PIECE_ENTRIES, expired_by, may_use_cache: true }
    }

    /// Takes about `budget` bytes' worth from the front of `rest`, and returns how much that was.
    /// This node then holds all that the peer had there. After an error, `rest` means nothing.
    pub(crate) async fn compare_some(
        self: &Arc<Self>,
        peer: NodeId,
        rest: &mut VecDeque<Stretch>,
        budget: usize,
    ) -> Result<usize> {
        let (settled, options) = (self.replica.marks().settled, self.excerpt_options());
        let mut work = std::mem::take(rest);
        let read = move |this: &Self| {
            Ok::<_, Error>((this.read_pieces(&mut work, options, budget)?, work))
        };
        let ((mut pieces, size), work) = self.blocking(read).await?;
        *rest = work;

        while !pieces.is_empty() {
            let copies =
                pieces.iter().map(|it| ((it.generation, it.range.clone()), self.summary(it)));
            let request =
                Request::Compare { expired_by: options.expired_by, copies: copies.collect() };
            let verdicts: Vec<Verdict> = self.call(peer, request).await?;
            let (unanswered, mut repairs) =
                (pieces.split_off(verdicts.len().min(pieces.len())), Vec::new());
            for (mut piece, verdict) in
                std::mem::replace(&mut pieces, unanswered).into_iter().zip(verdicts)
            {
                match verdict {
                    Verdict::Extra { run, cut, is_damaged } => {
                        if is_damaged {
                            let mut progress = self.progress.lock();
                            progress.of(peer).note_withheld(piece.generation, &piece.range);
                        }
                        repairs.push((piece.generation, piece.lacking(&run)));
                        let Some(cut) = cut else { continue };
                        piece.range.start = cut;
                        piece.own = merge_runs([&piece.own], &piece.range);
                    }
                    Verdict::Differs => piece.is_detailed = true,
                    Verdict::Same => continue,
                }
                pieces.push(piece);
            }
            self.write_repairs(repairs, settled).await?;
        }
        Ok(size)
    }

    /// Also returns what the pieces count as, in bytes. It waits for the disk.
    pub(crate) fn read_pieces(
        &self,
        rest: &mut VecDeque<Stretch>,
        options: ExcerptOptions,
        budget: usize,
    ) -> Result<(Vec<Piece>, usize)> {
        let (mut pieces, mut size) = (Vec::new(), 0);
        while size < budget.min(BATCH_BYTES)
            && pieces.len() < BATCH_PIECES
            && let Some((generation, mut range)) = rest.pop_front()
        {
            let own = self.storage().excerpt(generation, &range, options)?;
            if let Some(cut) = own.cut {
                let end = std::mem::replace(&mut range.end, cut.clone());
                rest.push_front((generation, KeyRange { start: cut, end }));
            }
            size += PIECE_BYTES + own.run.bytes().len();
            let is_detailed = own.run.entries().nth(FEW_ENTRIES).is_none();
            pieces.push(Piece { generation, range, own: own.run, damage: own.damage, is_detailed });
        }
        Ok((pieces, size))
    }

    fn summary(&self, piece: &Piece) -> Summary {
        if piece.is_detailed {
            Summary::Parts(piece.own.fingerprints())
        } else {
            self.whole_summary(piece)
        }
    }

    pub(crate) fn whole_summary(&self, piece: &Piece) -> Summary {
        let horizon = self.replica.marks().purge_horizon(self.grace_of(piece.generation));
        Summary::Whole { fingerprint: piece.own.as_if_purged(horizon).fingerprint(), horizon }
    }

    pub(crate) fn grace_of(&self, generation: Generation) -> u32 {
        self.state().stored_policy(generation).map_or(u32::MAX, |policy| policy.gc_grace_seconds)
    }

    /// Writes them to this node, as ordinary mutations. `settled` is its mark from before they were read.
    pub(crate) async fn write_repairs(
        &self,
        repairs: Vec<(Generation, Run)>,
        settled: u32,
    ) -> Result<()> {
        let mutations =
            repairs.iter().flat_map(|(generation, run)| Mutation::split(*generation, run));
        let writes: Vec<_> =
            mutations.map(|it| (self.local, it, Purpose::Repair { settled })).collect();
        match self.coordinator.write_all(&writes, WRITE_TIMEOUT).await {
            Ok(()) => {}
            Err((_, Ok(Reply::Refused(refusal)))) => return Err(Error::other(refusal)),
            Err(_) => return Err(Error::other("writing the rows took too long")),
        }
        let entries = repairs.iter().flat_map(|(_, run)| run.entries());
        self.replica.activity().rows_repaired.add(entries.filter(|it| !it.ends_deletion()).count());
        Ok(())
    }
}

impl Piece {
    /// What merging another's copy would add.
    pub fn lacking(&self, other: &Run) -> Run {
        if other.is_empty() {
            return Run::default();
        }
        difference(&merge_runs([&self.own, other], &KeyRange::all()), &self.own)
    }
}
