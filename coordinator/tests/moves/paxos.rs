//! Conditional writes while their voters change.

use futures::channel::oneshot;
use quoit_coordinator::Ballot;
use quoit_metadata::Step;
use quoit_model::Consistency::{Quorum, Serial};
use quoit_model::key::KeyRange;
use quoit_model::schema::Replication;
use quoit_model::{Origin, Token};
use quoit_replica::Question;
use quoit_replica::paxos::{BallotNumber, Lineage, Proposal, Request, Scope, Subject, Vote};
use tokio::time::sleep;

use crate::cluster::Setup;
use crate::steps::{KEY, SECOND};
use crate::world::{Kind, World, put};

impl World {
    fn subject(&self) -> Subject {
        Subject { table: self.table(0), token: Token::of(KEY) }
    }

    /// Of a write of `value`, which also orders the ballots.
    fn proposal(&self, value: u32, scope: Scope) -> Proposal {
        let timestamp = self.machines[0].platform().clock.unix_micros() - 1000 + i64::from(value);
        let (ballot, origin, mut lineage) =
            (BallotNumber(timestamp), Origin(9), Lineage::default());
        lineage.push(origin, ballot);
        let stamp = Ballot { timestamp, origin, accepted_at: 0 };
        let mutation = put(self.table(0), stamp, &[(0, &value.to_le_bytes())]);
        Proposal { ballot, scope, lineage, mutation }
    }

    async fn accept(&self, node: usize, proposal: &Proposal) {
        let (sender, vote) = oneshot::channel();
        let request = Request::Propose(self.subject(), proposal.clone());
        request.answer(&self.replicas[node], |vote| drop(sender.send(vote)));
        assert_eq!(vote.await.unwrap(), Ok(Vote::Done));
    }

    fn is_undecided_on(&self, node: usize) -> bool {
        self.replicas[node].undecided_proposal(self.subject()).is_some()
    }
}

#[tokio::test(start_paused = true)]
async fn l2_a_stale_coordinator_and_a_current_one_do_not_both_insert() {
    let (world, [a, b, c, _]) = World::with_leaver(Setup::default()).await;
    world.mark_down(&[a, b]);
    world.advance_without(a, Step::Switch).await;
    assert_eq!(world.swap(c, None, 1).await, Ok(None));
    world.mark_down(&[c]);
    assert_eq!(world.step(a), None);
    assert_eq!(world.swap(a, None, 2).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn l2_a_round_after_the_copying_is_decided_by_the_new_replicas_too() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
    world.advance_to(Some(Step::CatchUp), &all).await;
    world.mark_down(&[c]);
    assert_eq!(world.swap(a, None, 1).await, Ok(None));
    world.advance(&all).await;
    world.mark_down(&[b]);
    assert_eq!(world.swap(d, None, 2).await, Ok(Some(1)));
}

#[tokio::test(start_paused = true)]
async fn l2_a_write_that_was_decided_and_never_committed_moves_with_its_range() {
    let (world, all @ [a, b, _, d]) = World::with_leaver(Setup::default()).await;
    world.lose(&[Kind::Prepare]);
    let proposal = world.proposal(1, Scope::Cluster);
    world.accept(a, &proposal).await;
    world.accept(b, &proposal).await;
    world.advance_to(Some(Step::Switch), &all).await;
    assert_eq!(world.replicas[d].holds().drain_to(1), 0);

    world.mark_down(&[b]);
    world.lose(&[]);
    assert_eq!(world.swap(d, None, 2).await, Ok(Some(1)));
    // No commit comes to the former replica, which must not wait for one.
    sleep(3 * SECOND).await;
    assert!(!world.is_undecided_on(a) && !world.is_undecided_on(d));
    assert_eq!(world.replicas[a].holds().drain_to(1), 1);
}

#[tokio::test(start_paused = true)]
async fn l2_a_proposal_that_was_only_copied_to_a_quorum_is_not_taken_for_decided() {
    let (world, all @ [a, b, c, d]) = World::with_leaver(Setup::default()).await;
    let (first, second) = (world.proposal(1, Scope::Cluster), world.proposal(2, Scope::Cluster));
    world.accept(a, &first).await;
    world.advance_to(Some(Step::Switch), &all).await;
    // Its round took its promises before the copying, and saw no proposal.
    world.accept(c, &second).await;

    world.mark_down(&[c]);
    world.lose(&[Kind::Propose]);
    tokio::time::timeout(SECOND / 10, world.swap(b, None, 3)).await.unwrap_err();
    assert_eq!([world.stored(b), world.stored(d)], [None; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_gainer_that_has_no_rows_yet_does_not_sway_a_condition() {
    let (world, all @ [_, b, _, d]) = World::with_leaver(Setup::default()).await;
    assert_eq!(world.swap(b, None, 1).await, Ok(None));
    world.advance(&all).await;
    world.mark_down(&[b]);
    assert_eq!(world.get(d, Serial).await, Ok(Some(1)));
    assert_eq!(world.swap(d, None, 2).await, Ok(Some(1)));
    world.mark_down(&[d]);
    assert_eq!(world.swap(b, Some(1), 3).await, Ok(Some(1)));
    assert_eq!(world.get(b, Quorum).await, Ok(Some(3)));
}

#[tokio::test(start_paused = true)]
async fn a_datacentres_own_proposal_is_copied_only_within_it() {
    let world = World::start_with(6, 0, Setup { has_datacenters: true, ..Setup::default() }).await;
    let counts = [("datacenter1".into(), 3), ("datacenter2".into(), 2)];
    world.replicate(Replication::ByDatacenter(counts.into())).await;
    world.advance(&[0, 1, 2, 3, 4, 5]).await;
    world.accept(0, &world.proposal(1, Scope::Datacenter)).await;
    let page = world.replicas[0].export_paxos(world.table(0), &KeyRange::all()).unwrap();
    for replica in &world.replicas {
        replica.merge_paxos(world.table(0), page.clone()).await.unwrap();
    }
    assert_eq!(Vec::from_iter((0..6).filter(|&it| world.is_undecided_on(it))), [0, 1, 2]);
}
