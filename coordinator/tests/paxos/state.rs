//! Acceptors' state: it is durable, it is reclaimed, and it may rot.

use std::time::Duration;

use futures::channel::oneshot;
use quoit_coordinator::RequestError;
use quoit_model::Consistency::{All, Quorum, Serial};
use quoit_model::Token;
use quoit_model::data::{Mutation, Run};
use quoit_model::key::KeyRange;
use quoit_model::testing::full_scan;
use quoit_platform::Wait;
use quoit_replica::paxos::{
    Assent, BallotNumber, Lineage, Proposal, Request, Scope, Subject, Vote,
};
use quoit_replica::{Marks, Question, Refusal};
use tokio::time::sleep;

use crate::world::{Kind, World, put};

const SECOND: Duration = Duration::from_secs(1);

impl World {
    pub fn subject(&self) -> Subject {
        Subject { table: self.table(0), token: Token::of(b"key") }
    }

    pub fn now(&self) -> BallotNumber {
        BallotNumber(self.machines[0].platform().clock.unix_micros())
    }

    pub async fn vote(&self, node: usize, request: Request) -> Result<Vote, Refusal> {
        let (sender, vote) = oneshot::channel();
        request.answer(&self.replicas[node], |vote| drop(sender.send(vote)));
        vote.await.unwrap()
    }

    async fn prepare(&self, node: usize, ballot: BallotNumber) -> Result<Vote, Refusal> {
        self.vote(node, Request::Prepare(self.subject(), ballot, self.read_of(0))).await
    }

    pub fn empty_proposal(&self, ballot: BallotNumber) -> Proposal {
        let mutation = Mutation { generation: self.table(0), run: Run::default() };
        Proposal { ballot, scope: Scope::Cluster, lineage: Lineage::default(), mutation }
    }

    async fn propose(&self, node: usize, ballot: BallotNumber) -> Result<Vote, Refusal> {
        self.vote(node, Request::Propose(self.subject(), self.empty_proposal(ballot))).await
    }

    /// Whether a node keeps the marks from passing the present.
    pub fn is_holding(&self, node: usize) -> bool {
        let next_second = self.now().seconds() + 1;
        self.replicas[node].holds().drain_to(next_second) < next_second
    }

    /// Two minutes pass, and every mark follows, as it would with anti-entropy running.
    async fn pass_horizon(&self) {
        self.machines.iter().for_each(|machine| machine.shift_clock(120_000_000));
        let time = self.now().seconds() - 60;
        for replica in &self.replicas {
            assert_eq!(replica.holds().drain_to(time), time);
            let (opened, drained, sealed, complete, settled) = (time, time, time, time, time);
            let marks = Marks { opened, drained, sealed, complete, settled, horizon: time };
            replica.raise_marks(marks).await.unwrap();
        }
    }

    /// Compacts a node's state, and says whether any is left.
    async fn keeps_state(&self, node: usize) -> bool {
        let (storage, tree) = (self.replicas[node].storage(), self.table(0).paxos());
        storage.flush().await.unwrap();
        storage.compact(tree).await.unwrap();
        !storage.read(&full_scan(tree), Wait::Allowed).unwrap().runs[0].is_empty()
    }

    async fn rot_state(&self, node: usize) {
        let storage = self.replicas[node].storage();
        storage.flush().await.unwrap();
        let file = storage.files().into_iter().find(|it| it.generation == self.table(0).paxos());
        self.machines[node].disk.rot(file.unwrap().path(), 30);
    }
}

#[tokio::test(start_paused = true)]
async fn a_promise_and_an_acceptance_survive_a_power_cut() {
    let mut world = World::start().await;
    let (low, high) = (world.now(), world.now().next());
    assert!(matches!(world.prepare(0, high).await, Ok(Vote::Promised(_))));
    assert_eq!(world.propose(1, high).await, Ok(Vote::Done));
    world.cluster.power_cycle().await;
    for node in [0, 1] {
        assert!(matches!(world.propose(node, low).await, Ok(Vote::Outbid(it)) if it >= high));
        assert!(matches!(world.prepare(node, high).await, Ok(Vote::Outbid(it)) if it >= high));
    }
}

#[tokio::test(start_paused = true)]
async fn an_acknowledged_write_survives_every_node_losing_power() {
    let mut world = World::start().await;
    for sum in 1..10 {
        assert_eq!(world.increment(sum as usize % 3).await, Ok(sum));
        world.cluster.power_cycle().await;
        assert_eq!(world.get(0, Quorum).await, Ok(Some(sum)));
    }
}

