//! Makes a damaged file good from the other replicas.
//!
//! What it lost is written again as ordinary mutations, and only then is it swapped for its sound
//! part. Until then, reads of the lost ranges fail here, and are answered elsewhere.
//!
//! A lost block may have held a tombstone that the others have since purged, while what it deleted
//! is still in another file here. So a value that no other replica has any version of, though one
//! of them is known to have fetched it, is deleted again.

use std::collections::VecDeque;
use std::sync::Arc;

use futures::future::join_all;
use quoit_model::data::{Run, merge_runs};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, NodeId};
use quoit_storage::{ExcerptOptions, Sequence, TableFile};

use crate::Maintenance;
use crate::compare::Piece;
use crate::error::{Error, Result};
use crate::message::{Summary, Verdict};

const PIECE_ENTRIES: usize = 1024;

/// Another replica, and how far it was known to have fetched this node's writes.
type Witness = (NodeId, Option<Sequence>);

impl Maintenance {
    /// Mends the damaged files of the tables that are `wanted`, and says which it could not.
    pub(crate) async fn mend_all(
        self: &Arc<Self>,
        wanted: impl Fn(Generation) -> bool,
    ) -> Vec<String> {
        let (_turn, mut failures) = (self.mending.lock().await, Vec::new());
        for file in
            self.storage().files().iter().filter(|it| it.is_damaged() && wanted(it.generation))
        {
            let path = file.path().display();
            match self.mend(file).await {
                Ok(()) => tracing::info!("{path} has been mended from other replicas"),
                Err(error) => {
                    failures.push(format!("{path} is damaged, and cannot be mended yet: {error}"))
                }
            }
        }
        failures
    }

    async fn mend(self: &Arc<Self>, file: &TableFile) -> Result<()> {
        let Some(placement) = self.state().placement(file.generation).cloned() else {
            return Ok(());
        };
        let damaged = file.clone();
        let (lost, in_files) =
            self.blocking(move |it| (damaged.lost_ranges(), it.storage().first_unflushed())).await;
        let lost = lost?;
        for range in &lost {
            let stretches = placement.stretches_from(token_of(&range.start));
            let stretches: Vec<_> =
                stretches.take_while(|it| *it.0.start() <= token_of(&range.end)).collect();
            for (tokens, replicas) in stretches {
                let whole = KeyRange::tokens(*tokens.start(), *tokens.end());
                let part = KeyRange {
                    start: whole.start.max(range.start.clone()),
                    end: whole.end.min(range.end.clone()),
                };
                let (own, others): (Vec<_>, _) =
                    replicas.iter().map(|it| it.id).partition(|&it| it == self.local);
                if !own.is_empty() {
                    self.refill(file, part, &others, in_files).await?;
                }
            }
        }
        let (file, count) = (file.clone(), lost.len());
        if !self.blocking(move |this| this.storage().replace_damaged(&file, &lost)).await? {
            return Err(Error::other("the damage has spread"));
        }
        self.replica.activity().ranges_mended.add(count);
        Ok(())
    }

    /// All that the file held arrived before `in_files`.
    async fn refill(
        self: &Arc<Self>,
        file: &TableFile,
        range: KeyRange,
        others: &[NodeId],
        in_files: Sequence,
    ) -> Result<()> {
        let mut rest = Some(range).filter(|range| !range.is_empty());
        while let Some(range) = rest.take() {
            let settled = self.replica.marks().settled;
            let fetched =
                |node| self.peer(node).holds.filter(|it| !it.has_gap).map(|it| it.through);
            let others: Vec<Witness> = others.iter().map(|&node| (node, fetched(node))).collect();
            let options = ExcerptOptions {
                entries: PIECE_ENTRIES,
                is_salvage: true,
                ..self.excerpt_options()
            };
            let mut work = VecDeque::from([(file.generation, range.clone())]);
            let (mut pieces, _) =
                self.blocking(move |this| this.read_pieces(&mut work, options, 1)).await?;
            let mut piece = pieces.pop().expect("a piece of a stretch");

            let (theirs, fetched) = self.gather(&mut piece, &others, options, in_files).await?;
            rest = Some(KeyRange { start: piece.range.end.clone(), end: range.end })
                .filter(|it| !it.is_empty());
            let mut repairs = vec![(file.generation, piece.lacking(&theirs))];
            if let (Some(newest), Some(fetched)) = (file.newest_tombstone(), fetched)
                && self.purge_horizon(file.generation) > 0
            {
                let strays =
                    self.blocking(move |this| this.retract(&piece, &theirs, newest, fetched));
                repairs.push((file.generation, strays.await));
            }
            self.write_repairs(repairs, settled).await?;
        }
        Ok(())
    }

