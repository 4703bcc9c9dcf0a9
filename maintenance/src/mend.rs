//! Makes a damaged file good from the other replicas.
//!
//! What it lost is written again as ordinary mutations, and only then is it swapped for its sound
//! part. Until then, reads of the lost ranges fail here, and are answered elsewhere.
//!
//! A lost block may have held a tombstone that the others have since purged, while what it deleted
//! is still in another file here. So values there that are old enough are *suspect*: they are shown
//! to no peer, and one of which no other replica has any version is deleted again.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use quoit_coordinator::MAX_MICROS_AHEAD;
use quoit_metadata::{ClusterState, Policy};
use quoit_model::data::{Run, merge_runs};
use quoit_model::key::{KeyRange, token_of};
use quoit_model::{Generation, NodeId};
use quoit_replica::Marks;
use quoit_storage::{ExcerptOptions, TableFile};
use tokio::time::sleep;

use crate::Maintenance;
use crate::compare::Piece;
use crate::error::{Error, Result};
use crate::message::{Request, Summary, Verdict};

const PIECE_ENTRIES: usize = 1024;
/// By then a write that was on its way has reached another replica, or left a hint that is known of.
const ARRIVAL_TIME: Duration = Duration::from_secs(5);

impl Maintenance {
    /// Mends the damaged files of the tables that are `wanted`, and says which it could not.
    pub(crate) async fn mend_all(
        self: &Arc<Self>,
        wanted: impl Fn(Generation) -> bool,
    ) -> Vec<String> {
        let (_turn, mut failures) = (self.mending.lock().await, Vec::new());
        // The acceptor and the indexes see to their own trees.
        let is_ours = |tree: Generation| tree == Generation::BATCH_LOG || !tree.is_local();
        let files = self.storage().files();
        let damaged = files.iter().filter(|it| it.is_damaged() && is_ours(it.generation));
        for file in damaged.filter(|it| wanted(it.generation)) {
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
        let damaged = file.clone();
        let lost = self.blocking(move |_| damaged.lost_ranges()).await?;
        // The batch log has none. What it lost, another node has logged too.
        let state = self.state();
        if let Some(policy) = state.stored_policy(file.generation) {
            self.refill_all(&state, policy, &lost).await?;
            if policy.table.options.is_causal || policy.table.has_counters() {
                self.replica.take_new_actor().await.map_err(Error::other)?;
            }
        }
        let (file, count) = (file.clone(), lost.len());
        if !self.blocking(move |this| this.storage().replace_damaged(&file, &lost)).await? {
            return Err(Error::other("the damage has spread"));
        }
        self.replica.activity().ranges_mended.add(count);
        Ok(())
    }

    async fn refill_all(
        self: &Arc<Self>,
        state: &ClusterState,
        policy: &Policy,
        lost: &[KeyRange],
    ) -> Result<()> {
        let own = self.replica.written_ranges(policy);
        for range in lost {
            let stretches = policy.placement.stretches_from(token_of(&range.start));
            let stretches: Vec<_> =
                stretches.take_while(|it| *it.0.start() <= token_of(&range.end)).collect();
            for (tokens, replicas) in stretches {
                let others = replicas.iter().map(|it| it.id);
                let others: Vec<_> =
                    others.filter(|&it| it != self.local && state.is_living(it)).collect();
                for tokens in own.within(&tokens).iter() {
                    let whole = KeyRange::tokens(*tokens.start(), *tokens.end());
                    let part = KeyRange {
                        start: whole.start.max(range.start.clone()),
                        end: whole.end.min(range.end.clone()),
                    };
                    self.refill(policy, part, &others).await?;
                }
            }
        }
        self.check_placed_as(policy)
    }

    /// A node that has given a range up answers as if it had no rows there.
    fn check_placed_as(&self, policy: &Policy) -> Result<()> {
        match self.state().placed_at == policy.placed_at {
            true => Ok(()),
            false => Err(Error::other("the ring has changed meanwhile")),
        }
    }

    /// The latest timestamp of a suspect value, where tombstones up to `lost` may have been lost.
    pub(crate) fn suspect_until(&self, generation: Generation, lost: i64) -> i64 {
        // No peer's horizon is past this.
        let marks = Marks { horizon: self.replica.marks().settled, ..Marks::default() };
        match marks.purge_horizon(self.grace_of(generation)) {
            0 => i64::MIN,
            horizon => lost.min(i64::from(horizon) * 1_000_000 + MAX_MICROS_AHEAD),
        }
    }

    async fn refill(
        self: &Arc<Self>,
        policy: &Policy,
        mut rest: KeyRange,
        others: &[NodeId],
    ) -> Result<()> {
        let generation = policy.table.generation;
        while !rest.is_empty() {
            let settled = self.replica.marks().settled;
            // The cache may still have a block that the disk has lost.
            let options = ExcerptOptions {
                entries: PIECE_ENTRIES,
                may_use_cache: false,
                ..self.excerpt_options()
            };
            let mut work = VecDeque::from([(generation, rest.clone())]);
            let (mut pieces, _) =
                self.blocking(move |this| this.read_pieces(&mut work, options, 1)).await?;
            let mut piece = pieces.pop().expect("a piece of a stretch");
            let strays = |piece: &Piece, theirs: &Run| {
                let until = self.suspect_until(generation, piece.damage.unwrap_or(i64::MIN));
                piece.own.retraction(theirs, until, self.coordinator.acceptance_time())
            };

            let mut theirs = self.gather(&mut piece, others, options).await?;
            if !strays(&piece, &theirs).is_empty() {
                sleep(ARRIVAL_TIME).await;
                if !self.is_free_of_hints() {
                    return Err(Error::other("hints may still be on their way to other replicas"));
                }
                theirs = self.gather(&mut piece, others, options).await?;
            }
            self.check_placed_as(policy)?;
            let repairs = [piece.lacking(&theirs), strays(&piece, &theirs)];
            // A value that the lost block overwrote may be the newest again.
            self.replica.reindex(generation, &piece.own).await?;
            self.write_repairs(repairs.map(|run| (generation, run)).into(), settled).await?;
            rest.start = piece.range.end;
        }
        Ok(())
    }

    /// Merges the others' copies of a piece, which it shortens to what all of them reach. It needs
    /// them all, since any may have the only other copy of a write.
    async fn gather(
        &self,
        piece: &mut Piece,
        others: &[NodeId],
        options: ExcerptOptions,
    ) -> Result<Run> {
        let ask = async |node| {
            let name = self.coordinator.name_of(node);
            self.copy_of(piece, node, options)
                .await
                .map_err(|it| Error::Other(format!("{name}: {it}")))
        };
        let (mut copies, mut has_sound_copy) = (Vec::new(), false);
        for verdict in try_join_all(others.iter().map(|&node| ask(node))).await? {
            let (run, cut, is_damaged) = match verdict {
                Verdict::Extra { run, cut, is_damaged } => (run, cut, is_damaged),
                _ => (piece.own.clone(), None, false),
            };
            piece.range.end = cut.into_iter().fold(piece.range.end.clone(), Ord::min);
            has_sound_copy |= !is_damaged;
            copies.push(run);
        }
        if !has_sound_copy {
            return Err(Error::other(
                "no other replica has a sound copy. If none will, truncate or restore the table",
            ));
        }
        piece.own = merge_runs([&piece.own], &piece.range);
        Ok(merge_runs(&copies, &piece.range))
    }

    /// All of a replica's copy, unless that is the same as this node's.
    async fn copy_of(
        &self,
        piece: &Piece,
        node: NodeId,
        options: ExcerptOptions,
    ) -> Result<Verdict> {
        if !self.coordinator.is_up(node) {
            return Err(Error::other("it is down"));
        }
        let ask = async |summary| {
            let copies = vec![((piece.generation, piece.range.clone()), summary)];
            let request = Request::Compare { expired_by: options.expired_by, copies };
            self.call::<Vec<Verdict>>(node, request)
                .await?
                .pop()
                .ok_or_else(|| Error::other("it gave no answer"))
        };
        match ask(self.whole_summary(piece)).await? {
            Verdict::Differs => ask(Summary::Parts(Vec::new())).await,
            verdict => Ok(verdict),
        }
    }
}
