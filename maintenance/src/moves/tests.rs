//! The plans of all nodes, taken together, for changes of every kind.

use std::collections::{BTreeMap, BTreeSet};

use quoit_metadata::{ClusterState, Layout, Move, NodeConfig, Policy, Standing, Step, Versions};
use quoit_model::schema::{Replication, SchemaChange, Table};
use quoit_model::{ClusterId, Generation, NodeId, Token};
use quoit_storage::TokenRanges;
use uuid::Uuid;

use super::plan::{Parts, file_sources, paxos_sources, peers_to_match, split, width};
use crate::sharing::{Channel, Sharing, is_among, is_listed, shared};

fn id(number: u8) -> NodeId {
    NodeId(Uuid::from_u128(number.into()))
}

/// Nodes from 10 on are in the second datacentre.
fn config(number: u8) -> NodeConfig {
    let address = ([10, 0, 0, number], 1).into();
    NodeConfig {
        name: format!("node{number}"),
        datacenter: if number < 10 { "east" } else { "west" }.into(),
        rack: "rack".into(),
        weight: 1.0,
        cluster_address: address,
        cql_address: address,
        versions: Versions::THIS_BUILD,
        seeds: Default::default(),
    }
}

fn keyspace(name: &str, replication: Replication) -> SchemaChange {
    let name = name.into();
    SchemaChange::CreateKeyspace { name, replication, sloppy_quorum: false, durable_writes: true }
}