    /// Merges the others' copies of a piece, which it shortens to what all of them reach. Also
    /// returns how far one of them had fetched this node's writes.
    async fn gather(
        &self,
        piece: &mut Piece,
        others: &[Witness],
        options: ExcerptOptions,
        in_files: Sequence,
    ) -> Result<(Run, Option<Sequence>)> {
        let is_up = |node| self.coordinator.is_up(node);
        let ask = async |node| {
            if is_up(node) {
                self.copy_of(piece, node, options).await
            } else {
                Err(Error::other("it is down"))
            }
        };
        let answers = join_all(others.iter().map(|&(node, _)| ask(node))).await;
        let (mut copies, mut fetched, mut silent, mut failure) = (Vec::new(), None, 0, None);
        for (&(node, its_progress), answer) in others.iter().zip(answers) {
            match answer {
                Ok(Verdict::Extra { run, cut }) => {
                    piece.range.end = cut.into_iter().fold(piece.range.end.clone(), Ord::min);
                    copies.push(run);
                }
                Ok(_) => copies.push(piece.own.clone()),
                Err(error) => {
                    silent += usize::from(!matches!(error, Error::Damage(_)));
                    failure = Some(format!("{}: {error}", self.coordinator.name_of(node)));
                    continue;
                }
            }
            fetched = fetched.max(its_progress);
        }
        // A silent replica may have the only other copy of a write, unless another has them all.
        if copies.is_empty() || (silent > 0 && fetched < Some(in_files)) {
            return Err(Error::Other(
                failure.unwrap_or_else(|| "its table has no other replica".into()),
            ));
        }
        piece.own = merge_runs([&piece.own], &piece.range);
        Ok((merge_runs(&copies, &piece.range), fetched))
    }

    /// All of a replica's copy, unless that is the same as this node's.
    async fn copy_of(
        &self,
        piece: &Piece,
        node: NodeId,
        options: ExcerptOptions,
    ) -> Result<Verdict> {
        let ask = async |summary| {
            let copies = vec![((piece.generation, piece.range.clone()), summary)];
            let verdict = self.ask_to_compare(node, options, copies).await?.pop();
            verdict.unwrap_or_else(|| Err(Error::other("it gave no answer")))
        };
        match ask(self.whole_summary(piece)).await? {
            Verdict::Differs => ask(Summary::Parts(Vec::new())).await,
            verdict => Ok(verdict),
        }
    }

    /// Tombstones for the values that a lost one must have covered. It waits for the disk.
    fn retract(
        &self,
        piece: &Piece,
        theirs: &Run,
        newest_tombstone: i64,
        mut fetched: Sequence,
    ) -> Run {
        let now = self.coordinator.acceptance_time();
        let strays =
            piece.own.retraction(theirs, now, |_, timestamp| timestamp <= newest_tombstone);
        // The others may lack a value only because they have not yet fetched it.
        let (mut unfetched, end) = (Vec::new(), self.storage().arrivals_end());
        while !strays.is_empty() && fetched < end {
            let Some(page) = self.storage().arrivals(fetched, end) else { return Run::default() };
            let ranges =
                page.iter().filter(|it| it.generation == piece.generation).map(|it| it.range());
            unfetched.extend(
                ranges.filter(|it| it.start < piece.range.end && piece.range.start < it.end),
            );
            fetched = page.next;
        }
        piece.own.retraction(theirs, now, |key, timestamp| {
            timestamp <= newest_tombstone
                && !unfetched.iter().any(|it| *it.start <= *key && *key < *it.end)
        })
    }
}
