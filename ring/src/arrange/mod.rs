//! Chooses tokens.
//!
//! If five nodes have the tokens t, t+1, .. t+4, then the range that ends at t has the first of them
//! as its one replica, the first three as its three, and so on, whatever else is on the ring. So
//! the ring is laid out as *slices*, each with a freely chosen list of nodes. Putting one node in
//! another's place in a list moves that one copy of that one slice, and nothing else.
//!
//! The first N nodes of every list are *level* N. The levels in use are balanced first, moving as
//! little as they can. The others hold no data, and are then balanced around them.
//!
//! Nothing here is random, and only basic arithmetic touches widths, so every machine gets the same
//! result.

mod attempts;
mod coarsen;
mod exchange;
mod level;
mod shares;
mod slice;

use std::collections::{BTreeMap, BTreeSet};

use quoit_model::schema::Replication;
use quoit_model::{NodeId, Token};

use self::shares::Shares;
use self::slice::Slice;
use crate::group::{Group, Scope};
use crate::{Node, Ring};

/// What is assumed until a keyspace says otherwise.
const USUAL_COPIES: usize = 3;
/// Lists are at least this long, to be ready for keyspaces that are made later.
const MIN_DEPTH: usize = 5;
const MAX_DEPTH: usize = 16;

/// No slice is wider than the ring divided by this many for each node, or by the minimum. That
/// spreads a node's data over many peers, which can all feed it or take from it.
const SLICES_FOR_EACH_NODE: usize = 6;
const MIN_SLICES: usize = 32;

pub(crate) fn tokens(
    old: &Ring,
    wanted: &BTreeMap<NodeId, Node>,
    in_use: &[&Replication],
) -> BTreeMap<Token, NodeId> {
    let demands = Vec::from_iter(in_use.iter().flat_map(|it| Scope::all_of(it)));
    let mut owners = BTreeMap::new();
    for scope in scopes(wanted, &demands) {
        let group = Group::new(wanted, scope);
        let here = demands.iter().filter(|(place, _)| [scope, Scope::Cluster].contains(place));
        let levels = here.map(|(_, copies)| group.len().min(*copies));
        let mut levels = BTreeSet::from_iter(levels.filter(|it| (1..=MAX_DEPTH).contains(it)));
        if levels.is_empty() {
            levels.insert(group.len().min(USUAL_COPIES));
        }
        for (mut token, id) in arrange(old, scope, &group, &levels) {
            // Another datacentre may have it.
            while token == Token::MIN || owners.contains_key(&token) {
                token = Token(token.0.wrapping_add(1));
            }
            owners.insert(token, id);
        }
    }
    owners
}

/// Racks and datacentres constrain the balance unless every keyspace ignores them.
fn scopes<'a>(wanted: &'a BTreeMap<NodeId, Node>, demands: &[(Scope, usize)]) -> Vec<Scope<'a>> {
    let all_simple = !demands.is_empty() && demands.iter().all(|it| it.0 == Scope::Cluster);
    if all_simple && !wanted.is_empty() {
        return vec![Scope::Cluster];
    }
    let names = BTreeSet::from_iter(wanted.values().map(|node| &*node.datacenter));
    names.into_iter().map(Scope::Datacenter).collect()
}

fn arrange(
    old: &Ring,
    scope: Scope,
    group: &Group,
    in_use: &BTreeSet<usize>,
) -> Vec<(Token, NodeId)> {
    let depth = in_use.iter().copied().fold(MIN_DEPTH, usize::max).min(group.len());
    let old_group = Group::new(&old.nodes, scope);
    let mut slices = slice::read(old, &old_group, group, depth);
    if old_group == *group && in_use.iter().all(|copies| is_balanced(&slices, group, *copies)) {
        return old.tokens().filter(|(_, id)| group.member(*id).is_some()).collect();
    }
    if slices.is_empty() {
        slices.push(Slice::whole_ring(group));
    }

    let widest = 1.0 / MIN_SLICES.max(SLICES_FOR_EACH_NODE * group.len()) as f64;
    coarsen::coarsen(&mut slices, group.len(), in_use, widest);
    slice::refine(&mut slices, widest);
    let slices = attempts::settle_levels(&slices, &old_group, group, in_use, depth);
    slices.iter().flat_map(|slice| slice.tokens(group)).collect()
}

fn is_balanced(slices: &[Slice], group: &Group, copies: usize) -> bool {
    let held = slices.iter().flat_map(|it| it.old_holders(copies).map(|member| (member, it.width)));
    Shares::new(group, copies, held).worst_error() <= shares::TOLERANCE
}