#[tokio::test(start_paused = true)]
async fn an_undecided_write_holds_the_horizon_over_a_restart_until_it_is_finished() {
    let mut world = World::start().await;
    world.strand(1).await;
    world.lose(&[Kind::Prepare]);
    assert_eq!([0, 1].map(|node| world.is_holding(node)), [true, false]);
    world.cluster.power_cycle().await;
    sleep(10 * SECOND).await;
    assert!(world.is_holding(0));

    world.lose(&[]);
    sleep(5 * SECOND).await;
    for node in 0..3 {
        assert_eq!((world.is_holding(node), world.stored(node)), (false, Some(1)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_proposal_that_takes_anothers_place_keeps_its_hold_until_a_decision() {
    let world = World::start().await;
    let first = world.now();
    let second = BallotNumber(first.0 + 100_000_000);
    for ballot in [first, second] {
        assert_eq!(world.propose(0, ballot).await, Ok(Vote::Done));
    }
    for (ballot, is_held) in [(first, true), (second, false)] {
        let commit =
            Request::Commit(world.subject(), world.empty_proposal(ballot), Assent::Majority);
        assert_eq!(world.vote(0, commit).await, Ok(Vote::Done));
        assert_eq!(world.is_holding(0), is_held);
    }
}

#[tokio::test(start_paused = true)]
async fn state_is_reclaimed_behind_the_horizon_and_its_promises_still_hold() {
    let world = World::start().await;
    let old = world.now();
    world.swap_at(0, (Serial, All), None, 1).await.unwrap();
    assert!(world.keeps_state(0).await);
    world.pass_horizon().await;
    assert!(!world.keeps_state(0).await);
    assert!(matches!(world.prepare(0, old).await, Ok(Vote::Outbid(_))));
    assert!(matches!(world.propose(0, old).await, Ok(Vote::Outbid(_))));

    // Replicas that have purged different amounts are still alike.
    world.requests_to(1);
    assert_eq!(world.get(0, Serial).await, Ok(Some(1)));
    assert_eq!(world.requests_to(1), [Kind::Peek]);

    assert!(!world.keeps_state(1).await && !world.keeps_state(2).await);
    world.machines[0].shift_clock(-3_600_000_000);
    assert_eq!(world.swap(0, Some(1), 2).await, Ok(Some(1)));
    assert_eq!(world.get(1, Quorum).await, Ok(Some(2)));
}

#[tokio::test(start_paused = true)]
async fn t2_a_commit_that_the_marks_have_passed_is_not_applied_again() {
    let world = World::start().await;
    let (number, (_, origin)) = (world.now(), world.nodes[0].next_timestamp());
    let ballot = quoit_coordinator::Ballot { timestamp: number.0, origin, accepted_at: 0 };
    let mutation = put(world.table(0), ballot, &[(0, &1u32.to_le_bytes())]);
    let mut proposal = Proposal { mutation, ..world.empty_proposal(number) };
    proposal.lineage.push(origin, number);
    let commit = Request::Commit(world.subject(), proposal, Assent::Majority);

    world.vote(0, commit.clone()).await.unwrap();
    world.pass_horizon().await;
    world.vote(1, commit).await.unwrap();
    assert_eq!([0, 1].map(|node| world.stored(node)), [Some(1), None]);
}

#[tokio::test(start_paused = true)]
async fn d6_damaged_state_gives_no_vote_until_the_horizon_has_passed_it() {
    let mut world = World::start().await;
    world.swap_at(0, (Serial, All), None, 1).await.unwrap();
    world.rot_state(0).await;
    world.cluster.power_cycle().await;
    sleep(5 * SECOND).await;
    assert!(matches!(world.prepare(0, world.now()).await, Err(Refusal::Failed(_))));
    assert_eq!(world.swap(0, Some(1), 2).await, Ok(Some(1)), "the others decide");

    // With two of three damaged, nothing can be decided, nor the undecided be finished.
    assert_eq!(world.propose(1, world.now()).await, Ok(Vote::Done));
    world.rot_state(1).await;
    let outcome = world.swap(2, Some(2), 3).await;
    assert!(
        matches!(&outcome, Err(RequestError::WriteFailure { cause, .. }) if cause.contains("damaged")),
        "{outcome:?}"
    );

    sleep(5 * SECOND).await;
    world.pass_horizon().await;
    sleep(2 * SECOND).await;
    assert!(world.replicas.iter().all(|it| !it.storage().has_met_damage()));
    world.mark_down(&[2]);
    assert_eq!(world.swap(0, Some(2), 3).await, Ok(Some(2)));
}

/// A move stops the horizon, so it cannot wait for the damage to be outwaited.
#[tokio::test(start_paused = true)]
async fn d6_damaged_state_takes_in_that_of_a_range_that_moves() {
    let mut world = World::start().await;
    world.swap_at(0, (Serial, All), None, 1).await.unwrap();
    world.rot_state(0).await;
    world.cluster.power_cycle().await;
    sleep(5 * SECOND).await;
    let promised = BallotNumber(world.now().0 + 600_000_000);
    assert!(matches!(world.prepare(1, promised).await, Ok(Vote::Promised(_))));

    let page = world.replicas[1].export_paxos(world.table(0), &KeyRange::all()).unwrap();
    assert_eq!(world.replicas[0].merge_paxos(world.table(0), page).await, Ok(()));
    world.pass_horizon().await;
    sleep(2 * SECOND).await;
    assert_eq!(world.prepare(0, world.now()).await, Ok(Vote::Outbid(promised)));
}