type Side = (&'static [u8], Replication);

/// A cluster with one table, at a step of the move from one side to the other.
fn moving((old, new, dead): &(Side, Side, &[u8]), step: Step) -> ClusterState {
    let founded = |nodes: &[u8]| {
        let founders = Vec::from_iter(nodes.iter().map(|&it| (id(it), config(it))));
        ClusterState::founded(ClusterId(Uuid::nil()), &founders)
    };
    let table = SchemaChange::CreateTable(Table {
        keyspace: "k".into(),
        name: "t".into(),
        id: Uuid::nil(),
        generation: Generation::default(),
        columns: Vec::new(),
        families: Default::default(),
        indexes: Vec::new(),
        options: Default::default(),
        dropped: Default::default(),
    });
    let state = founded(old.0).with_schema_change(keyspace("k", old.1.clone())).unwrap();
    let (mut state, wanted) = (state.with_schema_change(table).unwrap(), founded(new.0));
    let ring = state.ring().rearranged(wanted.ring().nodes().clone(), [&new.1]);
    let replications = [(state.policies()[0].0, new.1.clone())].into();
    let other = Layout { ring, replications };
    state.moving = Some(Move { began: state.epoch, step, other, is_abandoned: false });
    state.members.extend(wanted.members);
    for &node in *dead {
        let standing = Standing::Dead { replacement: None, accept_loss: false };
        state.members.get_mut(&id(node)).unwrap().standing = standing;
    }
    // Any change works the policies out again.
    state.with_schema_change(keyspace("other", old.1.clone())).unwrap()
}

fn changes() -> Vec<(Side, Side, &'static [u8])> {
    let simple = Replication::Simple;
    let sites = |east, west| {
        Replication::ByDatacenter([("east".into(), east), ("west".into(), west)].into())
    };
    vec![
        ((&[1, 2, 3], simple(3)), (&[1, 2, 3, 4], simple(3)), &[]),
        ((&[1, 2, 3], simple(3)), (&[1, 2, 3, 4, 5, 6], simple(3)), &[]),
        ((&[1, 2, 3, 4, 5], simple(2)), (&[1, 2, 3], simple(2)), &[]),
        ((&[1, 2, 3, 4], simple(3)), (&[1, 2, 3], simple(3)), &[4]),
        ((&[1, 2, 3, 4], simple(1)), (&[1, 2, 3, 4], simple(3)), &[]),
        ((&[1, 2, 3, 4], simple(3)), (&[1, 2, 3, 4], simple(1)), &[]),
        ((&[1, 2, 3], sites(2, 0)), (&[1, 2, 3, 11, 12], sites(2, 2)), &[]),
        ((&[1, 2, 11, 12], sites(2, 2)), (&[1, 2, 11, 12, 13], sites(2, 2)), &[]),
    ]
}

fn policy(state: &ClusterState) -> &Policy {
    &state.policies()[0].1
}

/// Both ends of every stretch of either side.
fn tokens(policy: &Policy) -> Vec<Token> {
    let sides = [&policy.placement, policy.also_written().unwrap()];
    let stretches = sides.into_iter().flat_map(|it| it.stretches_from(Token::MIN));
    stretches.flat_map(|(it, _)| [*it.start(), *it.end()]).collect()
}

fn sources_of(plan: &BTreeMap<NodeId, Parts>, token: Token) -> BTreeSet<NodeId> {
    let has = |parts: &Parts| parts.values().any(|it| it.contains(token));
    plan.iter().filter(|(_, parts)| has(parts)).map(|(source, _)| *source).collect()
}

#[test]
fn a_gainer_fetches_each_token_once_from_the_best_living_replica() {
    for change in changes() {
        let state = moving(&change, Step::Copy);
        let policy = policy(&state);
        for (&node, member) in &state.members {
            let plan = file_sources(&state, node, &Parts::new(), |_| ());
            for token in tokens(policy) {
                let old = policy.placement.replicas(token);
                let new = policy.also_written().unwrap().replicas(token);
                let sources = sources_of(&plan, token);
                assert_eq!(sources.len(), usize::from(is_among(node, new) && !is_among(node, old)));
                let rank =
                    |id| (state.members[&id].datacenter != member.datacenter, is_among(id, new));
                let living = old.iter().map(|it| it.id).filter(|&it| state.is_living(it));
                let best = living.map(rank).min();
                assert!(sources.into_iter().all(|it| {
                    is_among(it, old) && state.is_living(it) && Some(rank(it)) == best
                }));
            }
        }
    }
}

#[test]
fn a_gainer_goes_on_where_it_was_and_avoids_a_source_that_failed() {
    let state = moving(&changes()[0], Step::Copy);
    let mut first = file_sources(&state, id(4), &Parts::new(), |_| ());
    assert_eq!(first.len(), 3);
    let copied = first.remove(&id(1)).unwrap();
    let second = file_sources(&state, id(4), &copied, |source| source == id(2));
    assert!(!second.contains_key(&id(2)));
    for token in tokens(policy(&state)) {
        assert_eq!(sources_of(&second, token).len(), sources_of(&first, token).len());
    }
}

#[test]
fn every_new_replica_hears_from_every_living_old_one() {
    for change in changes() {
        let (copying, catching_up) = (moving(&change, Step::Copy), moving(&change, Step::CatchUp));
        let policy = policy(&copying);
        let plans = BTreeMap::from_iter(copying.members.keys().map(|&node| {
            let matched = [(&copying, Step::Copy), (&catching_up, Step::CatchUp)];
            let matched = matched.map(|(state, step)| peers_to_match(state, node, step));
            (node, (paxos_sources(&copying, node), matched, Sharing::of(&copying, node)))
        }));
        for change in policy.placement.changes_to(policy.also_written().unwrap()) {
            let token = *change.tokens.start();
            let living = change.old.iter().map(|it| it.id).filter(|&it| copying.is_living(it));
            for giver in living {
                for taker in change.old.iter().map(|it| it.id).filter(|&it| it != giver) {
                    assert!(plans[&taker].1[0].contains(&giver));
                }
                for taker in change.new.iter().map(|it| it.id).filter(|&it| it != giver) {
                    let (paxos, [_, matched], sharing) = &plans[&taker];
                    assert!(sources_of(paxos, token).contains(&giver) && matched.contains(&giver));
                    assert!(
                        sharing.givers.contains(&giver) && plans[&giver].2.takers.contains(&taker)
                    );
                    assert!(is_listed(policy, token, giver, taker));
                }
            }
        }
    }
}

#[test]
fn a_joiner_gets_no_rows_that_its_files_will_bring() {
    let flows = |step, channel| {
        let state = moving(&changes()[0], step);
        !shared(policy(&state), channel, id(1), id(4)).is_empty()
    };
    let steps = [Step::WriteBoth, Step::Copy, Step::ReadBoth];
    assert_eq!(steps.map(|it| flows(it, Channel::Arrivals)), [false, true, true]);
    assert_eq!(steps.map(|it| flows(it, Channel::Sweep)), [false, false, true]);
}

#[test]
fn batches_are_even_and_leave_nothing_out() {
    let some = vec![Token::MIN..=Token(-9), Token(0)..=Token(0), Token(7)..=Token::MAX];
    for stretches in [some, vec![Token::MIN..=Token::MAX], vec![Token(1)..=Token(2)]] {
        let stretches = TokenRanges::from_iter(stretches);
        for count in [1, 2, 7] {
            let lots = split(&stretches, count);
            assert_eq!(TokenRanges::from_iter(lots.iter().flat_map(TokenRanges::iter)), stretches);
            assert_eq!(lots.iter().map(width).sum::<u128>(), width(&stretches));
            assert!(lots.iter().all(|lot| width(lot) <= width(&stretches).div_ceil(count.into())));
        }
    }
}
