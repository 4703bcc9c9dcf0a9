//! Whose data a node is to have. That is plain at rest, but during a move each side has replicas,
//! and a gainer must not fetch row by row what it is about to be given in files.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use quoit_metadata::{ClusterState, Policy, Step};
use quoit_model::{Epoch, NodeId, Token};
use quoit_ring::{Placement, Replica};
use quoit_storage::TokenRanges;

pub type Tokens = RangeInclusive<Token>;

/// A way in which rows pass between nodes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    /// A gainer follows these from [`Step::Copy`] on. The earlier ones come in files.
    Arrivals,
    /// It leaves gainers out until they have their files.
    Sweep,
}

/// The placements whose replicas give rows, and take them, besides the one in force.
struct Sides<'a> {
    in_force: &'a Placement,
    giving: Option<&'a Placement>,
    taking: Option<&'a Placement>,
}

impl<'a> Sides<'a> {
    fn of(policy: &'a Policy, channel: Channel) -> Self {
        let (written, read) = (policy.also_written(), policy.also_read());
        let is_early = matches!(policy.moving, Some((Step::WriteBoth, _)));
        let (giving, taking) = match channel {
            Channel::Arrivals => (written, written.filter(|_| !is_early)),
            Channel::Sweep => (read, read),
        };
        let plain = |side: Option<&'a Arc<Placement>>| side.map(|it| &**it);
        Self { in_force: &policy.placement, giving: plain(giving), taking: plain(taking) }
    }

    fn nodes(&self, side: Option<&'a Placement>, token: Token) -> impl Iterator<Item = NodeId> {
        let sides = [self.in_force].into_iter().chain(side);
        sides.flat_map(move |it| it.replicas(token)).map(|replica| replica.id)
    }

    fn flows(&self, token: Token, from: NodeId, to: NodeId) -> bool {
        let in_force = self.in_force.replicas(token);
        let is_on = |side: Option<&Placement>, node| {
            is_among(node, in_force) || side.is_some_and(|it| is_among(node, it.replicas(token)))
        };
        is_on(self.giving, from) && is_on(self.taking, to)
    }

    /// Those in which neither side changes.
    fn stretches(&self) -> impl Iterator<Item = Tokens> {
        let from = |first| {
            let sides = [self.in_force].into_iter().chain(self.giving);
            first..=sides.map(|it| it.same_replicas_through(first)).fold(Token::MAX, Ord::min)
        };
        let next = move |last: &Tokens| last.end().0.checked_add(1).map(Token).map(from);
        std::iter::successors(Some(from(Token::MIN)), next)
    }
}

/// Whether `to` is to have the writes of this token that arrive at `from`.
pub fn is_listed(policy: &Policy, token: Token, from: NodeId, to: NodeId) -> bool {
    Sides::of(policy, Channel::Arrivals).flows(token, from, to)
}

/// Where `to` is to have what `from` has.
pub fn shared(policy: &Policy, channel: Channel, from: NodeId, to: NodeId) -> TokenRanges {
    let sides = Sides::of(policy, channel);
    sides.stretches().filter(|it| sides.flows(*it.start(), from, to)).collect()
}

/// What a node holds in a placement.
pub fn held(placement: &Placement, node: NodeId) -> TokenRanges {
    let own = placement.stretches_from(Token::MIN).filter(|it| is_among(node, it.1));
    own.map(|(tokens, _)| tokens).collect()
}

pub fn is_among(node: NodeId, replicas: &[Replica]) -> bool {
    replicas.iter().any(|replica| replica.id == node)
}

/// The same for all the tables of one state that lie alike.
pub fn likeness(policy: &Policy) -> (usize, usize) {
    let address = |placement: &Arc<Placement>| Arc::as_ptr(placement).addr();
    (address(&policy.placement), policy.moving.as_ref().map_or(0, |(_, other)| address(other)))
}

/// The other nodes that hold some of the same data as one.
#[derive(Default)]
pub struct Sharing {
    pub epoch: Epoch,
    /// Those whose arrivals it wants.
    pub givers: BTreeSet<NodeId>,
    /// Those that want its arrivals. A dead one may be taken back, so it counts.
    pub takers: BTreeSet<NodeId>,
    /// The living ones of either kind.
    pub partners: BTreeSet<NodeId>,
}

impl Sharing {
    pub fn of(state: &ClusterState, local: NodeId) -> Self {
        let mut this = Self { epoch: state.epoch, ..Self::default() };
        let distinct = BTreeMap::from_iter(state.stored().map(|(_, it)| (likeness(it), it)));
        for sides in distinct.into_values().map(|it| Sides::of(it, Channel::Arrivals)) {
            for token in sides.stretches().map(|it| *it.start()) {
                let nodes = |side| sides.nodes(side, token);
                if nodes(sides.taking).any(|it| it == local) {
                    this.givers.extend(nodes(sides.giving).filter(|&it| it != local));
                }
                if nodes(sides.giving).any(|it| it == local) {
                    this.takers.extend(nodes(sides.taking).filter(|&it| it != local));
                }
            }
        }
        let either = this.givers.union(&this.takers).copied();
        this.partners = either.filter(|&node| state.is_living(node)).collect();
        this
    }
}
