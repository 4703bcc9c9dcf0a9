//! Who fetches what from whom in a move. Each node works out its own share, from the state alone.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use quoit_metadata::{ClusterState, Policy, Step};
use quoit_model::key::KeyRange;
use quoit_model::{Generation, NodeId, Token};
use quoit_ring::{Change, Replica};
use quoit_storage::TokenRanges;

use crate::message::Stretch;
use crate::sharing::{Tokens, is_among, likeness};

/// Where several sources are equally good, the ring is dealt out among them in 2^6 slices.
const SLICE_BITS: u32 = 6;

/// Some of each table.
pub type Parts = BTreeMap<Generation, TokenRanges>;

pub fn stretches_of(parts: &Parts) -> VecDeque<Stretch> {
    let all = parts.iter().flat_map(|(&table, ranges)| ranges.iter().map(move |it| (table, it)));
    all.map(|(table, it)| (table, KeyRange::tokens(*it.start(), *it.end()))).collect()
}

/// The stretches of a table that are yet to change hands.
fn changes(policy: &Policy) -> impl Iterator<Item = Change<'_>> {
    policy.also_written().into_iter().flat_map(|new| policy.placement.changes_to(new))
}

fn living_others<'a>(
    state: &'a ClusterState,
    local: NodeId,
    replicas: &'a [Replica],
) -> impl Iterator<Item = &'a Replica> {
    replicas.iter().filter(move |it| it.id != local && state.is_living(it.id))
}

/// The nodes whose arrivals `local` must catch up with in a step.
pub fn peers_to_match(state: &ClusterState, local: NodeId, step: Step) -> BTreeSet<NodeId> {
    let distinct = BTreeMap::from_iter(state.stored().map(|(_, it)| (likeness(it), it)));
    let mut peers = BTreeSet::new();
    for Change { old, new, .. } in distinct.into_values().flat_map(changes) {
        let sides = match (step, is_among(local, old), is_among(local, new)) {
            // A gainer passes over all that has arrived so far, and so finds where to follow from.
            (Step::WriteBoth, false, true) => [old, new],
            // Then the files of any old replica hold all that the gainers have passed over.
            (Step::Copy, true, _) => [old, new],
            (Step::CatchUp, _, true) => [old, &[]],
            _ => continue,
        };
        let replicas = sides.into_iter().flat_map(|side| living_others(state, local, side));
        peers.extend(replicas.map(|replica| replica.id));
    }
    peers
}

/// What `local` must have from each old replica, even if its disk is full. It may stay behind where it
/// is a replica already and each one that goes makes way for a gainer in the same datacentre: a write
/// is then left on as many replicas as had it.
pub fn essentials(state: &ClusterState, local: NodeId) -> BTreeMap<NodeId, Parts> {
    let sources = |&Change { old, new, .. }: &Change| {
        let near = |side: &[Replica], to: &Replica| {
            side.iter().filter(|it| it.datacenter == to.datacenter).count()
        };
        let may_lag = is_among(local, old) && old.iter().all(|it| near(new, it) >= near(old, it));
        let is_needed = is_among(local, new) && !may_lag;
        living_others(state, local, old).filter(|_| is_needed).map(|it| it.id).collect()
    };
    by_source(state.stored(), &Parts::new(), sources)
}

/// The Paxos state that `local` must have from each old replica.
pub fn paxos_sources(state: &ClusterState, local: NodeId) -> BTreeMap<NodeId, Parts> {
    let sources = |change: &Change| match is_among(local, change.new) {
        true => living_others(state, local, change.old).map(|it| it.id).collect(),
        false => Vec::new(),
    };
    by_source(state.policies().iter(), &Parts::new(), sources)
}

/// The files that `local` has yet to fetch from each source. It takes each stretch from one of those
/// that are least in `disfavour`.
pub fn file_sources<D: Ord>(
    state: &ClusterState,
    local: NodeId,
    copied: &Parts,
    disfavour: impl Fn(NodeId) -> D,
) -> BTreeMap<NodeId, Parts> {
    let best = |change: &Change| {
        Vec::from_iter(candidates(state, local, change).into_iter().min_by_key(|&it| disfavour(it)))
    };
    by_source(state.stored(), copied, best)
}

/// Gathers the changes of some tables under their `sources`, but for what is `done`.
fn by_source<'a>(
    tables: impl Iterator<Item = &'a (Generation, Policy)>,
    done: &Parts,
    sources: impl Fn(&Change) -> Vec<NodeId>,
) -> BTreeMap<NodeId, Parts> {
    let gather = |policy| {
        let mut stretches = BTreeMap::<NodeId, Vec<Tokens>>::new();
        for change in changes(policy) {
            for source in sources(&change) {
                stretches.entry(source).or_default().push(change.tokens.clone());
            }
        }
        Vec::from_iter(stretches.into_iter().map(|(it, all)| (it, TokenRanges::from_iter(all))))
    };
    let (mut known, mut plan) = (BTreeMap::new(), BTreeMap::<NodeId, Parts>::new());
    for (table, policy) in tables {
        for (source, ranges) in &*known.entry(likeness(policy)).or_insert_with(|| gather(policy)) {
            let left = done.get(table).map_or_else(|| ranges.clone(), |done| ranges.without(done));
            if !left.is_empty() {
                plan.entry(*source).or_default().insert(*table, left);
            }
        }
    }
    plan
}

/// The living old replicas of a stretch that `local` gains, best first. Those that are near spare
/// the links between datacentres, and those that give the stretch up will serve it no more.
fn candidates(state: &ClusterState, local: NodeId, change: &Change) -> Vec<NodeId> {
    let Some((place, own)) = change.gainers().enumerate().find(|(_, it)| it.id == local) else {
        return Vec::new();
    };
    let rank = |it: &&Replica| (it.datacenter != own.datacenter, is_among(it.id, change.new));
    let mut replicas = Vec::from_iter(living_others(state, local, change.old));
    replicas.sort_by_key(|it| (rank(it), it.id));
    let slice = (change.tokens.start().to_offset() >> (u64::BITS - SLICE_BITS)) as usize;
    for equals in replicas.chunk_by_mut(|a, b| rank(a) == rank(b)) {
        equals.rotate_left((slice + place) % equals.len());
    }
    replicas.iter().map(|replica| replica.id).collect()
}

/// How many tokens they have.
pub fn width(stretches: &TokenRanges) -> u128 {
    stretches.iter().map(|it| u128::from(it.end().0.abs_diff(it.start().0)) + 1).sum()
}

/// Cuts stretches into about `count` lots of equal width.
pub fn split(stretches: &TokenRanges, count: u64) -> Vec<TokenRanges> {
    let lot_width = width(stretches).div_ceil(count.into());
    let (mut lots, mut room) = (Vec::<Vec<Tokens>>::new(), 0);
    for tokens in stretches.iter() {
        let (mut first, last) = (i128::from(tokens.start().0), i128::from(tokens.end().0));
        while first <= last {
            if room == 0 {
                lots.push(Vec::new());
                room = lot_width as i128;
            }
            let taken = room.min(last - first + 1);
            let lot = lots.last_mut().expect("a lot with room");
            lot.push(Token(first as i64)..=Token((first + taken - 1) as i64));
            (first, room) = (first + taken, room - taken);
        }
    }
    lots.into_iter().map(TokenRanges::from_iter).collect()
}
